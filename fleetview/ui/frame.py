"""A frame is a stack of layers: plain data that the terminal shows and a snapshot saves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual.geometry import Region

from fleetview.core.model.screen import Line
from fleetview.ui.draw.lines import crop, gap


@dataclass(frozen=True, slots=True)
class Layer:
    region: Region
    lines: Sequence[Line]  # each as wide as the region
    click: Callable[[int, int], None] | None = None  # given the column and row within the region
    scroll: Callable[[int], None] | None = None


def flatten(layers: Sequence[Layer], width: int, height: int) -> list[Line]:
    rows: list[Line] = [(gap(width),)] * height
    for layer in layers:
        left, right = layer.region.column_span
        for y, line in enumerate(layer.lines, layer.region.y):
            rows[y] = (*crop(rows[y], 0, left), *line, *crop(rows[y], right, width))
    return rows
