"""A frame is the whole screen as plain data: tiles of lines that cover it without overlapping."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from textual.geometry import Region

from fleetview.core.model.screen import Line


class Tile(Struct, frozen=True):
    """One rectangle of a frame, and what the mouse does there."""

    region: Region
    lines: Sequence[Line]  # Each is as wide as the region.
    click: Callable[[int, int], None] | None = None  # It is given the column and the row within the region.
    scroll: Callable[[int], None] | None = None


def flatten(tiles: Sequence[Tile]) -> list[Line]:
    """The frame as one line for each row of the screen."""
    height = max((tile.region.bottom for tile in tiles), default=0)
    rows: list[Line] = [()] * height
    for tile in sorted(tiles, key=lambda tile: tile.region.x):
        for y, line in enumerate(tile.lines, tile.region.y):
            rows[y] += line
    return rows
