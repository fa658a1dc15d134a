"""Colours by family, since every theme and colour depth has a red of its own."""

from collections.abc import Iterator
from colorsys import rgb_to_hsv
from enum import StrEnum

from fleetview.core.model.screen import CellStyle, Colour, Line

_FIRST_CUBE_INDEX = 16
_FIRST_GREY_INDEX = 232
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)
_LEAST_SATURATION = 0.2
_PINKEST_HUE = 320


class Tint(StrEnum):
    """A family of colours in which a CLI draws its errors."""

    RED = "red"
    WARM = "warm"  # red, orange or yellow


_YELLOWEST_HUE = {Tint.RED: 18, Tint.WARM: 65}


def is_tinted(line: Line, column: int, tint: Tint) -> bool:
    """Whether the character at `column`, or a marker to its left, has this tint."""
    return any(_has_tint(style.foreground, tint) for style in _visible_styles(line, column))


def is_plain(line: Line) -> bool:
    return all(span.ink.foreground is None and span.ink.background is None for span in line)


def ends_faint(line: Line) -> bool:
    return _last_style(line).dim


def ends_coloured(line: Line) -> bool:
    return _last_style(line).foreground is not None


def _last_style(line: Line) -> CellStyle:
    """The last, because the cursor is drawn over a placeholder's first letter."""
    worded = [span for span in line if span.text.strip(" \xa0│┃")]
    return worded[-1].ink if worded else CellStyle()


def _visible_styles(line: Line, last_column: int) -> Iterator[CellStyle]:
    remaining = last_column + 1
    for span in line:
        if remaining > 0 and span.text[:remaining].strip():
            yield span.ink
        remaining -= len(span.text)


def _has_tint(colour: Colour, tint: Tint) -> bool:
    hue, saturation, _ = rgb_to_hsv(*_channels(colour))
    degrees = hue * 360
    is_near_red = degrees <= _YELLOWEST_HUE[tint] or degrees >= _PINKEST_HUE
    return is_near_red and saturation >= _LEAST_SATURATION


def _channels(colour: Colour) -> tuple[int, ...]:
    """Red, green and blue. Greys and the default count as black, since only hue and saturation matter."""
    if isinstance(colour, str):
        return tuple(bytes.fromhex(colour[1:]))
    if colour is None or colour >= _FIRST_GREY_INDEX:
        return 0, 0, 0
    if colour < _FIRST_CUBE_INDEX:
        # The three low bits of a basic colour stand for red, green and blue.
        return tuple(255 * (colour >> bit & 1) for bit in range(3))
    return tuple(_CUBE_LEVELS[(colour - _FIRST_CUBE_INDEX) // place % 6] for place in (36, 6, 1))
