"""A dense table that gives up its least useful columns when it is narrow."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.ui.lines.styles import HEADING
from fleetview.ui.lines.text import fit, gap, width_of

_SPACING = 2


class Column(NamedTuple):
    """One column. A width of 0 leaves it out."""

    title: str
    width: int
    expendable: int = 0  # The highest is dropped first, and 0 is never dropped.
    align_right: bool = False


def columns_that_fit(columns: Sequence[Column], width: int) -> tuple[Column, ...]:
    """The last of them takes what room is left."""
    kept = columns_kept(columns, width)
    last = kept[-1]
    if not last.align_right:
        spare = width - _total_width(kept)
        kept[-1] = last._replace(width=max(1, last.width + spare))
    return tuple(kept)


def columns_kept(columns: Sequence[Column], width: int) -> list[Column]:
    kept = [column for column in columns if column.width]
    while _total_width(kept) > width and any(column.expendable for column in kept):
        kept.remove(max(kept, key=lambda column: column.expendable))
    return kept


def with_growing(columns: Sequence[Column], title: str, width: int, most: int) -> tuple[Column, ...]:
    """The column with that title takes what room is left, up to a width of `most`."""
    spare = max(0, width - _total_width(columns))
    return tuple(
        column._replace(width=min(most, column.width + spare)) if column.title == title else column
        for column in columns
    )


def _total_width(columns: Sequence[Column]) -> int:
    return sum(column.width + _SPACING for column in columns) - _SPACING


def row(columns: Sequence[Column], cells: Mapping[str, Line]) -> Line:
    """`cells` is keyed by the columns' titles."""
    spans: list[Span] = []
    for column in columns:
        if spans:
            spans.append(gap(_SPACING))
        cell = cells[column.title]
        if column.align_right:
            cell = (gap(max(0, column.width - width_of(cell))), *cell)
        spans.extend(fit(cell, column.width))
    return tuple(spans)


def header(columns: Sequence[Column]) -> Line:
    return row(columns, {column.title: (Span(column.title, HEADING),) for column in columns})
