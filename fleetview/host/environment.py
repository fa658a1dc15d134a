"""Small facts about where an agent runs, and about who is at the keyboard."""

import getpass
import os
import time
from datetime import UTC, tzinfo
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


@lru_cache(maxsize=32)
def time_zone(variable: str | None) -> tzinfo:
    """The zone of a process with this `TZ`."""
    name = (variable or "").removeprefix(":")
    try:
        if name and not name.startswith("/"):
            return ZoneInfo(name)
        with Path(name or "/etc/localtime").open("rb") as file:
            return ZoneInfo.from_file(file)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return time_zone(None) if name else UTC


def git_branch(folder: str) -> str | None:
    """Read from the files, because running git for hundreds of panes would cost more than all the watching."""
    return _branch(folder, int(time.monotonic()))


@lru_cache(maxsize=64)
def _branch(folder: str, _second: int) -> str | None:
    try:
        for parent in (Path(folder), *Path(folder).parents) if folder else ():
            git = parent / ".git"
            if git.is_file():  # a worktree
                git = parent / git.read_text(errors="replace").removeprefix("gitdir:").strip()
            if (git / "HEAD").is_file():
                head = (git / "HEAD").read_text(errors="replace").strip()
                return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:8]
    except (OSError, ValueError):
        pass
    return None


def operator() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
