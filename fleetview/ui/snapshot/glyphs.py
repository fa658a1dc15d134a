"""Characters as outlines from the bundled fonts, each fitted to its cells, so that a viewer needs no font at all."""

import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from fontTools.pens.boundsPen import BoundsPen  # type: ignore[import-untyped]
from fontTools.pens.svgPathPen import SVGPathPen  # type: ignore[import-untyped]
from fontTools.pens.transformPen import TransformPen  # type: ignore[import-untyped]
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

CELL_WIDTH = 9
CELL_HEIGHT = 20
FONT_SIZE = 15
BASELINE = 15
_MAIN_FAMILY = "JetBrainsMono"
_FALLBACKS = (f"{_MAIN_FAMILY}-Regular", "DejaVuSansMono", "Symbola", "WenQuanYiMicroHei")
# The column and the row of the dot that each bit of a braille character stands for.
_BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
Transform = tuple[float, float, float, float, float, float]


class _Font:
    def __init__(self, name: str) -> None:
        font = TTFont(Path(__file__).parent / "fonts" / f"{name}.woff")
        self.fits_cells = name.startswith(_MAIN_FAMILY)
        self.scale: float = FONT_SIZE / font["head"].unitsPerEm
        self._glyph_names: dict[int, str] = font.getBestCmap()
        self._glyphs = font.getGlyphSet()

    def has(self, char: str) -> bool:
        return ord(char) in self._glyph_names

    def bounds(self, char: str) -> tuple[float, float, float, float]:
        pen = BoundsPen(self._glyphs)
        self._draw(char, pen)
        return pen.bounds or (0, 0, 1, 1)

    def path(self, char: str, transform: Transform) -> str:
        pen = SVGPathPen(self._glyphs, ntos=lambda number: f"{round(number, 2):g}")
        self._draw(char, TransformPen(pen, transform))
        return str(pen.getCommands())

    def _draw(self, char: str, pen: Any) -> None:
        self._glyphs[self._glyph_names[ord(char)]].draw(pen)


_load_font = cache(_Font)


def outline(cluster: str, cells: int, bold: bool, italic: bool) -> str:
    """Path data for one character with its accents. One that no font has is a hollow box of the right width."""
    char = unicodedata.normalize("NFC", cluster)[0]
    if char == "⎿":
        # Claude Code hangs every result on it, and the fonts draw it tiny.
        return "M4 1h1.2v12.8H9V15H4z"
    if "\u2800" <= char <= "\u28ff":
        return _braille(ord(char) & 0xFF)
    is_rule = "\u2500" <= char <= "\u259f"
    for name in _FALLBACKS if is_rule else _fonts_for(bold, italic):
        font = _load_font(name)
        if font.has(char):
            return font.path(char, _tiled(font) if is_rule else _fitted(font, char, cells))
    inside = cells * CELL_WIDTH - 4
    return f"M1 4h{inside + 2}v12H1zM2 5v10h{inside}V5z"


def _fonts_for(bold: bool, italic: bool) -> tuple[str, ...]:
    if bold:
        return (f"{_MAIN_FAMILY}-Bold", *_FALLBACKS)
    if italic:
        return (f"{_MAIN_FAMILY}-Italic", *_FALLBACKS)
    return _FALLBACKS


def _tiled(font: _Font) -> Transform:
    """Rules and blocks are stretched as the full block is, so that they meet their neighbours."""
    left, bottom, right, top = font.bounds("█")
    x_scale = CELL_WIDTH / (right - left)
    y_scale = CELL_HEIGHT / (top - bottom)
    return (x_scale, 0, 0, -y_scale, -left * x_scale, top * y_scale)


def _fitted(font: _Font, char: str, cells: int) -> Transform:
    if font.fits_cells:
        return (font.scale, 0, 0, -font.scale, (cells - 1) * CELL_WIDTH / 2, BASELINE)
    left, _, right, _ = font.bounds(char)
    scale = min(font.scale, cells * CELL_WIDTH / max(1, right - left))
    # A shrunken symbol is lifted, so that its middle stays where it was.
    lift = (1 - scale / font.scale) * FONT_SIZE / 3
    return (scale, 0, 0, -scale, (cells * CELL_WIDTH - (left + right) * scale) / 2, BASELINE - lift)


def _braille(bits: int) -> str:
    dots = [dot for bit, dot in enumerate(_BRAILLE_DOTS) if bits & (1 << bit)]
    return "".join(f"M{1.5 + column * 4} {3 + row * 4}h2v2h-2z" for column, row in dots)
