"""The format of the tool `apply_patch`. It names each file, and gives no line numbers."""

import re

from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunk, hunk_between, lines_of
from fleetview.core.model.changes import FileChange, FileStatus

_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_MOVE = "*** Move to: "


def edits_in_patch(patch: str) -> Edits:
    _, *parts = _FILE.split(patch)
    verbs, paths, bodies = parts[0::3], parts[1::3], parts[2::3]
    edits = map(_edit, verbs, map(str.strip, paths), bodies)
    return tuple(edit for edit in edits if edit.path)


def _edit(verb: str, path: str, body: str) -> FileChange:
    lines = lines_of(body.partition("\n*** End Patch")[0])
    if verb == "Delete":
        return FileChange(path, FileStatus.DELETED, added=0)
    if verb == "Add":
        added = [line for line in lines if line.startswith("+")]
        return change_of(path, FileStatus.ADDED, hunk(added, new_start=1))

    passages: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("@@"):
            passages.append([])
        elif not line.startswith("***"):
            passages[-1].append(line or " ")
    hunks = "".join(map(_hunk_of, passages))
    if lines and lines[0].startswith(_MOVE):
        return change_of(lines[0].removeprefix(_MOVE).strip(), FileStatus.RENAMED, hunks, former_path=path)
    return change_of(path, FileStatus.MODIFIED, hunks)


def _hunk_of(passage: list[str]) -> str:
    """A model may remove a line and add it again, which changes nothing."""
    old = "".join(f"{line[1:]}\n" for line in passage if not line.startswith("+"))
    new = "".join(f"{line[1:]}\n" for line in passage if not line.startswith("-"))
    return hunk_between(old, new)
