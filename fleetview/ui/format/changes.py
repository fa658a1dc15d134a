"""Changed files on one line: their counts, their names, and the warning that two agents share one."""

from fleetview.core.changes.words import name_of, overlap_words
from fleetview.core.model.changes import ChangeCount, FileChange, FileStatus
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.lines.styles import BAD, GOOD, MUTED, WARNING, WORKING, bold
from fleetview.ui.lines.text import gap, join_spans, safe_span

_LETTERS = {
    FileStatus.ADDED: Span("A", bold(GOOD)),
    FileStatus.MODIFIED: Span("M", bold(WARNING)),
    FileStatus.DELETED: Span("D", bold(BAD)),
    FileStatus.RENAMED: Span("R", bold(WORKING)),
    FileStatus.WRITTEN: Span("W", bold(WARNING)),
}


def status_letter(file: FileChange) -> Span:
    return _LETTERS[file.status]


def line_counts(added: int | None, removed: int | None) -> Line:
    """A count that is nought or unknown is left out."""
    more = Span(f"+{_short(added)}" if added else "", GOOD)
    fewer = Span(f"-{_short(removed)}" if removed else "", BAD)
    return join_spans((more, fewer), gap())


def changes_cell(changes: ChangeCount | None) -> Line:
    """Such as `3f +48 -6`."""
    if changes is None or not changes.files:
        return ()
    padding = gap(max(1, 3 - len(_short(changes.added))))
    return (Span(f"{_short(changes.files):>2}f", MUTED), padding, *line_counts(changes.added, changes.removed))


def overlap_span(pane: Pane) -> Span:
    return safe_span(f"⚠ {overlap_words(pane.overlaps)}" if pane.overlaps else "", WARNING)


def name_within(file: FileChange, width: int) -> str:
    """Its end says most, so its beginning gives way."""
    name = name_of(file)
    return name if len(name) <= width else "…" + name[len(name) - max(1, width - 1) :]


def _short(number: int) -> str:
    if number < 10_000:
        return str(number)
    return f"{number // 1000}k" if number < 1_000_000 else f"{number // 1_000_000}M"
