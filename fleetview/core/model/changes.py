"""Changed files: those that a tool call wrote, and those that differ from a commit."""

from enum import StrEnum

from msgspec import Struct


class FileStatus(StrEnum):
    """What became of a file."""

    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"
    RENAMED = "renamed"
    WRITTEN = "written"  # added or modified: nothing says whether it was there before


class FileChange(Struct, frozen=True):
    """One file. A count is None where the file is binary or too large, or where nothing recorded its lines."""

    path: str
    status: FileStatus
    added: int | None = None
    removed: int | None = None
    former_path: str | None = None
    hunks: str = ""  # as in a unified diff. One whose place in the file is unknown starts at line 0
    remark: str = ""  # why some hunks are missing, or what else has changed


class AskedEdits(Struct, frozen=True):
    """What a tool call that has no result yet would write."""

    id: str  # the call's
    edits: tuple[FileChange, ...]


class ChangeSet(Struct, frozen=True):
    """The changes of a worker or of a turn."""

    files: tuple[FileChange, ...] = ()
    folder: str = ""  # the paths start from here
    basis: str = ""  # what was compared, in words
    notes: tuple[str, ...] = ()  # what is missing or uncertain


class ChangeCount(Struct, frozen=True):
    """As much of a worker's changes as its row shows."""

    files: int = 0
    added: int = 0
    removed: int = 0
    is_pending: bool = False  # git has yet to answer for the first time


class Overlap(Struct, frozen=True):
    """A file that the open turns of other agents have written too."""

    path: str
    others: tuple[str, ...]  # their names


class StartPoint(Struct, frozen=True):
    """When a worker began, and the commit that its checkout was at."""

    at: float
    checkout: str | None = None
    commit: str | None = None  # empty before the first commit, and None if it is unknown
    is_guess: bool = False  # there was no reflog, so this is the commit at which the worker was first seen
