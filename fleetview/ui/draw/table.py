"""A dense table that gives up its least useful columns when it is narrow."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.ui.draw.inks import HEADING
from fleetview.ui.draw.lines import fit, gap, width_of


class Column(NamedTuple):
    title: str
    width: int
    expendable: int = 0  # the highest goes first; 0 never goes
    right: bool = False


def choose(columns: Sequence[Column], width: int) -> tuple[Column, ...]:
    """The columns that fit. The last of them takes what room is left."""
    kept = [column for column in columns if column.width]
    while _span(kept) > width and any(column.expendable for column in kept):
        kept.remove(max(kept, key=lambda column: column.expendable))
    last = kept[-1]
    return (*kept[:-1], last if last.right else last._replace(width=max(1, last.width + width - _span(kept))))


def _span(columns: Sequence[Column]) -> int:
    return sum(column.width + 2 for column in columns) - 2


def row(columns: Sequence[Column], cells: Mapping[str, Line]) -> Line:
    return tuple(span for column in columns for span in (gap(2), *_cell(column, cells[column.title])))[1:]


def header(columns: Sequence[Column]) -> Line:
    return row(columns, {column.title: (Span(column.title, HEADING),) for column in columns})


def _cell(column: Column, line: Line) -> Line:
    return fit((gap(max(0, column.width - width_of(line))), *line) if column.right else line, column.width)


def keep_in_view(top: int, cursor: int, height: int, total: int) -> int:
    """The first row to show, moved as little as possible."""
    return max(0, min(max(top, cursor - height + 1), cursor, total - height))
