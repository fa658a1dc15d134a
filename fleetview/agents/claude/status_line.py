"""Telling when a status line's input has a new reading. Most runs end here, so this imports little.

Claude Code repeats its last `rate_limits` whenever it draws the line, even hours later, and after `/clear`. They are
new only if the session has had a response since the last run, which its total of time in API calls shows.
"""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from fleetview.agents.toolkit.json_object import JsonObject

_REPEAT_AFTER = 30.0  # seconds after which the same figures are recorded again
_SESSION_KEPT_FOR = 8 * 86400


def record_status(text: bytes, folder: Path) -> None:
    status = JsonObject.parse(text)
    if not status:
        return
    session = re.sub(r"[^\w-]", "", status.text("session_id"), flags=re.ASCII)[:64]
    path = folder / "sessions" / f"{session}.json"
    last = JsonObject.load(path)
    figures = _figures(status)
    api_time = status.number("cost", "total_api_duration_ms")
    has_same_figures = figures == last.text("figures")
    if last and has_same_figures and api_time == last.number("api_time"):
        return

    now = time.time()
    recorded_at = last.number("recorded_at") or 0.0
    is_due = not has_same_figures or abs(now - recorded_at) >= _REPEAT_AFTER
    is_recorded = is_due and bool(figures) and api_time != 0
    noted = {"figures": figures, "api_time": api_time, "recorded_at": now if is_recorded else recorded_at}
    write_whole(path, json.dumps(noted).encode())
    if is_recorded:
        from fleetview.agents.claude.status_readings import leave_reading

        # The total of time can rise at a much later redraw than the response's own.
        leave_reading(status, folder, now, is_just_read=bool(last) and not has_same_figures)
    if not last:
        _remove_old_sessions(path.parent, now)


def _figures(status: JsonObject) -> str:
    """Empty if it has none."""
    limits = status.child("rate_limits")
    windows = [limits.child(name) for name in sorted(limits.names())]
    return " ".join(f"{window.number('used_percentage')}/{window.time('resets_at')}" for window in windows)


def write_whole(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one. Only the user can read it."""
    for folder in reversed(path.parents[:3]):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(data)
    draft.replace(path)


def _remove_old_sessions(folder: Path, now: float) -> None:
    for path in folder.iterdir():
        with suppress(OSError):
            if now - path.stat().st_mtime > _SESSION_KEPT_FOR:
                path.unlink()
