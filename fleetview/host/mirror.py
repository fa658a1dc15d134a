"""Turns the rows of `capture-pane -e` into coloured lines, and as few as it can: pyte is slow, even to import."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from fleetview.core.model.screen import Line, StyledScreen
from fleetview.host.escapes import Pen, plain

if TYPE_CHECKING:
    from fleetview.host.emulator import RowEmulator

__all__ = ["Mirror", "coloured_rows", "plain"]


class Mirror:
    """One pane's picture. Only rows that the last picture did not have are fed to the emulator."""

    def __init__(self) -> None:
        self._emulator = _new_emulator()
        self._drawn: dict[tuple[Pen, str], tuple[Line, Pen]] = {}
        self._picture = StyledScreen(0, ())

    def draw(self, rows: Sequence[str], width: int, cursor: tuple[int, int] | None = None) -> StyledScreen:
        """Rows are known by their text and the pen that they start with, so scrolling redraws none of them."""
        known = self._drawn if width == self._picture.width else {}
        self._drawn = {}
        lines, pen = [], Pen()
        for row in rows:
            key = (pen, row)
            drawn = self._drawn.get(key) or known.get(key) or self._emulator.draw_row(row, pen, width)
            line, pen = self._drawn[key] = drawn
            lines.append(line)
        picture = StyledScreen(width, tuple(lines), cursor)
        if picture != self._picture:
            self._picture = picture
        return self._picture


def coloured_rows(rows: Sequence[str], width: int) -> Callable[[int], Line]:
    """Gives any row on demand. One that the capture does not have is empty: the pane may have shrunk meanwhile."""
    pens = [Pen()]
    emulator = cache(_new_emulator)

    @cache
    def line(number: int) -> Line:
        if not 0 <= number < len(rows):
            return ()
        while len(pens) <= number:
            pens.append(emulator().pen_after(rows[len(pens) - 1], pens[-1]))
        return emulator().draw_row(rows[number], pens[number], width)[0]

    return line


def _new_emulator() -> "RowEmulator":
    from fleetview.host.emulator import RowEmulator

    return RowEmulator()
