"""Borders. Focus and typing differ in shape as well as in colour."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.ui.draw.inks import ACCENT, BORDER, MUTED, WARNING, bold
from fleetview.ui.draw.lines import centre, fit, gap, shorten, width_of, wrap


class Border(NamedTuple):
    corners: str
    across: str
    down: str
    ink: CellStyle


RESTING = Border("╭╮╰╯", "─", "│", BORDER)
FOCUSED = Border("┏┓┗┛", "━", "┃", ACCENT)
TYPING = Border("╔╗╚╝", "═", "║", bold(WARNING))


def box(body: Sequence[Line], width: int, height: int, border: Border, title: Line = (), note: Line = ()) -> list[Line]:
    """`title` sits in the top edge and `note` at the right of the bottom one."""
    side = Span(border.down, border.ink)
    rows = [*body[: height - 2], *[()] * (height - 2 - len(body))]
    return [
        _edge(title, width, border, border.corners[:2], at_left=True),
        *((side, *fit(row, width - 2), side) for row in rows),
        _edge(note, width, border, border.corners[2:], at_left=False),
    ]


def _edge(label: Line, width: int, border: Border, corners: str, at_left: bool) -> Line:
    label = (gap(), *shorten(label, width - 6), gap()) if label else ()
    long = border.across * (width - 3 - width_of(label))
    before, after = (border.across, long) if at_left else (long, border.across)
    return (Span(corners[0] + before, border.ink), *label, Span(after + corners[1], border.ink))


def placard(text: str, width: int, height: int) -> list[Line]:
    """Why a panel is empty, in its middle."""
    lines = [centre(line, width) for line in wrap(text, width - 4, MUTED)]
    return [*[()] * ((height - len(lines)) // 2), *lines]
