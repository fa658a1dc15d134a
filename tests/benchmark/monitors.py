"""The programs that are compared, as processes whose events are timed as they arrive."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.benchmark.bench import Bench
from tests.support.waiting import wait_for

BASELINE, WATCHER, POLLING = "baseline", "fleetview", "fleetview without inotify"
_SETTLING = 1.0


class Monitor:
    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self.process = psutil.Process(child.pid)
        self.latest: dict[str, tuple[str, float]] = {}  # each pane's state, and when the news of it came
        self.transcripts: dict[str, Path] = {}
        threading.Thread(target=self._listen, args=[child.stdout], daemon=True).start()

    def _listen(self, lines: Iterator[bytes]) -> None:
        for line in lines:
            now, event = time.time(), json.loads(line) if line.endswith(b"\n") else {}
            if event.get("type") != "state":
                continue
            pane = event["pane"]
            if pane.get("transcript"):
                self.transcripts[pane["id"]] = Path(pane["transcript"])
            if self.state_of(pane["id"]) != pane["state"]:
                self.latest[pane["id"]] = pane["state"], now

    def state_of(self, pane: str) -> str | None:
        return self.latest[pane][0] if pane in self.latest else None


@contextmanager
def running(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """In a session of its own, as each agent is, because Linux may divide the CPU between sessions."""
    child = subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, start_new_session=True
    )
    try:
        yield child
    finally:
        child.terminate()
        child.wait()


@contextmanager
def monitoring(bench: Bench, kind: str) -> Iterator[Monitor]:
    """Yields once it has seen every pane."""
    baseline = [sys.executable, "-m", "tests.benchmark.baseline", bench.fleet.socket]
    environment = bench.environment | ({"FLEETVIEW_POLL": "1"} if kind == POLLING else {})
    with running(baseline if kind == BASELINE else bench.command("watch", "--json"), environment) as child:
        monitor = Monitor(child)
        wait_for(lambda: monitor.latest.keys() >= set(bench.fleet.panes), timeout=120)
        time.sleep(0 if kind == BASELINE else _SETTLING)
        yield monitor
        bench.note_memory()
