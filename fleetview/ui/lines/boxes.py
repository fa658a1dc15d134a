"""Borders. Focus and typing differ in shape as well as in colour."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.ui.lines.styles import ACCENT, BORDER, MUTED, WARNING, bold
from fleetview.ui.lines.text import BLANK, centre, fit, fit_height, gap, shorten, width_of, wrap


class Border(NamedTuple):
    """The characters and the style of one kind of box."""

    top_corners: str
    bottom_corners: str
    horizontal: str
    vertical: str
    style: CellStyle


UNFOCUSED = Border("╭╮", "╰╯", "─", "│", BORDER)
FOCUSED = Border("┏┓", "┗┛", "━", "┃", ACCENT)
TYPING = Border("╔╗", "╚╝", "═", "║", bold(WARNING))


def box(body: Sequence[Line], width: int, height: int, border: Border, title: Line = (), note: Line = ()) -> list[Line]:
    """`title` sits at the left of the top edge, and `note` at the right of the bottom one."""
    side = Span(border.vertical, border.style)
    rows = [(side, *fit(line, width - 2), side) for line in fit_height(body, height - 2)]
    top = _edge(title, width, border, border.top_corners, label_at_left=True)
    bottom = _edge(note, width, border, border.bottom_corners, label_at_left=False)
    return [top, *rows, bottom]


def _edge(label: Line, width: int, border: Border, corners: str, label_at_left: bool) -> Line:
    if label:
        label = (gap(), *shorten(label, width - 6), gap())
    long_rule = border.horizontal * (width - 3 - width_of(label))
    before = border.horizontal if label_at_left else long_rule
    after = long_rule if label_at_left else border.horizontal
    return (Span(corners[0] + before, border.style), *label, Span(after + corners[1], border.style))


def placeholder(text: str, width: int, height: int) -> list[Line]:
    """Why a panel is empty, in its middle."""
    lines = [centre(line, width) for line in wrap(text, width - 4, MUTED)]
    margin = [BLANK] * ((height - len(lines)) // 2)
    return margin + lines
