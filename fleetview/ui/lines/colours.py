"""The last step of drawing: meanings become colours, as far as the terminal has any."""

import math
import re
from enum import Enum, auto
from functools import lru_cache

from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet

from fleetview.core.model.screen import CellStyle, Colour, Line, Span
from fleetview.core.text.format import printable
from fleetview.ui.lines.ascii import to_ascii
from fleetview.ui.themes import TERMINAL_COLOURS, TINTS, Theme

LEAST_CONTRAST = 3.0
_DIMMING = 0.4
_TINT = 0.14
_TINT_OF_256 = 0.25  # A fainter one would round to a grey.
_NUMBER_AMONG_SIXTEEN = {"accent": 5, "working": 6, "good": 2, "warning": 3, "bad": 1}

# Lines and blocks keep their colours, which make a picture. Any other character must be readable on the theme.
_DRAWING = re.compile(r"[\s\u2500-\u259f]*")


class Depth(Enum):
    """How many colours a terminal shows."""

    FULL = auto()
    INDEXED = auto()  # 256 colours, which is what ssh leaves most programs with.
    SIXTEEN = auto()  # The terminal's own are used, since the nearest of sixteen to a theme's are mostly grey.
    NONE = auto()


class Painter:
    """Gives lines the colours of one theme, for one terminal."""

    def __init__(self, theme: Theme, depth: Depth = Depth.FULL, ascii_only: bool = False) -> None:
        self.theme = theme
        self._depth = depth
        self._ascii_only = ascii_only
        resolve = self._without_theme if depth in (Depth.SIXTEEN, Depth.NONE) else self._with_theme
        self._resolve = lru_cache(maxsize=2048)(resolve)

    def paint(self, line: Line) -> Line:
        """The line in real colours, in as few spans as possible, since each costs an escape sequence."""
        spans: list[Span] = []
        for text, meaning in line:
            if not text:
                continue
            if self._ascii_only:
                text = to_ascii(text)
            # Foreign text was made printable before it was measured. This keeps a lapse there from the terminal.
            text = printable(text)
            style = self._resolve(meaning, not _DRAWING.fullmatch(text))
            if spans and _can_extend(spans[-1].ink, text, style):
                spans[-1] = Span(spans[-1].text + text, spans[-1].ink)
            else:
                spans.append(Span(text, style))
        return tuple(spans)

    def _with_theme(self, style: CellStyle, has_words: bool) -> CellStyle:
        foreground = self._rgb(style.foreground, default="text")
        background = self._rgb(style.background, default="background")
        if style.dim:
            foreground = blend_rgb(foreground, background, _DIMMING)
        if has_words and style.foreground != "border":
            foreground = _readable(foreground, background)
        return style._replace(foreground=self._shown(foreground), background=self._shown(background), dim=False)

    def _rgb(self, colour: Colour, default: str) -> ColorTriplet:
        if isinstance(colour, int):
            colour = TERMINAL_COLOURS[colour] if colour < len(TERMINAL_COLOURS) else f"color({colour})"
        name = colour or default
        if name in TINTS:
            return self._tint(self._rgb(TINTS[name], default))
        return rgb(self.theme.colours.get(name, name))

    def _tint(self, hue: ColorTriplet) -> ColorTriplet:
        strength = _TINT_OF_256 if self._depth is Depth.INDEXED else _TINT
        return blend_rgb(self._rgb(None, "background"), hue, strength)

    def _shown(self, colour: ColorTriplet) -> Colour:
        return _nearest_of_256(colour) if self._depth is Depth.INDEXED else colour.hex

    def _without_theme(self, style: CellStyle, has_words: bool) -> CellStyle:
        return style._replace(
            foreground=self._basic(style.foreground),
            background=self._basic(style.background),
            dim=style.dim or style.foreground in ("muted", "border"),
            underline=style.underline or style.background == "selection",
        )

    def _basic(self, colour: Colour) -> Colour:
        if self._depth is Depth.NONE or colour in TINTS:
            return None
        if isinstance(colour, str) and colour in self.theme.colours:
            return _NUMBER_AMONG_SIXTEEN.get(colour)
        return colour


def _can_extend(previous: CellStyle, text: str, style: CellStyle) -> bool:
    """Whether the text would look the same in the previous span's style."""
    if style == previous:
        return True
    if not text.isspace() or style.background != previous.background:
        return False
    return not (_marks_spaces(style) or _marks_spaces(previous))


def _marks_spaces(style: CellStyle) -> bool:
    return style.reverse or style.strike or style.underline


def rgb(colour: str) -> ColorTriplet:
    return Color.parse(colour).get_truecolor()


@lru_cache(maxsize=1024)
def _nearest_of_256(colour: ColorTriplet) -> int:
    """Among the greys too: rounding each channel to the colour cube, as Rich does, turns a dark slate into navy."""
    return min(range(16, 256), key=lambda number: math.dist(colour, rgb(f"color({number})")))


def contrast(first: ColorTriplet, second: ColorTriplet) -> float:
    """WCAG's ratio, from 1 to 21."""
    darker, lighter = sorted((_luminance(first), _luminance(second)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: ColorTriplet) -> float:
    red, green, blue = map(_linear, colour.normalized)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _linear(channel: float) -> float:
    if channel <= 0.04045:
        return channel / 12.92
    return math.pow((channel + 0.055) / 1.055, 2.4)


def _readable(foreground: ColorTriplet, background: ColorTriplet) -> ColorTriplet:
    """An agent that draws white words for a dark terminal must still be legible in a light theme."""
    extreme = max(rgb("#000000"), rgb("#ffffff"), key=lambda colour: contrast(colour, background))
    for step in range(10):
        shade = blend_rgb(foreground, extreme, step / 10)
        if contrast(shade, background) >= LEAST_CONTRAST:
            return shade
    return extreme
