"""One conversation of a real CLI, taken through everything that could make a response count twice or not at all."""

import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from tests.lab.check.fleetview import CommandError, Fleetview
from tests.lab.check.trial import wait_until
from tests.lab.lab import Lab
from tests.lab.model.keys import key_of
from tests.lab.model.log import read_entries
from tests.lab.releases import Release

CREDENTIALS = ("first", "second")

_PAY_BY_KEY = ("gemini", "copilot", "qwen")
_COMPACT = {"gemini": "/compress", "qwen": "/compress"}
_CONVERSATIONS = {
    "claude": "projects",
    "codex": "sessions",
    "pi": "sessions",
    "opencode": "opencode/opencode*.db*",
    "gemini": ".gemini/tmp",
    "copilot": "session-state",
    "qwen": "projects",
}
_RESUME = {"codex": "resume {}", "pi": "--session {}", "opencode": "--session {}", "copilot": "--resume={}"}
_FORK = {
    "claude": "--resume {} --fork-session",
    "codex": "fork {}",
    "pi": "--fork {}",
    "opencode": "--session {} --fork",
    "qwen": "--resume {} --fork-session",
}
_CANNOT_FORK = ("@opencode/cli",)  # from its command line
_WORDS_ON_A_FIRST_SCREEN = 15
# All in seconds.
_TO_START = 90
_TO_TAKE_KEYS = 15
_QUIET = 6


class Story:
    """`names` has fleetview's name for each of the lab's credentials, once it has been played."""

    def __init__(self, lab: Lab, release: Release) -> None:
        self._lab = lab
        self._release = release
        self._cli = release.cli
        self.fleetview = Fleetview(lab)
        self.names: dict[str, str] = {}

    def play(self) -> None:
        if self._cli.name in _PAY_BY_KEY:
            for name in CREDENTIALS:
                folder = self._lab.config_folder(self._release, name)
                self.fleetview.name_key(name, self._cli.name, folder, key_of(name))
        self._start("first", "first")
        for prompt in ("nobody watches #short", "still nobody #answer"):
            self._say("first", "first", prompt)
        with self.fleetview.watching():
            if "subagent" not in self._cli.lacks:
                self._send("first", "ask a subagent #delegate")
            self._say("first", "first", _COMPACT.get(self._cli.name, "/compact"))
            self._send("first", "lose the watcher #tools", waits=False)
        self._wait_for_quiet("first")
        self._run("wait", "first")
        self._run("restart", "first")
        session_id = self._send("first", "after a restart #short")["session_id"]

        self._lab.kill("first")
        self._copy_conversations()
        self._start("second", "second", _RESUME.get(self._cli.name, "--resume {}").format(session_id).split())
        self._send("second", "on another account #short")
        if self._cli.name in _FORK and self._release.package not in _CANNOT_FORK:
            self._start("fork", "second", _FORK[self._cli.name].format(session_id).split())
            self._send("fork", "in a fork #short")
        self._run_with_no_pane()

    def _start(self, name: str, credential: str, extra: Sequence[str] = ()) -> None:
        """It does not ask fleetview whether the agent is ready, because that would be a look."""
        self._lab.start(self._release, name, credential, extra)
        if not wait_until(lambda: len(self._lab.screen(name).split()) > _WORDS_ON_A_FIRST_SCREEN, _TO_START):
            raise CommandError(f"{name} did not start:\n{self._lab.screen(name)}")
        time.sleep(_TO_TAKE_KEYS)

    def _say(self, name: str, credential: str, text: str) -> None:
        self._lab.say(name, text)
        time.sleep(_QUIET)
        self._wait_for_quiet(credential)

    def _wait_for_quiet(self, credential: str) -> None:
        def is_quiet() -> bool:
            entries = read_entries(self._lab.folder, credential)
            return bool(entries) and time.time() - entries[-1].at > _QUIET

        wait_until(is_quiet, _TO_START)

    def _send(self, name: str, prompt: str, waits: bool = True) -> dict:
        try:
            turn = json.loads(self._run("send", name, prompt, "--json", "--timeout", "90s", *["--wait"] * waits))
        except CommandError as error:
            raise CommandError(f"{error}\n{self._lab.screen(name)}") from error
        if waits:
            self.names.setdefault("first" if name == "first" else "second", turn["credential"])
            time.sleep(_QUIET)  # for the chores that follow a turn
        return turn

    def _run(self, *words: str, variables: dict[str, str] | None = None) -> str:
        result = self.fleetview.run(*words, variables=variables)
        if result.returncode != 0:
            raise CommandError(f"`{words[0]}` exited with {result.returncode}: {result.stderr.strip()}")
        return result.stdout

    def _copy_conversations(self) -> None:
        source, target = (self._lab.config_folder(self._release, credential) for credential in CREDENTIALS)
        for found in source.glob(_CONVERSATIONS[self._cli.name]):
            copy = target / found.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if found.is_dir() else shutil.copy)(found, copy)

    def _run_with_no_pane(self) -> None:
        self._run("quarantine", self.names["first"])
        launch = self._lab.prepare(self._release, "second")
        if "XDG_STATE_HOME" in launch.variables:
            # The variable is meant for the CLI, and would give fleetview another ledger too.
            state = Path(launch.variables["XDG_STATE_HOME"])
            state.mkdir(exist_ok=True)
            (state / "fleetview").symlink_to(self._lab.home / ".local/state/fleetview")
        words = ("run", self._cli.name, *self._cli.headless, "with no pane #short")
        self._run(*words, variables=launch.variables)
