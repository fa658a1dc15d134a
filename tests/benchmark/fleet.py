"""Simulated agents, half Claude Code and half Codex, in a session each. An idle one has a screen full of answer."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from fleetview.demo.launchers import FOLDER_VARIABLES
from fleetview.demo.sandbox import bare_environment
from tests.benchmark.forked_agents import COLUMNS, ROWS, Seat
from tests.support.simulated import sign_in
from tests.support.waiting import wait_for

REST, WORK = "explain the importer #long", "check every rule #loop"
_STEP_SECONDS = 2.2  # of the working ones. Their starts are spread over it, so that they do not move in step
_ACCOUNTS = 8
_BATCH = 100
ROOT = Path(__file__).parents[2]


class SimulatedFleet:
    def __init__(self, sandbox: Path) -> None:
        self.socket = str(sandbox / "demo")
        self._home = sandbox / "home"
        self._programs = sandbox / "agents"
        self._programs.mkdir()
        for agent in FOLDER_VARIABLES:
            (self._programs / agent).symlink_to("/bin/sh")
        self._forker = subprocess.Popen(
            [sys.executable, "-m", "tests.benchmark.forked_agents"],
            stdin=subprocess.PIPE,
            cwd=self._home,
            env=bare_environment(sandbox) | {"PYTHONPATH": str(ROOT)},
            text=True,
        )
        self.server = psutil.Process(int(self._tmux(["display-message -p '#{pid}'"])))
        self.panes: list[str] = []
        self.busy = 0  # the first so many work
        self.first_number = 0  # in their names

    def close(self) -> None:
        """Returns when every agent has ended."""
        self.arrange(0)
        self._forker.communicate(timeout=60)

    def sign_in(self) -> None:
        """To accounts that are the same in every fleet."""
        for number in range(_ACCOUNTS):
            agent = list(FOLDER_VARIABLES)[number % 2]
            sign_in(agent, self._home / f"{agent}-{number}", f"user-{number}")

    def make_default_server(self) -> None:
        """For a program that finds the server by itself, given the sandbox as TMUX_TMPDIR."""
        sockets = Path(self.socket).with_name(f"tmux-{os.getuid()}")
        sockets.mkdir(mode=0o700, exist_ok=True)
        (sockets / "default").symlink_to(self.socket)

    def server_settings(self) -> set[str]:
        """Its global options, hooks and key bindings, a line each."""
        listed = self._tmux(["show-options -s", "show-options -g", "show-options -gw", "show-hooks -g", "list-keys"])
        return {" ".join(line.split()) for line in listed.splitlines()}

    def _tmux(self, script: Iterable[str]) -> str:
        command = ["tmux", "-u", "-N", "-S", self.socket, "source-file", "-"]
        return subprocess.check_output(command, input="\n".join(script), encoding="utf-8", timeout=60)

    def arrange(self, size: int, busy: int = 0) -> None:
        self._tmux(f"kill-pane -t {pane}" for pane in self.panes[size:])
        del self.panes[size:]
        self.busy = min(self.busy, size)
        while len(self.panes) < size:
            started = self._start(range(len(self.panes), size)[:_BATCH])
            self.panes += started
            self._await(started, busy=False)
        if stopping := self.panes[busy : self.busy]:
            self.put_to_rest(stopping)
        for pane in (starting := self.panes[self.busy : busy]):
            self.say([pane], WORK)
            time.sleep(_STEP_SECONDS / len(starting))
        self.busy = busy
        self._await(starting, busy=True)

    def _start(self, numbers: range) -> list[str]:
        panes = []
        for number, line in zip(numbers, self._tmux(map(self._new_session, numbers)).splitlines(), strict=True):
            pane, pid, terminal = line.split()
            agent, variable, account = self._account(number)
            seat = Seat(agent, REST, {variable: account}, int(pid), terminal, str(self._script(number)))
            print(json.dumps(seat), file=self._forker.stdin, flush=True)
            panes.append(pane)
        return panes

    def _new_session(self, number: int) -> str:
        agent, variable, account = self._account(number)
        script = self._script(number)
        script.unlink(missing_ok=True)
        os.mkfifo(script)
        size = ("-x", str(COLUMNS), "-y", str(ROWS))
        where = ("-s", script.name, *size, "-c", str(self._home), "-e", f"{variable}={account}")
        report = ("-P", "-F", "#{pane_id} #{pane_pid} #{pane_tty}")
        return shlex.join(["new-session", "-d", *report, *where, str(self._programs / agent), str(script)])

    def _account(self, number: int) -> tuple[str, str, str]:
        """The agent, the variable that names its folder, and that folder."""
        agent = list(FOLDER_VARIABLES)[number % 2]
        return agent, FOLDER_VARIABLES[agent], f"{self._home}/{agent}-{number % _ACCOUNTS}"

    def _script(self, number: int) -> Path:
        return self._programs / f"agent-{self.first_number + number:03}"

    def exempt_from_recovery(self, panes: Sequence[str]) -> None:
        """A forked agent cannot be restarted, as it would be after a limit."""
        self._tmux(f"set-option -p -t {pane} @fleetview-recover off" for pane in panes)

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
