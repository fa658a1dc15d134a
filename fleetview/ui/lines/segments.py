"""Between the console's lines and Rich's segments, which are what Textual draws."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from rich.color import Color
from rich.segment import Segment
from rich.style import Style

from fleetview.core.model.screen import CellStyle, Colour, Line, Span


def to_segments(line: Line) -> list[Segment]:
    """The line must be in real colours, not in meanings."""
    return [Segment(text, rich_style(style)) for text, style in line]


@lru_cache(maxsize=2048)
def rich_style(style: CellStyle) -> Style:
    return Style(
        color=_rich_colour(style.foreground),
        bgcolor=_rich_colour(style.background),
        bold=style.bold or None,
        dim=style.dim or None,
        italic=style.italic or None,
        underline=style.underline or None,
        reverse=style.reverse or None,
        strike=style.strike or None,
    )


def _rich_colour(colour: Colour) -> Color | None:
    if colour is None:
        return None
    return Color.from_ansi(colour) if isinstance(colour, int) else Color.parse(colour)


def from_segments(segments: Iterable[Segment], read_colour: Callable[[Color], Colour]) -> Line:
    return tuple(Span(segment.text, cell_style(segment.style, read_colour)) for segment in segments)


def cell_style(style: Style | None, read_colour: Callable[[Color], Colour]) -> CellStyle:
    if style is None:
        return CellStyle()
    return CellStyle(
        foreground=read_colour(style.color) if style.color else None,
        background=read_colour(style.bgcolor) if style.bgcolor else None,
        bold=bool(style.bold),
        dim=bool(style.dim),
        italic=bool(style.italic),
        underline=bool(style.underline),
        reverse=bool(style.reverse),
        strike=bool(style.strike),
    )
