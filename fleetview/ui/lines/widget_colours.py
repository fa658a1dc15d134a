"""The theme's colours for Textual's own widgets.

A style sheet names a meaning, such as `$fleet-accent`. Textual accepts only real colours, so each meaning has a code
that looks like one. `ThemeFilter` turns the codes back into meanings and hands the line to the `Painter`. So widgets
follow the theme, the terminal's depth, NO_COLOR and ASCII exactly as the panels do.
"""

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.color import Color as TextualColor
from textual.filter import LineFilter

from fleetview.core.model.screen import Colour, Line
from fleetview.ui.lines.colours import Painter
from fleetview.ui.lines.segments import from_segments, rich_style
from fleetview.ui.themes import MEANINGS, TINTS

_CODES: dict[Colour, str] = {meaning: f"#0102{number:02x}" for number, meaning in enumerate((*MEANINGS, *TINTS))}
_MEANINGS = {code: meaning for meaning, code in _CODES.items()}
CSS_VARIABLES = {f"fleet-{meaning}": code for meaning, code in _CODES.items()}


def widget_segments(line: Line) -> list[Segment]:
    """A line for a widget to draw, with its meanings as codes."""
    segments = []
    for text, style in line:
        coded = style._replace(foreground=_CODES.get(style.foreground), background=_CODES.get(style.background))
        segments.append(Segment(text, rich_style(coded)))
    return segments


def widget_text(line: Line) -> Text:
    """A line as a label for a widget. Textual would read a plain string as markup."""
    label = Text(no_wrap=True, end="")
    for segment in widget_segments(line):
        label.append(segment.text, segment.style)
    return label


class ThemeFilter(LineFilter):
    """Paints what a widget has drawn. A colour that is no meaning's code becomes the theme's default."""

    def __init__(self, painter: Painter) -> None:
        super().__init__()
        self._painter = painter

    def apply(self, segments: list[Segment], background: TextualColor) -> list[Segment]:
        painted = [self._paint(segment) for segment in segments if segment.text]
        # A control character in a text field had no width, and takes a cell once it is made visible.
        return Segment.adjust_line_length(painted, Segment.get_line_length(segments))

    def _paint(self, segment: Segment) -> Segment:
        (span,) = self._painter.paint(from_segments([segment], _meaning))
        style = rich_style(span.ink)
        if segment.style and segment.style.meta:
            # A widget finds out from this what the mouse is on.
            style += Style.from_meta(segment.style.meta)
        return Segment(span.text, style)


def _meaning(colour: Color) -> Colour:
    return _MEANINGS.get(colour.triplet.hex) if colour.triplet else None
