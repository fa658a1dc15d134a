"""A dialog's rows without their borders, and what they say."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.parsed_screen import NEXT_ROW, ROW_AT_EDGE
from fleetview.core.screen.canvas import Canvas
from fleetview.core.screen.structure import Block

_SIDES = " │┃║"
_SCROLL_BARS = "█▄▀"
_LINES = "─━═╌▔╭╮╰╯┌┐└┘"
_PADDING = 4  # the most columns that a CLI leaves free at the end of a full row
_NARROWEST = 24


class DialogRow(NamedTuple):
    """One row of a dialog. That of a line or a border has no text."""

    number: int  # on the screen, from 0
    column: int  # where its text begins
    text: str
    room: int  # the columns that are free after its text, as far as the screen shows its width

    def wraps_into(self, below: "DialogRow") -> bool:
        """Whether the first word below would not have fitted here."""
        first_word = below.text.partition(" ")[0]
        return bool(self.text and first_word) and len(first_word) + 1 > self.room - _PADDING


def dialog_rows(dialog: Block, canvas: Canvas) -> list[DialogRow]:
    width = max(_NARROWEST, *map(len, canvas.text.split("\n")))
    first_number = canvas.row_at(dialog.offset)
    drawn = " " * canvas.column_at(dialog.offset) + dialog.text
    return [_row(first_number + index, row, width) for index, row in enumerate(drawn.split("\n"))]


def _row(number: int, drawn: str, width: int) -> DialogRow:
    column = len(drawn) - len(drawn.lstrip(_SIDES))
    text = drawn[column:].rstrip(_SIDES + _SCROLL_BARS)
    if not text.strip(_SIDES + _LINES):
        return DialogRow(number, column, "", 0)
    end = column + len(text)
    border = drawn.find("│", end)
    return DialogRow(number, column, text, (width if border < 0 else border) - end)


def words_of(rows: Sequence[DialogRow]) -> str:
    """As `ParsedScreen.dialog_text` has them."""
    pieces = []
    above: DialogRow | None = None
    for row in rows:
        if not row.text:
            continue
        if above:
            is_full = above.room <= 1 or (above.number + 1 == row.number and above.wraps_into(row))
            pieces.append(ROW_AT_EDGE if is_full else NEXT_ROW)
        pieces.append(" ".join(row.text.split()))
        above = row
    return "".join(pieces)
