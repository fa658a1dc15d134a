"""A screen's rows as one text for shapes to match, without what is drawn over or beside the conversation."""

import re
from collections.abc import Sequence
from unicodedata import combining, east_asian_width

from msgspec import Struct

from fleetview.core.screen.patterns import Shape
from fleetview.core.screen.rules import Layout

# Bounds on the work for one screen, whatever a pane holds and however a shape is written.
_MOST_ROWS = 300
_MOST_ROWS_WITH_BLANKS = 2000
_MOST_COLUMNS = 1000
_FIRST_WIDE_CHARACTER = "\u2e80"


class Canvas(Struct, frozen=True):
    """Every row has a line break before it and no spaces after it, and the last one is not blank."""

    text: str
    first_row: int = 0
    first_column: int = 0

    def row_at(self, offset: int) -> int:
        return self.first_row + max(self.text.count("\n", 0, offset) - 1, 0)

    def column_at(self, offset: int) -> int:
        return offset - self.text.rfind("\n", 0, offset) - 1


def prepare_canvas(rows: Sequence[str], layout: Layout) -> Canvas:
    end = len(rows)
    while end and _is_padding(rows[end - 1]):
        end -= 1
    start = first_of_last_rows(rows[:end], _MOST_ROWS)
    text = _join(rows[start:end]).replace("\xa0", " ")
    if layout.specks:
        text = _without_specks(text, layout.specks)
    first_column = _column_after(text, layout.left_sidebar)
    if first_column:
        text = _join([row[len(_crop(row, first_column)) :] for row in text.split("\n")[1:]])
    if layout.sidebar:
        text = _without_sidebar(text, layout.sidebar)
    if layout.overlay:
        text = layout.overlay.sub(_without_overlay, text)
    if layout.filler:
        # A filler directly after a word stands where a space would.
        text = re.sub(rf"[{re.escape(layout.filler)}](?<=\w.)", " ", text)
    return Canvas(text, start, first_column)


def first_of_last_rows(rows: Sequence[str], count: int) -> int:
    """Where the last `count` rows with text begin. A tall pane has many blank ones between a dialog and its footer."""
    if len(rows) <= count:
        return 0
    lowest = max(len(rows) - _MOST_ROWS_WITH_BLANKS, 0)
    with_text = [number for number in range(lowest, len(rows)) if rows[number].strip()]
    return with_text[-count] if len(with_text) > count else lowest


def _is_padding(row: str) -> bool:
    """A blank row, or the one that tmux adds below a program that has ended."""
    return not row.strip() or row.startswith("Pane is dead")


def _join(rows: Sequence[str]) -> str:
    return "\n" + "\n".join([row[:_MOST_COLUMNS].rstrip() for row in rows])


def _without_specks(text: str, specks: str) -> str:
    if not any(speck in text for speck in specks):
        return text
    blanked = text.translate(dict.fromkeys(map(ord, specks), " "))
    return _join(blanked.rstrip().split("\n")[1:])


def _without_overlay(found: re.Match[str]) -> str:
    return "\n" + found.string[found.start() + 1 : found.start("overlay")].rstrip()


def _without_sidebar(text: str, sidebar: Shape) -> str:
    column = _column_after(text, sidebar)
    if not column:
        return text
    return _join([_crop(row, column) for row in text.split("\n")[1:]])


def _column_after(text: str, shape: Shape | None) -> int:
    found = shape.search(text) if shape else None
    return len(found[0].rpartition("\n")[2]) if found else 0


def _crop(row: str, cells: int) -> str:
    """The row's first cells. Only a row with wide characters needs counting one by one."""
    if max(row, default="") < _FIRST_WIDE_CHARACTER:
        return row[:cells]
    for index, character in enumerate(row):
        cells -= _width_of(character)
        if cells < 0:
            return row[:index]
    return row


def _width_of(character: str) -> int:
    if combining(character):
        return 0
    return 2 if east_asian_width(character) in ("W", "F") else 1
