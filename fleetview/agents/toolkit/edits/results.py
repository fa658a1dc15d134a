"""What a tool's result says of the files that it wrote, in the forms that several CLIs share."""

import re
from collections.abc import Iterator

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.changes.edits import Edits
from fleetview.core.changes.hunks import change_of, hunks_in
from fleetview.core.model.changes import FileStatus
from fleetview.core.model.records import Written

_FAILED_EXIT = r"(?m)^(?:Exit Code: |<(?:shellId: \S+ )?(?:completed|exited) with exit code )-?[1-9]"


def written(call_id: str, at: float | None, edits: Edits, has_failed: bool = False) -> Iterator[Written]:
    """The record of what a CLI says that a call wrote. `has_failed` is for a failure that its result does not flag."""
    if edits or has_failed:
        yield Written(call_id, at, edits)


def reports_failed_exit(output: str) -> bool:
    """Several CLIs call a shell command a success whatever its exit status, which they only mention."""
    return bool(re.search(_FAILED_EXIT, output))


def edits_in_display(display: JsonObject, asked_path: str = "") -> Edits:
    """Gemini and Qwen keep the diff that they showed. Older releases give only the file's last name with it."""
    path = display.text("filePath") or asked_path
    hunks = hunks_in(display.text("fileDiff"))
    if not path or not hunks:
        return ()
    is_new = display.flag("isNewFile") if "isNewFile" in display else hunks.startswith("@@ -0,0 ")
    return (change_of(path, FileStatus.ADDED if is_new else FileStatus.MODIFIED, hunks),)
