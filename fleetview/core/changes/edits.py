"""From the edits of single tool calls to what a turn has done to each file."""

import posixpath
from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.changes import AskedEdits, ChangeCount, FileChange, FileStatus
from fleetview.core.model.records import Record, ToolCall, ToolResult, Written

Edits = tuple[FileChange, ...]
Asked = tuple[AskedEdits, ...]


def follow_call(asked: Asked, record: Record) -> tuple[Asked, Edits]:
    """The calls that are open after a record, and the edits that it proves.

    What a CLI recorded of an edit outranks what was asked for. A call that failed, or never returned, counts for
    nothing.
    """
    if not isinstance(record, ToolCall | Written | ToolResult):
        return asked, ()
    others = tuple(call for call in asked if call.id != record.id)
    if isinstance(record, ToolCall):
        return (*others, AskedEdits(record.id, record.edits)) if record.edits else others, ()
    if isinstance(record, Written):
        return others, record.edits
    wanted = next((call.edits for call in asked if call.id == record.id), ())
    return others, () if record.failed else wanted


def relative_to(folder: str, change: FileChange, cwd: str) -> FileChange:
    """Its paths may start from `cwd`. Those that lie outside the folder become absolute."""

    def moved(path: str) -> str:
        absolute = posixpath.normpath(posixpath.join(cwd, path))
        return absolute.removeprefix(folder.rstrip("/") + "/") if folder else absolute

    former_path = moved(change.former_path) if change.former_path else None
    return replace(change, path=moved(change.path), former_path=former_path)


def by_file(edits: Iterable[FileChange]) -> Edits:
    """One change for each file, in the order of their paths. A file that was added and then deleted has none."""
    files: dict[str, FileChange] = {}
    hunks: dict[str, list[str]] = {}  # joined only at the end, because one file may have thousands of edits
    for edit in edits:
        earlier = files.pop(edit.former_path or edit.path, None)
        earlier_hunks = hunks.pop(edit.former_path or edit.path, [])
        # What was written is gone once it is deleted, whether or not the file was there before.
        if earlier is None or (earlier.status, edit.status) == (FileStatus.WRITTEN, FileStatus.DELETED):
            files[edit.path] = edit
            hunks[edit.path] = [edit.hunks]
        elif (earlier.status, edit.status) != (FileStatus.ADDED, FileStatus.DELETED):
            files[edit.path] = _combined(earlier, edit)
            earlier_hunks.append(edit.hunks)
            hunks[edit.path] = earlier_hunks
    return tuple(_with_hunks(files[path], "".join(hunks[path])) for path in sorted(files))


def _with_hunks(change: FileChange, hunks: str) -> FileChange:
    return change if change.hunks == hunks else replace(change, hunks=hunks)


def _combined(earlier: FileChange, later: FileChange) -> FileChange:
    """Two changes to one file as one. Their hunks are left out, for the caller to join."""
    if later.status is FileStatus.DELETED or (later.former_path and earlier.status is not FileStatus.ADDED):
        status = later.status
    elif earlier.status is FileStatus.DELETED:
        status = FileStatus.MODIFIED
    else:
        status = earlier.status
    return FileChange(
        later.path,
        status,
        _sum(earlier.added, later.added),
        _sum(earlier.removed, later.removed),
        earlier.former_path or later.former_path if status is FileStatus.RENAMED else None,
        remark=earlier.remark or later.remark,
    )


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None else one + other


def without_hunks(edits: Edits) -> Edits:
    return tuple(replace(edit, hunks="", remark="") for edit in edits)


def record_without_hunks(record: Record) -> Record:
    if isinstance(record, ToolCall | Written) and record.edits:
        return replace(record, edits=without_hunks(record.edits))
    return record


def count_of(changes: Edits) -> ChangeCount:
    added = sum(change.added or 0 for change in changes)
    removed = sum(change.removed or 0 for change in changes)
    return ChangeCount(len(changes), added, removed)
