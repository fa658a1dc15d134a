"""The last step of drawing: meanings become colours, as far as the terminal has any, and glyphs become ASCII."""

import math
import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache

from rich.cells import cell_len
from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet

from fleetview.core.model.screen import CellStyle, Colour, Line, Span
from fleetview.core.text.format import printable
from fleetview.ui.themes import TERMINAL, Theme

LEAST_CONTRAST = 3.0
_SIXTEEN = {"accent": 5, "working": 6, "good": 2, "warning": 3, "bad": 1}
_SUBSTITUTES = {
    "+": "╭╮╰╯┌┐└┘├┤┬┴┼┏┓┗┛✓",
    "-": "─╌—–¬",
    "=": "━",
    "|": "│┃▎",
    "#": "╔╗╚╝═║■█",
    ">": "▸▶▷❯›→↳⏵",
    "<": "←",
    "^": "▲↑",
    "v": "↓▾",
    "!": "◆≠⚠",
    "x": "✗†×",
    "0": "∅",
    "o": "○□",
    ".": "·…",
    ":": "⋮",
    "L": "⎿",
    "'": "‘’",
    '"': "“”",
    " ": "\xa0",
}
_ASCII = {glyph: plain for plain, glyphs in _SUBSTITUTES.items() for glyph in glyphs}

# Lines and blocks keep their colours, which make a picture. Any other character must be readable on the theme.
_DRAWING = re.compile(r"[\s\u2500-\u259f]*")


class Depth(Enum):
    FULL = auto()
    INDEXED = auto()  # 256 colours, which is what ssh leaves most programs with
    SIXTEEN = auto()  # the terminal's own colours, since the nearest of sixteen to a theme's are mostly grey
    NONE = auto()


class Palette:
    def __init__(self, theme: Theme, depth: Depth = Depth.FULL, ascii_only: bool = False) -> None:
        self.theme, self._depth, self._ascii_only = theme, depth, ascii_only
        self._ink = lru_cache(maxsize=2048)(self._reduced if depth in (Depth.SIXTEEN, Depth.NONE) else self._themed)

    def paint(self, line: Line) -> Line:
        """The line in real colours, in as few spans as possible, since each costs an escape sequence."""
        spans: list[Span] = []
        for text, meaning in filter(lambda span: span.text, line):
            # Foreign text was made printable before it was measured. This keeps a lapse there from the terminal.
            text = printable(to_ascii(text) if self._ascii_only else text)
            ink = self._ink(meaning, not _DRAWING.fullmatch(text))
            if spans and (ink == spans[-1].ink or (text.isspace() and _same_blank(ink, spans[-1].ink))):
                spans[-1] = Span(spans[-1].text + text, spans[-1].ink)
            else:
                spans.append(Span(text, ink))
        return tuple(spans)

    def _themed(self, ink: CellStyle, has_words: bool) -> CellStyle:
        foreground, background = self._rgb(ink.foreground, "text"), self._rgb(ink.background, "background")
        if ink.dim:
            foreground = blend_rgb(foreground, background, 0.4)
        if has_words and ink.foreground != "border":
            foreground = _readable(foreground, background)
        front, back = (
            _nearest(each) if self._depth is Depth.INDEXED else each.hex for each in (foreground, background)
        )
        return ink._replace(foreground=front, background=back, dim=False)

    def _rgb(self, colour: Colour, default: str) -> ColorTriplet:
        if isinstance(colour, int):
            colour = TERMINAL[colour] if colour < len(TERMINAL) else f"color({colour})"
        return rgb(self.theme.colours.get(colour or default) or colour or default)

    def _reduced(self, ink: CellStyle, has_words: bool) -> CellStyle:
        return ink._replace(
            foreground=self._basic(ink.foreground),
            background=self._basic(ink.background),
            dim=ink.dim or ink.foreground in ("muted", "border"),
            underline=ink.underline or ink.background == "selection",
        )

    def _basic(self, colour: Colour) -> Colour:
        if self._depth is Depth.NONE:
            return None
        return _SIXTEEN.get(colour) if isinstance(colour, str) and colour in self.theme.colours else colour


def _same_blank(one: CellStyle, other: CellStyle) -> bool:
    marked = any(ink.reverse or ink.strike or ink.underline for ink in (one, other))
    return one.background == other.background and not marked


def rgb(colour: str) -> ColorTriplet:
    return Color.parse(colour).get_truecolor()


@lru_cache(maxsize=1024)
def _nearest(colour: ColorTriplet) -> int:
    """Among the greys too: rounding each channel to the colour cube, as Rich does, turns a dark slate into navy."""
    return min(range(16, 256), key=lambda number: math.dist(colour, rgb(f"color({number})")))


def contrast(one: ColorTriplet, other: ColorTriplet) -> float:
    """WCAG's ratio, from 1 to 21."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _luminance(colour: ColorTriplet) -> float:
    linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in colour.normalized]
    return float(0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2])


def _readable(foreground: ColorTriplet, background: ColorTriplet) -> ColorTriplet:
    """An agent that draws white words for a dark terminal must still be legible in a light theme."""
    extreme = max(rgb("#000000"), rgb("#ffffff"), key=lambda colour: contrast(colour, background))
    shades = (blend_rgb(foreground, extreme, step / 10) for step in range(11))
    return next(shade for shade in shades if contrast(shade, background) >= LEAST_CONTRAST)


def to_ascii(text: str) -> str:
    """Symbols and rules become ASCII of the same width. Letters of any script are someone's words, and stay."""
    if text.isascii():
        return text
    plain = "".join(_ASCII.get(char) or _stand_in(char) for char in text)
    return plain + " " * (cell_len(text) - cell_len(plain))


def _stand_in(char: str) -> str:
    if char in "\ufe0f\u200d":
        return ""
    return "*" if not char.isascii() and unicodedata.category(char)[0] in "SP" else char
