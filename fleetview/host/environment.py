"""Small facts about where an agent runs."""

import os
import re
import time
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from fleetview.host.failures import answer_or, raise_unless_absent

_SHORT_COMMIT_ID = 8


@lru_cache(maxsize=32)
def time_zone(variable: str | None) -> tzinfo:
    """The zone of a process with this `TZ`."""
    name = (variable or "").removeprefix(":")
    try:
        if name and not name.startswith("/"):
            return ZoneInfo(name)
        with Path(name or "/etc/localtime").open("rb") as file:
            return ZoneInfo.from_file(file)
    except (ZoneInfoNotFoundError, ValueError):
        pass
    except OSError as error:
        raise_unless_absent("the time zone", error)
    return time_zone(None) if name else UTC


def own_zone_name() -> str:
    """This process's time zone, as another host can take it: by its name, or else as its present offset, "+0530"."""
    named = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    if named.startswith("/"):
        named = os.path.realpath(named).partition("zoneinfo/")[2]
    try:
        return ZoneInfo(named).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return time.strftime("%z")


def zone_called(name: str) -> tzinfo | None:
    """The reverse of `own_zone_name`."""
    return datetime.strptime(name, "%z").tzinfo if re.fullmatch(r"[+-][01]\d[0-5]\d", name) else time_zone(name)


def git_branch(folder: str) -> str | None:
    """Read from the files, because running git for hundreds of panes would cost more than all the watching."""
    return _branch_during(folder, int(time.monotonic()))


@lru_cache(maxsize=64)
def _branch_during(folder: str, _second: int) -> str | None:
    """The second is part of the cache's key, so that an answer is kept no longer than that."""
    if not folder:
        return None
    try:
        return answer_or(None, folder, lambda: _read_branch(Path(folder)))
    except ValueError:
        return None


def _read_branch(folder: Path) -> str | None:
    found = find_checkout(folder)
    if found is None:
        return None
    _, git = found
    head = (git / "HEAD").read_text(errors="replace").strip()
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:_SHORT_COMMIT_ID]


def main_checkout(folder: str) -> Path | None:
    """The top of the repository that holds a folder. For a worktree, that of the checkout that it was made from."""
    found = answer_or(None, folder, lambda: find_checkout(Path(folder)))
    if found is None:
        return None
    top, git = found
    is_worktree = git.parent.name == "worktrees" and git.parent.parent.name == ".git"
    return git.parents[2] if is_worktree else top


def find_checkout(folder: Path) -> tuple[Path, Path] | None:
    """The top of the checkout that holds a folder, and its git folder."""
    for parent in (folder, *folder.parents):
        git = parent / ".git"
        if git.is_file():  # A worktree has a file here, which names its git folder.
            git = parent / git.read_text(errors="replace").removeprefix("gitdir:").strip()
        if (git / "HEAD").is_file():
            return parent, git
    return None
