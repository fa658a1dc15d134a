"""A pane's screen as plain data: coloured for drawing, or as rows for the rules."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

Colour = int | str | None
"""An index into the 256-colour palette, "#rrggbb", or None for the terminal's default."""


class CellStyle(NamedTuple):
    """How a character is drawn."""

    foreground: Colour = None
    background: Colour = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: bool = False
    reverse: bool = False
    strike: bool = False


class Span(NamedTuple):
    """Characters that stand side by side in one style."""

    text: str  # printable characters only
    ink: CellStyle


Line = tuple[Span, ...]


class StyledScreen(Struct, frozen=True):
    """What a pane looks like. A line that has not changed since the last capture is the same object."""

    width: int
    lines: tuple[Line, ...]
    cursor: tuple[int, int] | None = None  # column and row, when it is shown


class Screen(Struct, frozen=True):
    """What the rules read. Colour is costly, so it is fetched by row and only when a rule asks."""

    rows: tuple[str, ...]
    title: str = ""
    coloured: Callable[[int], Line] | None = None  # None for a screen that was saved without colour
