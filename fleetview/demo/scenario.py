"""The demo's credentials, agents and jobs, as `scenario.toml` lists them, and the files that each agent needs."""

import time
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from fleetview.core.model.enums import State
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.demo.launchers import FOLDER_VARIABLES
from fleetview.demo.simulator.autoplay import AUTOPLAY_VARIABLE
from fleetview.demo.simulator.codex.rollout import USAGE_FILE
from fleetview.demo.simulator.state import hours_ahead
from fleetview.settings.schema import NamedCredential

_SECONDS_BETWEEN_PAST_JOBS = 700
_EDITING_TOOLS = ("Edit", "Write")
_WITHOUT_WAITING = {"thinks": 0, "word": 0, "runs": 0}


class DemoCredential(Struct, forbid_unknown_fields=True):
    """A made-up login of one CLI."""

    agent: str
    used: tuple[float, float] | None = None  # percent of the five-hour and the weekly allowance


class Job(Struct, forbid_unknown_fields=True):
    """A prompt, and what the simulated model does with it."""

    prompt: str
    steps: list[dict[str, Any]]  # the fields of `behaviours.Step`


class DemoAgent(Struct, forbid_unknown_fields=True):
    """One pane of the demo. Its jobs are given by name."""

    credential: str
    folder: str
    branch: str
    shows: State  # when the demo opens
    past: list[str]  # jobs that have ended before the demo opens
    opening: str | None = None  # the job that it is doing, or has just ended, when the demo opens
    head_start: int = 99  # steps of the opening job that take no time
    later: tuple[str, ...] = ()  # jobs that it then repeats
    pause: float = 20  # seconds between them
    queue: tuple[str, ...] = ()  # jobs whose prompts wait in fleetview's queue when the demo opens
    model: str | None = None
    host: str = LOCAL_HOST

    @property
    def turns_at_opening(self) -> int:
        return len(self.past) + 1 if self.opening else len(self.past)


class Scenario(Struct, forbid_unknown_fields=True):
    """Everything in the demo, by name."""

    credentials: dict[str, DemoCredential]
    agents: dict[str, DemoAgent]
    jobs: dict[str, Job]

    @classmethod
    def load(cls) -> "Scenario":
        scenario = msgspec.convert(_read("scenario.toml"), cls)
        patches = _read("patches.toml")
        for job in scenario.jobs.values():
            for step in job.steps:
                if step.get("tool") in _EDITING_TOOLS:
                    step["path"] = step["command"]
                if "path" in step:
                    step["patch"] = patches[step["path"]]
        return scenario

    def patches_in(self, folder: str) -> dict[str, str]:
        """Those of all the jobs that are done there, by their files."""
        names = set()
        for agent in self.agents.values():
            if agent.folder == folder:
                names |= {*agent.past, agent.opening, *agent.later, *agent.queue}
        steps = [step for name, job in self.jobs.items() if name in names for step in job.steps]
        return {step["path"]: step["patch"] for step in steps if "patch" in step}

    def create_credentials(self, home: Path, host: str) -> tuple[NamedCredential, ...]:
        """Those that the host's agents use. A Claude Code login is the same account on every host that has it."""
        named = []
        for name in dict.fromkeys(agent.credential for agent in self.agents.values() if agent.host == host):
            credential = self.credentials[name]
            folder = self._credential_folder(home, name)
            folder.mkdir(parents=True)
            if credential.agent == "claude":
                login = {"oauthAccount": {"accountUuid": f"demo-{name}", "organizationUuid": "demo"}}
                cache = _cached_usage(f"demo-{name}", credential.used) if host == LOCAL_HOST else {}
                (folder / ".claude.json").write_bytes(msgspec.json.encode(login | cache))
            elif credential.used:
                (folder / USAGE_FILE).write_bytes(msgspec.json.encode(credential.used))
            named.append(NamedCredential(name, credential.agent, str(folder)))
        return tuple(named)

    def _credential_folder(self, home: Path, name: str) -> Path:
        return home / f".{self.credentials[name].agent}-{name}"

    def command(self, agent: DemoAgent) -> list[str]:
        program = self.credentials[agent.credential].agent
        return [program, "--model", agent.model] if agent.model else [program]

    def prepare_environment(self, home: Path, name: str) -> dict[str, str]:
        """Write an agent's jobs to a file, and return the variables that lead it to them and to its credential."""
        agent = self.agents[name]
        jobs_file = jobs_file_of(home, name)
        jobs_file.write_bytes(msgspec.json.encode(self._autoplay_of(agent)))
        variable = FOLDER_VARIABLES[self.credentials[agent.credential].agent]
        return {variable: str(self._credential_folder(home, agent.credential)), AUTOPLAY_VARIABLE: str(jobs_file)}

    def _autoplay_of(self, agent: DemoAgent) -> dict[str, object]:
        # The branch's length only serves to give each agent's last job a different age.
        seconds_ago = 200 + 13 * len(agent.branch)
        past: list[object] = []
        for name in reversed(agent.past):
            past.insert(0, msgspec.to_builtins(self.jobs[name]) | {"ago": seconds_ago})
            seconds_ago += _SECONDS_BETWEEN_PAST_JOBS
        opening = [_with_head_start(self.jobs[agent.opening], agent.head_start)] if agent.opening else []
        later = [self.jobs[name] for name in agent.later]
        known = [self.jobs[name] for name in (agent.opening, *agent.later, *agent.queue) if name]
        return {"past": past, "opening": opening, "later": later, "known": known, "pause": agent.pause}


def _cached_usage(user: str, used: tuple[float, float] | None) -> dict[str, Any]:
    """What Claude Code keeps beside a login, as it was some minutes ago."""
    if used is None:
        return {}
    five_hour, weekly = used
    limits = [
        {"kind": "session", "percent": five_hour, "resets_at": hours_ahead(2)},
        {"kind": "weekly_all", "percent": weekly, "resets_at": hours_ahead(4 * 24)},
    ]
    cache = {"fetchedAtMs": (time.time() - 400) * 1000, "accountUuid": user, "utilization": {"limits": limits}}
    return {"cachedUsageUtilization": cache}


def _with_head_start(job: Job, step_count: int) -> Job:
    instant_steps = [step | _WITHOUT_WAITING for step in job.steps[:step_count]]
    return Job(job.prompt, instant_steps + job.steps[step_count:])


def jobs_file_of(home: Path, name: str) -> Path:
    return home / f".{name}.json"


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
