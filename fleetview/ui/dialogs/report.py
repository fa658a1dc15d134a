"""What the dialogs that only tell have in common."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.ui.dialogs.dialog import Dialog
from fleetview.ui.lines.styles import BAD, HEADING, MUTED
from fleetview.ui.lines.text import BLANK, gap, indent, wrap

Draw = Callable[[int], Sequence[Line]]  # It is given the width.


class ReportDialog(Dialog[None]):
    """It opens at once, and is filled in when its job has ended."""

    WIDTH = 124

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._draw: Draw = lambda width: wrap("Looking…", width, MUTED)

    def body_lines(self, width: int) -> Sequence[Line]:
        return self._draw(width)

    def show(self, draw: Draw) -> None:
        self._draw = lru_cache(maxsize=1)(draw)
        self.lay_out()

    def show_failure(self, why: str) -> None:
        self.show(lambda width: wrap(why, width, BAD))


def section(title: str, lines: Sequence[Line]) -> list[Line]:
    """A section with no lines has no title either."""
    return [BLANK, (Span(title, HEADING),), *lines] if lines else []


def remark_lines(sign: str, remarks: Sequence[str], width: int, style: CellStyle) -> list[Line]:
    """Each remark once, after the sign."""
    lines: list[Line] = []
    for remark in dict.fromkeys(remarks):
        first, *others = wrap(remark, width - 2, style)
        lines += [(Span(f"{sign} ", style), *first), *indent(others, gap(2))]
    return lines
