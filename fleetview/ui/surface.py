"""The widget that shows one layer. It tells Textual of the cells that changed, and of no others."""

from collections.abc import Sequence
from functools import lru_cache

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from fleetview.core.model.screen import CellStyle, Colour, Line
from fleetview.ui.draw.lines import width_of
from fleetview.ui.frame import Layer
from fleetview.ui.palette import Palette


class Surface(Widget):
    DEFAULT_CSS = "Surface { position: absolute; }"
    ALLOW_SELECT = False

    def __init__(self, palette: Palette) -> None:
        super().__init__()
        self._palette = palette
        self.display = False
        self._place = Region()
        self._lines: Sequence[Line] = ()
        self._strips: dict[int, Strip] = {}

    def show(self, layer: Layer | None) -> None:
        place, before = layer.region if layer else Region(), self._lines
        self._lines = layer.lines if layer else ()
        if place != self._place:
            self._move_to(place)
            return
        for y, (old, new) in enumerate(zip(before, self._lines, strict=True)):
            if old != new:
                self._strips.pop(y, None)
                self.refresh(Region(0, y, place.width - _common_end(old, new), 1))

    def _move_to(self, place: Region) -> None:
        self._place, self._strips = place, {}
        self.display = bool(place)
        self.styles.offset, self.styles.width, self.styles.height = place.offset, place.width, place.height
        self.refresh(layout=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        # The lines are final: they need none of the borders, padding and filters that Widget would look for.
        return [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            line = self._palette.paint(self._lines[y]) if y < len(self._lines) else ()
            self._strips[y] = Strip([Segment(span.text, _style(span.ink)) for span in line])
        return self._strips[y]


def _common_end(old: Line, new: Line) -> int:
    """Textual always writes from a widget's left edge, so only the unchanged end of a row can be saved."""
    same = 0
    while same < min(len(old), len(new)) and old[-1 - same] == new[-1 - same]:
        same += 1
    return width_of(new[len(new) - same :])


@lru_cache(maxsize=2048)
def _style(ink: CellStyle) -> Style:
    flags = {name: getattr(ink, name) or None for name in ("bold", "dim", "italic", "underline", "reverse", "strike")}
    return Style(color=_colour(ink.foreground), bgcolor=_colour(ink.background), **flags)


def _colour(colour: Colour) -> Color | None:
    return None if colour is None else Color.from_ansi(colour) if isinstance(colour, int) else Color.parse(colour)
