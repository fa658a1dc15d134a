"""fleetview as a user has it: its public commands, on a lab's tmux server, with a watcher running."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.lab.check.comparison import Reported
from tests.lab.check.scenarios import STALL_SECONDS
from tests.lab.lab import REPOSITORY, Lab

_LONGEST_COMMAND = 180


class CommandError(Exception):
    """A command of fleetview's failed where it had no reason to."""


class Fleetview:
    """Runs the commands of this checkout inside a lab."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._settings = lab.folder / "fleetview.toml"
        self._settings.write_text(f"[timers]\nstall = {STALL_SECONDS}\n")
        self._environment = lab.environment() | {"PYTHONPATH": str(REPOSITORY)}
        self.events_file = lab.folder / "events.jsonl"

    def name_key(self, name: str, agent: str, folder: Path, key: str) -> None:
        """fleetview starts an agent under a key only if its settings name a variable that has it."""
        variable = f"{name.upper()}_KEY"
        self._environment[variable] = key
        entry = f'name = "{name}"\nagent = "{agent}"\nfolder = "{folder}"\nkey_variable = "{variable}"\n'
        self._settings.write_text(f"{self._settings.read_text()}[[credentials]]\n{entry}")

    def _command(self, *words: str) -> list[str]:
        options = ["-S", str(self._lab.socket), "--config", str(self._settings)]
        return self._lab.inside([sys.executable, "-P", "-m", "fleetview", *options, *words])

    @contextmanager
    def watching(self) -> Iterator[None]:
        with self.events_file.open("w") as events:
            watcher = subprocess.Popen(
                self._command("watch", "--json"), env=self._environment, stdout=events, stderr=subprocess.STDOUT
            )
        try:
            yield
        finally:
            watcher.kill()
            watcher.wait()

    def run(self, *words: str, variables: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        command = self._command(*words)
        try:
            return subprocess.run(
                command,
                cwd=self._lab.project,
                env=self._environment | (variables or {}),
                input="",
                capture_output=True,
                text=True,
                timeout=_LONGEST_COMMAND,
            )
        except subprocess.TimeoutExpired as error:
            raise CommandError(f"`{words[0]}` did not end in {_LONGEST_COMMAND} s") from error

    def _ask(self, command: str) -> Any:
        result = self.run(command, "--json")
        if result.returncode != 0:
            raise CommandError(f"`{command}` exited with {result.returncode}: {result.stderr.strip()}")
        return json.loads(result.stdout)

    def state_of(self, pane_id: str) -> str:
        return _pane_in(self._ask("status"), pane_id)["state"]

    def turns_of(self, pane_id: str) -> list[dict]:
        return [turn for turn in self._ask("turns") if turn["pane"] == pane_id]

    def report_on(self, pane_id: str, earlier_turns: int) -> Reported:
        turns = self.turns_of(pane_id)[earlier_turns:]
        return report_from(self._ask("status"), turns, pane_id)


def report_from(status: dict, turns: list[dict], pane_id: str) -> Reported:
    """Picks what is to be judged out of the JSON of `status` and `turns`."""
    pane = _pane_in(status, pane_id)
    sources = [pane, *turns]
    quarantined = {credential["name"] for credential in status["credentials"] if credential["quarantined"]}
    return Reported(
        state=pane["state"],
        outcomes=tuple(turn["outcome"] for turn in turns),
        answer=next((turn["answer"] for turn in turns if turn["answer"]), None),
        quarantined=any(source["credential"] in quarantined for source in sources),
        is_bound=any(source["transcript"] for source in sources),
        subagents=tuple(subagent["outcome"] for turn in turns for subagent in turn["subagents"]),
    )


def _pane_in(status: dict, pane_id: str) -> dict:
    unlisted = {"state": "not listed", "credential": None, "transcript": None}
    return next((pane for pane in status["panes"] if pane["id"] == pane_id), unlisted)
