"""A frame in Textual: a widget for each tile, and the screen that holds them."""

from collections.abc import Sequence
from itertools import zip_longest

from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from fleetview.core.model.screen import Line
from fleetview.ui.lines.colours import Painter
from fleetview.ui.lines.frame import Tile
from fleetview.ui.lines.segments import to_segments
from fleetview.ui.lines.text import width_of

USUAL_TILES = 8


class Surface(Widget):
    """It tells Textual of the cells that changed and of no others, which keeps the output small."""

    DEFAULT_CSS = "Surface { position: absolute; }"
    ALLOW_SELECT = False

    def __init__(self, painter: Painter) -> None:
        super().__init__()
        self.display = False
        self._painter = painter
        self._tile_region = Region()
        self._lines: Sequence[Line] = ()
        self._strips: dict[int, Strip] = {}

    def show(self, tile: Tile | None) -> None:
        """None hides the widget."""
        region = tile.region if tile else Region()
        previous = self._lines
        self._lines = tile.lines if tile else ()
        if region != self._tile_region:
            self._move_to(region)
            return
        for y, (old, new) in enumerate(zip(previous, self._lines, strict=True)):
            if old != new:
                self._strips.pop(y, None)
                # Textual always writes from a widget's left edge, so only the unchanged end of a row can be saved.
                self.refresh(Region(0, y, region.width - _width_of_common_end(old, new), 1))

    def _move_to(self, region: Region) -> None:
        self._tile_region = region
        self._strips = {}
        self.display = bool(region)
        self.styles.offset = region.offset
        self.styles.width = region.width
        self.styles.height = region.height
        self.refresh(layout=True)

    def render_lines(self, crop: Region) -> list[Strip]:
        # The lines are final: they need none of the borders, padding and filters that Widget would look for.
        return [self.render_line(y).crop_extend(crop.x, crop.right, None) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            line = self._lines[y] if y < len(self._lines) else ()
            self._strips[y] = Strip(to_segments(self._painter.paint(line)))
        return self._strips[y]


class FrameScreen(Screen[None]):
    """Shows a frame, and keeps its surfaces from one frame to the next."""

    DEFAULT_CSS = "FrameScreen { overflow: hidden; }"

    def __init__(self, painter: Painter) -> None:
        super().__init__()
        self._painter = painter
        self._surfaces = [Surface(painter) for _ in range(USUAL_TILES)]

    def compose(self) -> ComposeResult:
        yield from self._surfaces

    def show_frame(self, tiles: Sequence[Tile]) -> None:
        while len(self._surfaces) < len(tiles):
            surface = Surface(self._painter)
            self._surfaces.append(surface)
            self.mount(surface)
        for surface, tile in zip_longest(self._surfaces, tiles):
            surface.show(tile)


def _width_of_common_end(old: Line, new: Line) -> int:
    shared = 0
    while shared < min(len(old), len(new)) and old[-1 - shared] == new[-1 - shared]:
        shared += 1
    return width_of(new[len(new) - shared :])
