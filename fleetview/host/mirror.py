"""Turns the rows of `capture-pane -e` into coloured lines, and as few as it can: pyte is slow, even to import."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from fleetview.core.model.screen import Line, StyledScreen
from fleetview.host.escapes import SgrState, plain

if TYPE_CHECKING:
    from fleetview.host.emulator import RowEmulator

__all__ = ["Mirror", "coloured_rows", "plain"]


class Mirror:
    """One pane's coloured screen. Only rows that the last capture did not have are fed to the emulator."""

    def __init__(self) -> None:
        self._emulator = _new_emulator()
        self._drawn: dict[tuple[SgrState, str], tuple[Line, SgrState]] = {}
        self._screen = StyledScreen(0, ())

    def draw(self, rows: Sequence[str], width: int, cursor: tuple[int, int] | None = None) -> StyledScreen:
        """Rows are known by their text and the SGR state that they start with, so scrolling redraws none of them."""
        known = self._drawn if width == self._screen.width else {}
        self._drawn = {}
        lines = []
        sgr = SgrState()
        for row in rows:
            key = (sgr, row)
            drawn = self._drawn.get(key) or known.get(key) or self._emulator.draw_row(row, sgr, width)
            self._drawn[key] = drawn
            line, sgr = drawn
            lines.append(line)
        screen = StyledScreen(width, tuple(lines), cursor)
        if screen != self._screen:
            self._screen = screen
        return self._screen


def coloured_rows(rows: Sequence[str], width: int) -> Callable[[int], Line]:
    """Gives any row on demand. One that the capture does not have is empty: the pane may have shrunk meanwhile."""
    states = [SgrState()]  # at the start of each row, as far as they have been needed
    emulator = cache(_new_emulator)

    @cache
    def line(number: int) -> Line:
        if not 0 <= number < len(rows):
            return ()
        while len(states) <= number:
            states.append(emulator().state_after(rows[len(states) - 1], states[-1]))
        return emulator().draw_row(rows[number], states[number], width)[0]

    return line


def _new_emulator() -> "RowEmulator":
    from fleetview.host.emulator import RowEmulator

    return RowEmulator()
