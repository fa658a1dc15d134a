"""What Copilot records of an edit: a patch in nearly git's format, whose paths are absolute."""

import re

from fleetview.agents.toolkit.edits.apply_patch import edits_in_patch
from fleetview.agents.toolkit.edits.arguments import edits_asked
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunk, hunks_in, lines_of
from fleetview.core.model.changes import FileChange, FileStatus

_NO_FILE = "/dev/null"


def edits_of_call(call: JsonObject) -> Edits:
    """A patch is given as text, in place of the arguments."""
    return edits_in_patch(call.text("arguments")) or edits_asked(call.text("name"), call.child("arguments"))


def recorded_edits(result: JsonObject) -> Edits:
    """A file that was only read gets a patch too, in which nothing changes."""
    patch = result.text("result", "detailedContent")
    is_of_files = "fileEdits" in result or "filePaths" in result.child("toolTelemetry", "restrictedProperties")
    if not result.flag("success") or not is_of_files:
        return ()
    edits = map(_edit, re.split(r"(?m)^diff --git ", patch)[1:])
    return tuple(edit for edit in edits if edit)


def _edit(patch: str) -> FileChange | None:
    names = re.search(r"(?m)^--- a(/.*)\n\+\+\+ b(/.*)$", patch)
    if names is None:
        return None
    old, new = names.groups()
    hunks = hunks_in(patch)
    if old == _NO_FILE:
        return change_of(new, FileStatus.ADDED, hunk(_whole_file(hunks), new_start=1))
    if new == _NO_FILE:
        return change_of(old, FileStatus.DELETED, hunk(_whole_file(hunks), old_start=1))
    if old != new:
        return change_of(new, FileStatus.RENAMED, hunks, former_path=old)
    edit = change_of(new, FileStatus.MODIFIED, hunks)
    return edit if edit.added or edit.removed else None


def _whole_file(hunks: str) -> list[str]:
    """Copilot takes the end of a file's last line for one more line."""
    lines = lines_of(hunks)[1:]
    return lines[:-1] if lines and lines[-1] in ("+", "-") else lines
