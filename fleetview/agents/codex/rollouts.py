"""Codex's transcripts, which it calls rollouts: whose each one is, and how to find one."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.toolkit.decoder import rows_with
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.journal import header_of
from fleetview.host.tail import files_like, open_tail

THREAD_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Thread(NamedTuple):
    id: str
    cwd: str
    is_subagent: bool
    is_headless: bool


def thread_of(path: str) -> Thread:
    meta = header_of(path).child("payload")
    is_subagent = meta.text("thread_source") not in ("", "user") or "subagent" in meta.child("source")
    return Thread(meta.text("id"), meta.text("cwd"), is_subagent, meta.text("source") == "exec")


def is_rollout(path: str) -> bool:
    return path.endswith(".jsonl") and path.rpartition("/")[2].startswith("rollout-")


def born_at(identifier: str) -> float | None:
    """The ids of threads and turns are version 7 UUIDs, which begin with their time in milliseconds."""
    if not THREAD_ID.fullmatch(identifier) or identifier[14] != "7" or identifier[0] != "0":
        return None
    return int(identifier[:8] + identifier[9:13], 16) / 1000


def sessions_folder(rollout: str) -> Path | None:
    return next((folder for folder in Path(rollout).parents[:4] if folder.name == "sessions"), None)


def day_folders(sessions: Path, moment: float) -> list[Path]:
    """A rollout is filed under the date in Codex's time zone, which may be a day either side of UTC."""
    day = datetime.fromtimestamp(moment, UTC)
    return [sessions / f"{day + timedelta(days=shift):%Y/%m/%d}" for shift in (-1, 0, 1)]


def find_rollout(neighbour: str, thread_id: str) -> str | None:
    """The rollout of a thread in the same home as `neighbour`."""
    if not THREAD_ID.fullmatch(thread_id):
        return None
    sessions, born = sessions_folder(neighbour), born_at(thread_id)
    folders = [Path(neighbour).parent, *(day_folders(sessions, born) if sessions and born else ())]
    return next((str(file) for folder in folders for file in files_like(folder, f"rollout-*{thread_id}.jsonl")), None)


def rollouts_of(sessions: Path, thread_id: str) -> list[Path]:
    """A thread has one more file for each time that it was rewound. The newest is last."""
    return files_like(sessions, f"*/*/*/rollout-*{thread_id}*.jsonl") if THREAD_ID.fullmatch(thread_id) else []


def related_rollouts(rollout: Path, sessions: Path) -> list[Path]:
    """A rollout, those that hold its earlier history, and its subagents'."""
    found = [rollout]
    for file in found:
        for thread_id in _threads_named_in(file):
            found.extend(other for other in rollouts_of(sessions, thread_id) if other not in found)
    return found


def _threads_named_in(rollout: Path) -> set[str]:
    meta = header_of(str(rollout)).child("payload")
    base = meta.child("history_base")
    named = {meta.text("id"), *map(base.text, base.names())}
    with open_tail(rollout) as tail:
        for _, row in rows_with(tail.lines_from(0), b"agent_thread_id", b"agent_id"):
            named.add(row.text("payload", "item", "agent_thread_id"))
            named.add(Fields.parse(row.text("payload", "output")).text("agent_id"))
    return named
