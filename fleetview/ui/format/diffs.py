"""A diff as lines. Only those that are looked at are coloured, so its length hardly matters."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from fleetview.core.changes.hunks import HEADING, NO_NEWLINE, DiffLine, numbered_lines
from fleetview.core.model.changes import FileChange
from fleetview.core.model.screen import Line, Span
from fleetview.core.text.format import printable
from fleetview.ui.format.changes import line_counts, name_within, status_letter
from fleetview.ui.lines.styles import BAD, BORDER, GOOD, MUTED, QUIET, STRONG, bold
from fleetview.ui.lines.syntax import highlighted
from fleetview.ui.lines.text import BLANK, crop, fit, gap, on_background, safe_span, shorten, spread, width_of

_LONGEST_LINE = 2000
_LINES_COLOURED_AT_ONCE = 150
_ROOM_FOR_BOTH_NUMBERS = 70
_TINTS = {"+": "added", "-": "removed"}
_SIGN_STYLES = {"+": GOOD, "-": BAD}


class _Passage(NamedTuple):
    """Lines that are coloured together."""

    path: str
    lines: tuple[DiffLine, ...]


class _Row(NamedTuple):
    """As much of a line of a passage as fits."""

    passage: _Passage
    number: int
    start: int  # in cells
    width: int


class DiffRows:
    """The diffs of some files, with long lines wrapped."""

    def __init__(self, files: Sequence[FileChange], width: int, has_headings: bool = True) -> None:
        self.starts: list[int] = []  # the first row of each file
        self._width = width
        self._rows: list[_Row | FileChange | Line] = []
        self._coloured = lru_cache(maxsize=8)(_coloured)
        lines = [[_shown(line) for line in numbered_lines(file.hunks)] for file in files]
        highest = max((line.new or line.old or 0 for of_file in lines for line in of_file), default=0)
        self._digits = len(str(highest)) + 1 if highest else 0
        self._has_both_numbers = width >= _ROOM_FOR_BOTH_NUMBERS
        self._room = max(2, width - width_of(self._gutter(DiffLine(" ", ""))))
        for file, of_file in zip(files, lines, strict=True):
            if self._rows:
                self._rows.append(BLANK)
            self.starts.append(len(self._rows))
            if has_headings:
                self._rows.append(file)
            self._add_hunks(file, of_file)

    def __len__(self) -> int:
        return len(self._rows)

    def lines(self, first: int, count: int) -> list[Line]:
        return [self._line(row) for row in self._rows[first : first + count]]

    def _add_hunks(self, file: FileChange, lines: list[DiffLine]) -> None:
        passage: list[DiffLine] = []
        for number, line in enumerate(lines):
            if line.sign in (HEADING, NO_NEWLINE) or len(passage) == _LINES_COLOURED_AT_ONCE:
                self._add_passage(_Passage(file.path, tuple(passage)))
                passage = []
            if line.sign == NO_NEWLINE:
                self._add_remark("no newline at the end")
            elif line.sign != HEADING:
                passage.append(line)
            elif number or line.text:
                self._add_remark(line.text, sign="⋮")
        self._add_passage(_Passage(file.path, tuple(passage)))
        if file.remark:
            self._add_remark(file.remark)

    def _add_remark(self, text: str, sign: str = " ") -> None:
        margin = gap(self._width - self._room - 2)
        self._rows.append(shorten((margin, Span(f"{sign} ", BORDER), safe_span(text, QUIET)), self._width))

    def _add_passage(self, passage: _Passage) -> None:
        for number, line in enumerate(passage.lines):
            fits = line.text.isascii() and len(line.text) <= self._room
            start = 0
            for piece in [line.text] if fits else chop_cells(line.text, self._room):
                width = cell_len(piece)
                self._rows.append(_Row(passage, number, start, width))
                start += width

    def _line(self, row: _Row | FileChange | Line) -> Line:
        if isinstance(row, FileChange):
            return self._heading(row)
        if not isinstance(row, _Row):
            return row
        line = row.passage.lines[row.number]
        code = crop(self._coloured(row.passage)[row.number], row.start, row.width)
        gutter = self._gutter(line) if row.start == 0 else (gap(self._width - self._room),)
        drawn = fit((*gutter, *code), self._width)
        return on_background(_TINTS[line.sign], drawn) if line.sign in _TINTS else drawn

    def _gutter(self, line: DiffLine) -> Line:
        style = _SIGN_STYLES.get(line.sign, MUTED)
        numbers = (line.old, line.new) if self._has_both_numbers else (line.new or line.old,)
        columns = "".join(str(number or "").rjust(self._digits) for number in numbers) if self._digits else ""
        return (Span(columns, style), Span(f" {printable(line.sign)} ", bold(style)))

    def _heading(self, file: FileChange) -> Line:
        counts = (*line_counts(file.added, file.removed), gap())
        name = Span(name_within(file, self._width - width_of(counts) - 5), STRONG)
        return on_background("surface", spread((gap(), status_letter(file), gap(), name), counts, self._width))


def _shown(line: DiffLine) -> DiffLine:
    text = printable(line.text[:_LONGEST_LINE].removesuffix("\r").expandtabs(4))
    if len(line.text) > _LONGEST_LINE:
        text += "…"
    return line if text == line.text else line._replace(text=text)


def _coloured(passage: _Passage) -> list[Line]:
    """Each version is read by itself, because a removed line and its successor together are no valid code."""
    old = iter(highlighted([line.text for line in passage.lines if line.sign != "+"], passage.path))
    new = iter(highlighted([line.text for line in passage.lines if line.sign != "-"], passage.path))
    lines = []
    for line in passage.lines:
        before = next(old) if line.sign != "+" else BLANK
        lines.append(next(new) if line.sign != "-" else before)
    return lines
