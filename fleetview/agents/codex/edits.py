"""What Codex records of an edit. Older releases keep only the call, and what it printed."""

import re
from urllib.parse import unquote

from fleetview.agents.toolkit.edits.apply_patch import edits_in_patch
from fleetview.agents.toolkit.edits.arguments import edits_asked
from fleetview.agents.toolkit.edits.shell import edits_in_words, in_folder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunk_of_deleted_file, hunk_of_new_file, hunks_in
from fleetview.core.model.changes import FileChange, FileStatus

_SUCCESS = r'\ASuccess\. Updated|\AExit code: 0\n|"exit_code": ?0\b|\nProcess exited with code 0\n'


def edits_of_call(call: JsonObject) -> Edits:
    """A script of the tool `exec` is not read, because each thing that it does gets an event of its own."""
    if call.text("name") == "apply_patch" and call.text("input"):
        return edits_in_patch(call.text("input"))
    arguments = JsonObject.parse(call.text("arguments")) or call.child("action")
    return edits_asked(call.text("name") or call.text("type").removesuffix("_call"), arguments)


def reports_success(output: str) -> bool:
    return bool(re.search(_SUCCESS, output))


def edits_of_event(event: JsonObject) -> Edits:
    """For a patch or a command that has ended."""
    if event.text("status") != "completed" and not event.flag("success"):
        return ()
    if event.text("type") == "CommandExecution":
        edits = edits_in_words(event.texts("command")) if event.number("exit_code") == 0 else ()
        return in_folder(unquote(event.text("cwd").removeprefix("file://")), edits)
    changes = event.child("changes")
    return tuple(_edit(path, changes.child(path)) for path in sorted(changes.names()))


def _edit(path: str, change: JsonObject) -> FileChange:
    if change.text("type") == "add":
        return change_of(path, FileStatus.ADDED, hunk_of_new_file(change.text("content")))
    if change.text("type") == "delete":
        return change_of(path, FileStatus.DELETED, hunk_of_deleted_file(change.text("content")))
    hunks = hunks_in(change.text("unified_diff"))
    if change.text("move_path"):
        return change_of(change.text("move_path"), FileStatus.RENAMED, hunks, former_path=path)
    return change_of(path, FileStatus.MODIFIED, hunks)
