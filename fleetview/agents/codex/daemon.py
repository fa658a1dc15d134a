"""The daemon that runs the turns of every pane of one Codex home, and the log that they all share."""

import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.codex.rollouts import is_rollout
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.memo import Recent
from fleetview.core.model.ids import ProcessId
from fleetview.host.databases import database_stamp, snapshot
from fleetview.host.processes import Process
from fleetview.host.tail import stamp_of

_PID_FILE = "app-server-daemon/daemon.pid"

# A TUI's rows name no thread, but it writes these within moments of what the daemon does for it.
_TURN_STARTED, _CONNECTED, _THREAD_STARTED = (
    "runtime metrics reset skipped",
    "connected app-server",
    "create new session",
)
_TURN_LAG, _CONNECTION_LEAD, _THREAD_LAG = 0.25, 0.25, 0.6
_ROWS = """
    SELECT ts + ts_nanos / 1e9, substr(feedback_log_body, 1, 40) FROM logs
    WHERE thread_id IS NULL AND process_uuid > :pid || ':' AND process_uuid < :pid || ';' AND ts >= :since
    ORDER BY ts, ts_nanos
"""


class Daemons:
    def __init__(self) -> None:
        self._rollouts: Recent[Path, list[str]] = Recent()

    def rollouts(self, home: Path) -> list[str]:
        def held() -> list[str]:
            daemon = _running(home)
            return list(filter(is_rollout, daemon.open_files())) if daemon else []

        return self._rollouts.obtain(home, held, int(time.monotonic() * 4))

    def runner(self, home: Path, tui: Process) -> ProcessId | None:
        """The daemon, even a dead one: its TUIs live on, and must not pass for the ones that run their turns."""
        if daemon := _running(home):
            return daemon.id
        pid = Fields.load(home / _PID_FILE).count("pid")
        return ProcessId(pid, 0.0) if pid and tui.is_alive() else None


def _running(home: Path) -> Process | None:
    note = Fields.load(home / _PID_FILE)
    daemon = Process.find(note.count("pid")) if note.count("pid") else None
    if daemon is None or not daemon.is_alive():
        return None
    ticks = note.count("processIdentity", "startTicks")
    is_same = str(ticks) == daemon.start_ticks if ticks and daemon.start_ticks else "app-server" in daemon.argv
    return daemon if is_same else None


class TuiLog(NamedTuple):
    """When one TUI last saw each thing happen. Its rows reach the database some seconds late."""

    turn: float | None = None
    connection: float | None = None
    threads: tuple[float, ...] = ()

    def saw_turn_start(self, at: float | None) -> bool:
        return bool(at and self.turn and -0.005 <= self.turn - at <= _TURN_LAG)

    def saw_thread_start(self, at: float | None) -> bool:
        if at and self.connection and len(self.threads) <= 1:
            return -0.005 <= at - self.connection <= _CONNECTION_LEAD
        return bool(at and self.threads and 0 <= self.threads[-1] - at <= _THREAD_LAG)


class TuiLogs:
    def __init__(self) -> None:
        self._known: Recent[ProcessId, TuiLog] = Recent()

    def of(self, home: Path | None, tui: Process) -> TuiLog:
        path = f"{home}/logs_2.sqlite"
        if stamp_of(path) is None:
            return TuiLog()
        try:
            return self._known.obtain(tui.id, lambda: _read_log(path, tui), database_stamp(path))
        except sqlite3.Error:
            return TuiLog()


def _read_log(path: str, tui: Process) -> TuiLog:
    with snapshot(path) as database:
        rows = database.execute(_ROWS, {"pid": f"pid:{tui.pid}", "since": int(tui.id.started_at) - 1}).fetchall()

    def times(words: str) -> tuple[float, ...]:
        return tuple(at for at, text in rows if at and str(text).startswith(words))

    return TuiLog(max(times(_TURN_STARTED), default=None), min(times(_CONNECTED), default=None), times(_THREAD_STARTED))
