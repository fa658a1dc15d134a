"""What Claude Code records of an edit. A subagent's transcript has only the call."""

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunk, hunk_between, hunk_of_new_file
from fleetview.core.model.changes import FileStatus


def recorded_edits(result: JsonObject) -> Edits:
    """From a row's `toolUseResult`."""
    path = result.text("filePath")
    if path and result.text("type") == "create":
        return (change_of(path, FileStatus.ADDED, hunk_of_new_file(result.text("content"))),)
    hunks = "".join(map(_hunk, result.children("structuredPatch")))
    if path and hunks:
        return (change_of(path, FileStatus.MODIFIED, hunks),)
    notebook = result.text("notebook_path")
    if notebook and not result.text("error"):
        source = "" if result.text("edit_mode") == "delete" else result.text("new_source")
        return (change_of(notebook, FileStatus.MODIFIED, hunk_between(result.text("old_source"), source)),)
    return ()


def _hunk(patch: JsonObject) -> str:
    return hunk(patch.texts("lines"), patch.count("oldStart"), patch.count("newStart"))
