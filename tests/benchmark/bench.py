"""What every measure works with: the fleet, fleetview as a real program, and the count of wrong verdicts."""

import copy
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tests.benchmark.fleet import SimulatedFleet

RECOVERY_SWITCHES = ("resume", "retry", "restart", "failover", "restore")
_CHECKOUT = (sys.executable, "-m", "fleetview")


class Sizes(NamedTuple):
    few: int
    some: int
    usual: int
    most: int
    soak_turns: int
    ledger_turns: int
    transcript_megabytes: int
    night_agents: int
    queue_agents: int
    hosts: int = 10
    host_panes: int = 100
    delay: float = 0.05  # seconds, in each direction

    @property
    def history_turns(self) -> int:
        return self.ledger_turns // 10

    @classmethod
    def around(cls, panes: int, agents: int | None = None) -> "Sizes":
        unattended = (agents or panes // 4, agents or panes)
        return cls(10, panes // 4, panes, panes * 5, panes * 50, panes * 5000, panes // 2, *unattended)


class Load(NamedTuple):
    """Shares of one core."""

    own: float  # of some processes, with the children that they have reaped
    tmux: float

    def added_to(self, alone: "Load") -> float:
        return self.own + self.added_to_tmux(alone)

    def added_to_tmux(self, alone: "Load") -> float:
        """On cores that are full, tmux uses less beside a monitor than alone. That is no saving."""
        return max(0.0, self.tmux - alone.tmux)


class Bench:
    """One version of fleetview on the fleet."""

    def __init__(self, sandbox: Path, sizes: Sizes, seconds: float, seed: int, program: Sequence[str] = ()) -> None:
        self.seed = seed
        self.sizes, self.seconds, self.fleet = sizes, seconds, SimulatedFleet(sandbox)
        self.name = "fleetview"
        self.program = program or _CHECKOUT
        self.earlier: Bench | None = None
        self.peak_memory = 0  # bytes, of the whole benchmark
        self._sandbox = sandbox
        self._settle_in(sandbox)
        settings = sandbox / "config/fleetview/config.toml"
        settings.parent.mkdir(parents=True)
        settings.write_text("[recovery]\n" + "".join(f"{switch} = true\n" for switch in RECOVERY_SWITCHES))

    def _settle_in(self, folder: Path) -> None:
        """Take a ledger, settings and a count of verdicts that no other version has."""
        self._state = folder / "state"
        self.ledger = self._state / "fleetview/ledger.sqlite"
        self.environment = {name: os.environ[name] for name in ("PATH", "TZ") if name in os.environ}
        self.environment |= {"HOME": str(self._sandbox / "home"), "PYTHONUTF8": "1"}
        self.environment |= {"XDG_STATE_HOME": str(self._state), "XDG_CONFIG_HOME": str(folder / "config")}
        self.environment["TMUX_TMPDIR"] = str(self._sandbox)  # or fleetview would find the user's own servers
        self.verdicts, self.wrong = 0, list[str]()
        self.faults = list[str]()  # in what was done to the agents

    def compare_with(self, name: str, program: Sequence[str]) -> None:
        """That version runs on the same fleet, with its default settings."""
        earlier = copy.copy(self)
        earlier.name = name
        earlier.program = program
        earlier._settle_in(self._sandbox / "earlier")
        self.earlier = earlier

    def begin_ledger(self) -> None:
        shutil.rmtree(self._state, ignore_errors=True)
        if self.earlier:
            self.earlier.begin_ledger()

    def command(self, *words: str) -> list[str]:
        return [*self.program, "-S", self.fleet.socket, *words]

    def timed(self, *words: str) -> tuple[float, str]:
        began = time.perf_counter()
        output = subprocess.check_output(self.command(*words), env=self.environment, encoding="utf-8")
        return time.perf_counter() - began, output

    def status(self) -> tuple[float, dict[str, Any]]:
        """How long it took, and the panes by id. Every verdict in it is checked."""
        seconds, output = self.timed("status", "--json")
        panes = {pane["id"]: pane for pane in json.loads(output)["panes"]}
        for pane, state in self.fleet.expected_states().items():
            turn = panes.get(pane, {}).get("turn") or {}
            seen = panes.get(pane, {}).get("state"), turn.get("outcome"), turn.get("source")
            self.expect(pane, seen, (state, "open" if state == "working" else "completed", "transcript"))
        return seconds, panes

    def expect(self, subject: str, seen: object, right: object) -> None:
        self.verdicts += 1
        if seen != right:
            self.wrong.append(f"{subject}: expected {right}, and fleetview said {seen}")

    @contextmanager
    def checking(self) -> Iterator[None]:
        """A command that fails in here counts as a wrong verdict, and does not cost the measure its figures."""
        try:
            yield
        except subprocess.CalledProcessError as error:
            self.expect(" ".join(error.cmd), f"exit code {error.returncode}", "an answer")

    def load_of(self, processes: Sequence[psutil.Process], seconds: float | None = None) -> Load:
        def spent() -> tuple[float, float, float]:
            return time.monotonic(), sum(map(_cpu_seconds, processes)), _cpu_seconds(self.fleet.server)

        before = spent()
        time.sleep(seconds or self.seconds)
        elapsed, own, tmux = (late - early for early, late in zip(before, spent(), strict=True))
        if any(process.status() == psutil.STATUS_ZOMBIE for process in processes):
            raise RuntimeError("a process ended while it was being measured")
        return Load(own / elapsed, tmux / elapsed)

    def tmux_alone(self) -> Load:
        return self.load_of([], self.seconds / 2)

    def note_memory(self) -> None:
        """Only on the largest fleet, and never during a measure, because asking takes a second of CPU."""
        if len(self.fleet.panes) < self.sizes.most:
            return
        total = 0
        for root in (psutil.Process(), self.fleet.server):
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                    memory = process.memory_full_info()
                    total += getattr(memory, "pss", memory.uss)  # only Linux has the first
        self.peak_memory = max(self.peak_memory, total)


def _cpu_seconds(process: psutil.Process) -> float:
    """macOS does not report the children's."""
    used = process.cpu_times()
    return float(used.user + used.system + used.children_user + used.children_system)


def megabytes(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6
