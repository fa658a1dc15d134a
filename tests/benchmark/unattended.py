"""A fleet with queues, in a sandbox of its own, and the real process that carries their orders out."""

import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fleetview.core.model.ids import Ref
from fleetview.demo.launchers import FOLDER_VARIABLES, install_launchers
from fleetview.demo.sandbox import environment_with, private_sandbox
from fleetview.demo.simulator.account import JOURNAL
from fleetview.engine.context import Context
from fleetview.engine.fleet import SendRequest
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders import queueing
from fleetview.host.machine import BOOT_VARIABLE
from fleetview.host.tmux import Server
from fleetview.settings.schema import load_settings
from tests.benchmark.journal import Note, Tasks, read_notes
from tests.support.waiting import wait_for

ACCOUNTS = ("claude-a", "codex-a", "claude-b", "codex-b")
KEEP_VARIABLE = "FLEETVIEW_BENCH_KEEP"  # a folder that gets the ledger, the log and the agents' records afterwards
_BATCH = 50


def agent_of(account: str) -> str:
    return account.partition("-")[0]


class UnattendedFleet:
    def __init__(self, sandbox: Path, size: int, recovery: Mapping[str, object]) -> None:
        self.home = sandbox / "home"
        self.accounts = {f"agent-{number:03}": ACCOUNTS[number % len(ACCOUNTS)] for number in range(size)}
        self._socket = str(sandbox / "demo")
        self._bin = install_launchers(sandbox / "bin")
        self._settings = self.home / "config.toml"
        self._environment = {"HOME": str(self.home), "PATH": f"{self._bin}:{os.environ['PATH']}", "PYTHONUTF8": "1"}
        self._environment |= {name: os.environ[name] for name in ("TZ", "LANG") if name in os.environ}
        self._carrier: subprocess.Popen[bytes] | None = None

        lines = ["[recovery]", *(f"{name} = {json.dumps(value)}" for name, value in recovery.items())]
        for account in ACCOUNTS:
            (self.home / account).mkdir()
            (self.home / account / JOURNAL).touch()
            lines += ["[[credentials]]", f"name = '{account}'", f"agent = '{agent_of(account)}'"]
            lines.append(f"folder = '{self.home / account}'")
        self._settings.write_text("\n".join(lines))

    def tmux(self, script: str) -> str:
        command = ["tmux", "-u", "-N", "-S", self._socket, "source-file", "-"]
        return subprocess.check_output(command, input=script, encoding="utf-8", stderr=subprocess.PIPE, timeout=60)

    def start_agents(self, *arguments: str) -> None:
        """Each has a folder with its own name, which is how the journal tells them apart."""
        names = list(self.accounts)
        for first in range(0, len(names), _BATCH):
            batch = names[first : first + _BATCH]
            self.tmux("\n".join(self._new_session(name, arguments) for name in batch))
            for name in batch:
                wait_for(lambda name=name: "─" in self.tmux(f"capture-pane -p -t ={name}:"), timeout=60)

    def _new_session(self, name: str, arguments: tuple[str, ...]) -> str:
        account = self.accounts[name]
        folder = self.home / "code" / name
        folder.mkdir(parents=True)
        variable = f"{FOLDER_VARIABLES[agent_of(account)]}={self.home / account}"
        where = ("-s", name, "-x", "200", "-y", "50", "-c", str(folder))
        return shlex.join(
            ["new-session", "-d", *where, "env", variable, str(self._bin / agent_of(account)), *arguments]
        )

    def queue(self, tasks: Tasks) -> None:
        """All after one pass. With no watcher, each `send --queue` would make a pass of its own."""
        unset = dict.fromkeys(("XDG_STATE_HOME", "XDG_CONFIG_HOME", BOOT_VARIABLE, *FOLDER_VARIABLES.values()))
        with environment_with(unset | self._environment):
            context = Context(Server(self._socket), load_settings(self._settings), False)
            with closing(Monitor(context)) as monitor:
                wait_for(lambda: len(monitor.refresh().panes) == len(self.accounts), timeout=60)
                for worker, prompts in tasks.items():
                    for prompt in prompts:
                        queueing.queue(monitor, SendRequest(prompt, Ref(worker)))

    def start_carrier(self, command: str) -> None:
        words = [sys.executable, "-m", "fleetview", "-S", self._socket, "--config", str(self._settings), command]
        with (self.home / "carrier.log").open("ab") as log:
            self._carrier = subprocess.Popen(
                words, env=self._environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def require_carrier(self) -> None:
        if self._carrier and self._carrier.poll() is not None:
            last_words = (self.home / "carrier.log").read_text()[-2000:]
            raise RuntimeError(f"the carrier ended by itself, with {self._carrier.returncode}: {last_words}")

    def kill_carrier(self) -> None:
        if self._carrier:
            self._carrier.kill()
            self._carrier.wait()
        self._carrier = None

    def agent_pids(self) -> set[int]:
        return set(map(int, self.tmux("list-panes -a -F '#{?pane_dead,,#{pane_pid}}'").split()))

    def cut_power(self) -> None:
        """Nothing gets the time to notice. The next carrier finds another boot id."""
        server = int(self.tmux("display-message -p '#{pid}'"))
        agents = self.agent_pids()
        self.kill_carrier()
        for pid in (*agents, server):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._environment[BOOT_VARIABLE] = f"boot at {time.time()}"

    def notes(self) -> list[Note]:
        return read_notes(self.home / account for account in ACCOUNTS)

    def ask_ledger(self, query: str) -> list[tuple]:
        """Any fleetview command might take the lease, and so help the carrier."""
        path = self.home / ".local/state/fleetview/ledger.sqlite"
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True, timeout=30)) as database:
            return database.execute(query).fetchall()


@contextmanager
def unattended_fleet(size: int, recovery: Mapping[str, object]) -> Iterator[UnattendedFleet]:
    with private_sandbox() as sandbox:
        fleet = UnattendedFleet(sandbox, size, recovery)
        try:
            yield fleet
        finally:
            fleet.kill_carrier()
            if KEEP_VARIABLE in os.environ:
                shutil.copytree(fleet.home, Path(os.environ[KEEP_VARIABLE]) / sandbox.name)
