"""Codex's transcripts, which it calls rollouts: whose each one is, and how to find one."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.toolkit.decoder import rows_with
from fleetview.agents.toolkit.folder_index import file_with_key
from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.tail import files_like, open_tail

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIMED_UUID = re.compile(r"(0[0-9a-f]{7})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_UUID_LENGTH = 36
_FOLDERS_ABOVE = 4  # sessions/YEAR/MONTH/DAY


class Thread(NamedTuple):
    """What a rollout's header says. The id is empty if there is no header yet."""

    id: str
    cwd: str
    is_subagent: bool
    is_headless: bool
    provider: str


def thread_of(path: str) -> Thread:
    meta = header_of(path).child("payload")
    is_subagent = meta.text("thread_source") not in ("", "user") or "subagent" in meta.child("source")
    is_headless = meta.text("source") == "exec"
    return Thread(meta.text("id"), meta.text("cwd"), is_subagent, is_headless, meta.text("model_provider"))


def is_rollout(path: str) -> bool:
    return path.endswith(".jsonl") and path.rpartition("/")[2].startswith("rollout-")


def time_in_id(identifier: str) -> float | None:
    """The ids of threads and turns are version 7 UUIDs, which begin with their time in milliseconds."""
    match = _TIMED_UUID.fullmatch(identifier)
    if match is None:
        return None
    return int(match[1] + match[2], 16) / 1000


def sessions_folder(rollout: str) -> Path | None:
    for folder in Path(rollout).parents[:_FOLDERS_ABOVE]:
        if folder.name == "sessions":
            return folder
    return None


def day_folders(sessions: Path, moment: float) -> list[Path]:
    """A rollout is filed under the date in Codex's time zone, which may be a day either side of UTC."""
    day = datetime.fromtimestamp(moment, UTC)
    return [sessions / f"{day + timedelta(days=shift):%Y/%m/%d}" for shift in (-1, 0, 1)]


def find_rollout(neighbour: str, thread_id: str) -> str | None:
    """The rollout of a thread in the same home as the rollout `neighbour`."""
    if not _UUID.fullmatch(thread_id):
        return None
    folders = [Path(neighbour).parent]
    sessions = sessions_folder(neighbour)
    created_at = time_in_id(thread_id)
    if sessions and created_at:
        folders += day_folders(sessions, created_at)
    for folder in folders:
        file = file_with_key(folder, thread_id, _threads_in_name)
        if file:
            return str(file)
    return None


def _threads_in_name(file: Path) -> list[str]:
    return [file.stem[-_UUID_LENGTH:]] if is_rollout(file.name) else []


def rollouts_of(sessions: Path, thread_id: str) -> list[Path]:
    """A thread has one more file for each time that it was rewound. The newest is last."""
    if not _UUID.fullmatch(thread_id):
        return []
    return files_like(sessions, f"*/*/*/rollout-*{thread_id}*.jsonl")


def related_rollouts(rollout: Path, sessions: Path) -> list[Path]:
    """A rollout, those that hold its earlier history, and its subagents'."""
    found = [rollout]
    # The list grows while it is walked, so that each file that is found is searched in its turn.
    for file in found:
        for thread_id in _threads_named_in(file):
            found += [other for other in rollouts_of(sessions, thread_id) if other not in found]
    return found


def _threads_named_in(rollout: Path) -> set[str]:
    meta = header_of(str(rollout)).child("payload")
    history = meta.child("history_base")
    thread_ids = {history.text(name) for name in history.names()}
    thread_ids.add(meta.text("id"))
    with open_tail(rollout) as tail:
        for _, row in rows_with(tail.lines_from(0), b"agent_thread_id", b"agent_id"):
            thread_ids.add(row.text("payload", "item", "agent_thread_id"))
            thread_ids.add(JsonObject.parse(row.text("payload", "output")).text("agent_id"))
    return thread_ids
