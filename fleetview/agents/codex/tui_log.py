"""What each Codex TUI wrote to the log database that all the processes of one home share.

A TUI's rows name no thread, but it writes some of them within moments of what the daemon does for it.
"""

import sqlite3
from typing import NamedTuple

from fleetview.agents.codex.account import home_folder
from fleetview.agents.toolkit.caches import LruCache
from fleetview.core.model.ids import ProcessId
from fleetview.host.databases import database_stamp, snapshot
from fleetview.host.processes import Process
from fleetview.host.tail import stamp_of

_TURN_STARTED = "runtime metrics reset skipped"
_CONNECTED = "connected app-server"
_THREAD_STARTED = "create new session"

# The most seconds by which each row follows, or leads, the daemon's own time for the same event.
_TURN_LAG = 0.25
_CONNECTION_LEAD = 0.25
_THREAD_LAG = 0.6
_ROUNDING = 0.005

_ROWS = """
    SELECT ts + ts_nanos / 1e9, substr(feedback_log_body, 1, 40) FROM logs
    WHERE thread_id IS NULL AND process_uuid > :pid || ':' AND process_uuid < :pid || ';' AND ts >= :since
    ORDER BY ts, ts_nanos
"""


class TuiLog(NamedTuple):
    """When one TUI saw each thing happen. Its rows reach the database some seconds late."""

    last_turn_start: float | None = None
    connected_at: float | None = None
    thread_starts: tuple[float, ...] = ()

    def saw_turn_start(self, at: float | None) -> bool:
        if not at or not self.last_turn_start:
            return False
        return -_ROUNDING <= self.last_turn_start - at <= _TURN_LAG

    def saw_thread_start(self, at: float | None) -> bool:
        if not at:
            return False
        if self.connected_at and len(self.thread_starts) <= 1:
            return -_ROUNDING <= at - self.connected_at <= _CONNECTION_LEAD
        return bool(self.thread_starts) and 0 <= self.thread_starts[-1] - at <= _THREAD_LAG


class TuiLogs:
    """Reads a TUI's rows again only when the database has changed."""

    def __init__(self) -> None:
        self._logs: LruCache[ProcessId, TuiLog] = LruCache()

    def of(self, tui: Process) -> TuiLog:
        path = f"{home_folder(tui)}/logs_2.sqlite"
        if stamp_of(path) is None:
            return TuiLog()
        try:
            return self._logs.get_or_make(tui.id, lambda: _read_log(path, tui), database_stamp(path))
        except sqlite3.Error:
            return TuiLog()


def _read_log(path: str, tui: Process) -> TuiLog:
    with snapshot(path) as database:
        rows = database.execute(_ROWS, {"pid": f"pid:{tui.pid}", "since": int(tui.id.started_at) - 1}).fetchall()

    def times_of(words: str) -> tuple[float, ...]:
        return tuple(at for at, text in rows if at and str(text).startswith(words))

    return TuiLog(
        last_turn_start=max(times_of(_TURN_STARTED), default=None),
        connected_at=min(times_of(_CONNECTED), default=None),
        thread_starts=times_of(_THREAD_STARTED),
    )
