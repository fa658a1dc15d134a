"""Who plays in the demo, as `cast.toml` lists them, and the folders and files that each one needs."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from fleetview.core.model.enums import State
from fleetview.demo.launchers import FOLDER_VARIABLES
from fleetview.demo.simulator.codex.rollout import USAGE_FILE
from fleetview.demo.simulator.performance import PART_VARIABLE
from fleetview.settings.schema import NamedCredential

_BETWEEN_PAST_JOBS = 700  # seconds
_AT_ONCE = {"thinks": 0, "word": 0, "runs": 0}


class Account(Struct, forbid_unknown_fields=True):
    agent: str
    used: tuple[float, float] | None = None  # percent of the five-hour and the weekly allowance


class Job(Struct, forbid_unknown_fields=True):
    prompt: str
    steps: list[dict[str, Any]]  # the fields of `plots.Step`


class Role(Struct, forbid_unknown_fields=True):
    account: str
    folder: str
    branch: str
    shows: State  # when the demo opens
    past: list[str]
    opening: str | None = None
    head_start: int = 99  # steps of the opening job that take no time
    later: tuple[str, ...] = ()
    rest: float = 20
    model: str | None = None


class Cast(Struct, forbid_unknown_fields=True):
    accounts: dict[str, Account]
    roles: dict[str, Role]
    jobs: dict[str, Job]

    @classmethod
    def load(cls) -> "Cast":
        return msgspec.convert(tomllib.loads(Path(__file__).with_name("cast.toml").read_text(encoding="utf-8")), cls)

    def open_accounts(self, home: Path) -> tuple[NamedCredential, ...]:
        named = []
        for name, account in self.accounts.items():
            folder = self._account_folder(home, name)
            folder.mkdir(parents=True)
            if account.used:
                (folder / USAGE_FILE).write_bytes(msgspec.json.encode(account.used))
            named.append(NamedCredential(name, account.agent, str(folder)))
        return tuple(named)

    def _account_folder(self, home: Path, name: str) -> Path:
        return home / f".{self.accounts[name].agent}-{name}"

    def command(self, role: Role) -> list[str]:
        return [self.accounts[role.account].agent, *(("--model", role.model) if role.model else ())]

    def environment(self, home: Path, name: str) -> dict[str, str]:
        role, part = self.roles[name], home / f".{name}.json"
        part.write_bytes(msgspec.json.encode(self._part(role)))
        variable = FOLDER_VARIABLES[self.accounts[role.account].agent]
        return {variable: str(self._account_folder(home, role.account)), PART_VARIABLE: str(part)}

    def _part(self, role: Role) -> dict[str, object]:
        latest = 200 + 13 * len(role.branch)  # so that no two have ended at the same moment
        ages = [latest + _BETWEEN_PAST_JOBS * number for number in reversed(range(len(role.past)))]
        past = [msgspec.to_builtins(self.jobs[job]) | {"ago": ago} for job, ago in zip(role.past, ages, strict=True)]
        opening = [_hurried(self.jobs[role.opening], role.head_start)] if role.opening else []
        return {"past": past, "opening": opening, "later": [self.jobs[job] for job in role.later], "rest": role.rest}


def _hurried(job: Job, steps: int) -> Job:
    return Job(job.prompt, [step | _AT_ONCE for step in job.steps[:steps]] + job.steps[steps:])


def make_checkout(home: Path, role: Role) -> Path:
    """As much of a git repository as it takes to name a branch."""
    checkout = home / "code" / role.folder
    (checkout / ".git").mkdir(parents=True)
    (checkout / ".git/HEAD").write_text(f"ref: refs/heads/{role.branch}\n")
    return checkout
