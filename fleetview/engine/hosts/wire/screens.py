"""From one picture of a pane to the next, by line."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from fleetview.core.model.screen import Colour, Line, Span, StyledScreen
from fleetview.core.text.format import printable

_TRUE_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_PALETTE = range(256)


class ScreenChange(Struct, frozen=True, omit_defaults=True):
    """The lines that have changed, by their rows."""

    width: Annotated[int, Meta(ge=0, le=10_000)]  # tmux's own limit
    height: Annotated[int, Meta(ge=0, le=200_000)]
    cursor: tuple[int, int] | None = None
    lines: tuple[tuple[int, Line], ...] = ()


def screen_change(old: StyledScreen | None, new: StyledScreen) -> ScreenChange:
    before = old.lines if old else ()
    changed = [(row, line) for row, line in enumerate(new.lines) if line != _line_at(before, row)]
    return ScreenChange(new.width, len(new.lines), new.cursor, tuple(changed))


def screen_after(old: StyledScreen | None, change: ScreenChange) -> StyledScreen:
    before = old.lines if old else ()
    changed = {row: tuple(map(_drawable, line)) for row, line in change.lines}
    lines = tuple(changed.get(row, _line_at(before, row)) for row in range(change.height))
    screen = StyledScreen(change.width, lines, change.cursor)
    return old if old and old == screen else screen


def _line_at(lines: tuple[Line, ...], row: int) -> Line:
    return lines[row] if row < len(lines) else ()


def _drawable(span: Span) -> Span:
    """The panels trust a span, so one from a host is held to what the emulator here would give."""
    text = printable(span.text).replace("\n", " ").replace("\t", " ")
    ink = span.ink._replace(foreground=_colour(span.ink.foreground), background=_colour(span.ink.background))
    return Span(text, ink)


def _colour(colour: Colour) -> Colour:
    if isinstance(colour, str):
        return colour if _TRUE_COLOUR.fullmatch(colour) else None
    return colour if colour in _PALETTE else None
