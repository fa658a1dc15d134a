"""What both generations of opencode record of an edit, in the state of its tool call."""

import re
from collections.abc import Iterator

from fleetview.agents.toolkit.edits.arguments import whole_file
from fleetview.agents.toolkit.edits.results import written
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunks_in
from fleetview.core.model.changes import FileChange, FileStatus
from fleetview.core.model.records import Written

_STATUSES = {
    "add": FileStatus.ADDED,
    "added": FileStatus.ADDED,
    "delete": FileStatus.DELETED,
    "deleted": FileStatus.DELETED,
}


def written_by(call_id: str, at: float | None, tool: str, state: JsonObject) -> Iterator[Written]:
    if state.text("status") == "completed":
        yield from written(call_id, at, _recorded_edits(tool, state), has_failed=bool(state.number("metadata", "exit")))


def _recorded_edits(tool: str, state: JsonObject) -> Edits:
    metadata = state.child("metadata")
    path = state.text("input", "filePath") or state.text("input", "path")
    if tool == "write" and path:
        return (whole_file(path, state.text("input", "content"), _existed(state)),)
    edits = tuple(edit for edit in map(_edit, metadata.children("files")) if edit)
    hunks = hunks_in(metadata.text("diff"))
    if edits or not (path and hunks):
        return edits
    return (change_of(path, FileStatus.MODIFIED, hunks),)


def _existed(state: JsonObject) -> bool | None:
    if "exists" in state.child("metadata"):
        return state.flag("metadata", "exists")
    verb = state.prose("content").partition(" ")[0]
    return {"Created": False, "Wrote": True}.get(verb)


def _edit(file: JsonObject) -> FileChange | None:
    """The patch of a file that was moved is under its former name."""
    patch = file.text("patch") or file.text("diff")
    path = file.text("movePath") or file.text("filePath") or file.text("file")
    if not path or not patch:
        return None
    named = re.match(r"Index: (.+)", patch)
    if named and named[1] != path and not named[1].endswith(f"/{path}"):
        return change_of(path, FileStatus.RENAMED, hunks_in(patch), former_path=named[1])
    status = _STATUSES.get(file.text("type") or file.text("status"), FileStatus.MODIFIED)
    return change_of(path, status, hunks_in(patch))
