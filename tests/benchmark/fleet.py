"""Simulated agents, half Claude Code and half Codex, in a session each. An idle one has a screen full of answer."""

import shlex
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from fleetview.demo.launchers import FOLDER_VARIABLES, install_launchers
from tests.support.simulated import sign_in
from tests.support.waiting import wait_for

REST, WORK = "explain the importer #long", "check every rule #loop"
_STEP_SECONDS = 2.2  # of the working ones. Their starts are spread over it, so that they do not move in step
_ACCOUNTS = 8
_BATCH = 50


class SimulatedFleet:
    def __init__(self, sandbox: Path) -> None:
        self.socket, self._home, self._bin = str(sandbox / "demo"), sandbox / "home", install_launchers(sandbox / "bin")
        self.server = psutil.Process(int(self._tmux(["display-message -p '#{pid}'"])))
        self.panes: list[str] = []
        self.busy = 0  # the first so many work
        self.first_number = 0  # in their names

    def sign_in(self) -> None:
        """To accounts that are the same in every fleet."""
        for number in range(_ACCOUNTS):
            agent = list(FOLDER_VARIABLES)[number % 2]
            sign_in(agent, self._home / f"{agent}-{number}", f"user-{number}")

    def _tmux(self, script: Iterable[str]) -> str:
        command = ["tmux", "-u", "-N", "-S", self.socket, "source-file", "-"]
        return subprocess.check_output(command, input="\n".join(script), encoding="utf-8", timeout=60)

    def arrange(self, size: int, busy: int = 0) -> None:
        self._tmux(f"kill-pane -t {pane}" for pane in self.panes[size:])
        del self.panes[size:]
        self.busy = min(self.busy, size)
        while len(self.panes) < size:
            started = self._tmux(map(self._start, range(len(self.panes), size)[:_BATCH])).split()
            self.panes += started
            self._await(started, busy=False)
        if stopping := self.panes[busy : self.busy]:
            self.put_to_rest(stopping)
        for pane in (starting := self.panes[self.busy : busy]):
            self.say([pane], WORK)
            time.sleep(_STEP_SECONDS / len(starting))
        self.busy = busy
        self._await(starting, busy=True)

    def _start(self, number: int) -> str:
        agent = list(FOLDER_VARIABLES)[number % 2]
        account = f"{FOLDER_VARIABLES[agent]}={self._home}/{agent}-{number % _ACCOUNTS}"
        name = f"agent-{self.first_number + number:03}"
        where = ("-s", name, "-x", "200", "-y", "50", "-c", str(self._home), "-e", account)
        return shlex.join(["new-session", "-d", "-P", "-F", "#{pane_id}", *where, str(self._bin / agent), REST])

    def say(self, panes: Sequence[str], prompt: str) -> None:
        self._tmux(f"send-keys -t {pane} {shlex.quote(prompt)} Enter" for pane in panes)

    def put_to_rest(self, panes: Sequence[str]) -> None:
        """The first Enter answers a dialog. The prompt ends a loop by steering it."""
        self._tmux(f"send-keys -t {pane} Enter" for pane in panes)
        self.say(panes, REST)
        time.sleep(0.5)
        self._await(panes, busy=False)

    def _await(self, panes: Sequence[str], busy: bool) -> None:
        """By their screens alone, so that fleetview is not the judge of its own test."""

        def are_ready() -> bool:
            time.sleep(0.1)
            screens = self._tmux(f"display-message -p =-=\ncapture-pane -p -t {pane}" for pane in panes).split("=-=")
            return all(("esc to interrupt" in text) == busy and (busy or "Worked for" in text) for text in screens[1:])

        wait_for(are_ready, timeout=60)

    def expected_states(self) -> dict[str, str]:
        return {pane: "working" if number < self.busy else "idle" for number, pane in enumerate(self.panes)}
