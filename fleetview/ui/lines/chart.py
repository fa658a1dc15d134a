"""Bars, upright and lying."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.ui.lines.styles import BORDER, MUTED, PLAIN
from fleetview.ui.lines.text import gap

_EIGHTHS = " ▁▂▃▄▅▆▇█"


class Bar(NamedTuple):
    """One upright bar."""

    label: str
    value: float
    style: CellStyle


def lying_bar(share: float, length: int, style: CellStyle) -> Line:
    """Whatever is more than nothing shows."""
    filled = max(1, round(share * length)) if share > 0 else 0
    return (Span("━" * filled, style), Span("─" * (length - filled), BORDER))


def bar_chart(bars: Sequence[Bar], say_value: Callable[[float], str], width: int, height: int) -> list[Line]:
    """`height` rows, and one of labels. If not all fit, the first are left out.

    Where there is room, each bar has its value above it. Otherwise only the tallest has.
    """
    bars = bars[-width:]
    slot = width // len(bars)
    thickness = max(1, slot - max(1, slot // 3))
    margin = (width - slot * len(bars) + slot - thickness) // 2
    most = max(bar.value for bar in bars)
    # The top row is kept for the tallest bar's value.
    eighths = [max(1, round(bar.value / most * (height - 1) * 8)) if bar.value > 0 else 0 for bar in bars]
    grid = [[gap()] * width for _ in range(height + 1)]

    def write(row: int, number: int, text: str, style: CellStyle) -> None:
        """Centred on a bar."""
        start = max(0, min(margin + number * slot + (thickness - len(text)) // 2, width - len(text)))
        grid[row][start : start + len(text)] = [Span(char, style) for char in text]

    for number, bar in enumerate(bars):
        write(height - 1, number, _EIGHTHS[1] * thickness, BORDER)
        for level in range(0, eighths[number], 8):
            write(height - 1 - level // 8, number, _EIGHTHS[min(8, eighths[number] - level)] * thickness, bar.style)

    values = {number: say_value(bar.value) for number, bar in enumerate(bars) if bar.value > 0}
    if any(len(text) >= slot for text in values.values()):
        tallest = [bar.value for bar in bars].index(most)
        values = {tallest: values[tallest]}
    for number, text in values.items():
        write(height - 2 - (eighths[number] - 1) // 8, number, text, PLAIN)

    longest_label = max(len(bar.label) for bar in bars)
    every = 1 if longest_label < slot else (longest_label * 2 + slot - 1) // slot
    for number in range(len(bars) - 1, -1, -every):
        write(height, number, bars[number].label, MUTED)
    return [_joined(cells) for cells in grid]


def _joined(cells: Sequence[Span]) -> Line:
    runs = groupby(cells, key=lambda cell: cell.ink)
    return tuple(Span("".join(cell.text for cell in run), style) for style, run in runs)
