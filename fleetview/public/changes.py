"""Changed files, as scripts get them."""

from fleetview.core.changes.patches import file_patch
from fleetview.core.model.changes import ChangeSet, FileChange
from fleetview.public import types


def export_changes(changes: ChangeSet, with_diffs: bool) -> list[types.Change]:
    return [_export_change(file, with_diffs) for file in changes.files]


def _export_change(file: FileChange, with_diff: bool) -> types.Change:
    change: types.Change = {
        "path": file.path,
        "status": file.status.value,
        "added": file.added,
        "removed": file.removed,
    }
    if file.former_path:
        change["former_path"] = file.former_path
    if with_diff:
        change["diff"] = file_patch(file)
    return change
