"""Colours by family, since every theme and colour depth has a red of its own."""

from collections.abc import Iterator
from colorsys import rgb_to_hsv
from enum import StrEnum

from fleetview.core.model.screen import CellStyle, Colour, Line

_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)
_LEAST_SATURATION = 0.2
_PINKEST_HUE = 320


class Tint(StrEnum):
    RED = "red"
    WARM = "warm"  # red, orange or yellow


_YELLOWEST_HUE = {Tint.RED: 18, Tint.WARM: 65}


def is_tinted(line: Line, column: int, tint: Tint) -> bool:
    """Whether the character at `column`, or a marker to its left, has this tint."""
    return any(_has_tint(ink.foreground, tint) for ink in _visible_inks(line, column))


def is_plain(line: Line) -> bool:
    return all(span.ink.foreground is None and span.ink.background is None for span in line)


def ends_faint(line: Line) -> bool:
    """The end, because the cursor is drawn over a placeholder's first letter."""
    worded = [span for span in line if span.text.strip(" \xa0│┃")]
    return bool(worded) and worded[-1].ink.dim


def _visible_inks(line: Line, last_column: int) -> Iterator[CellStyle]:
    remaining = last_column + 1
    for span in line:
        if remaining > 0 and span.text[:remaining].strip():
            yield span.ink
        remaining -= len(span.text)


def _has_tint(colour: Colour, tint: Tint) -> bool:
    hue, saturation, _ = rgb_to_hsv(*_channels(colour))
    return saturation >= _LEAST_SATURATION and not _YELLOWEST_HUE[tint] < hue * 360 < _PINKEST_HUE


def _channels(colour: Colour) -> tuple[int, ...]:
    if isinstance(colour, str):
        return tuple(bytes.fromhex(colour[1:]))
    if colour is None or colour >= 232:
        return 0, 0, 0
    if colour < 16:
        return tuple(255 * (colour >> bit & 1) for bit in range(3))
    return tuple(_CUBE_LEVELS[(colour - 16) // place % 6] for place in (36, 6, 1))
