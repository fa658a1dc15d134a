"""Changes in words, for the commands and the console."""

from collections.abc import Sequence

from fleetview.core.changes.edits import count_of
from fleetview.core.changes.patches import shown_path
from fleetview.core.model.changes import ChangeSet, FileChange, Overlap


def name_of(file: FileChange) -> str:
    path = shown_path(file.path)
    return f"{shown_path(file.former_path)} → {path}" if file.former_path else path


def summary_of(changes: ChangeSet) -> str:
    total = count_of(changes.files)
    if not total.files:
        return f"No files, {changes.basis}."
    files = "1 file" if total.files == 1 else f"{total.files:,} files"
    uncounted = len([file for file in changes.files if file.added is None])
    remark = f" ({uncounted:,} not counted)" if uncounted else ""
    return f"{files}, +{total.added:,} -{total.removed:,}{remark}, {changes.basis}."


def overlap_words(overlaps: Sequence[Overlap]) -> str:
    """Empty if there are none."""
    if not overlaps:
        return ""
    others = list(dict.fromkeys(name for overlap in overlaps for name in overlap.others))
    verb = "is" if len(others) == 1 else "are"
    more = f" and {len(overlaps) - 1} more" if len(overlaps) > 1 else ""
    return f"{', '.join(others)} {verb} also changing {shown_path(overlaps[0].path)}{more}"
