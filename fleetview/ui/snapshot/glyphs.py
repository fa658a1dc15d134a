"""Characters as outlines from the bundled fonts, each fitted to its cells, so that a viewer needs no font at all."""

import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

from fontTools.pens.boundsPen import BoundsPen  # type: ignore[import-untyped]
from fontTools.pens.svgPathPen import SVGPathPen  # type: ignore[import-untyped]
from fontTools.pens.transformPen import TransformPen  # type: ignore[import-untyped]
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

CELL_WIDTH, CELL_HEIGHT = 9, 20
FONT_SIZE, BASELINE = 15, 15
_FALLBACKS = ("JetBrainsMono-Regular", "DejaVuSansMono", "Symbola", "WenQuanYiMicroHei")
Transform = tuple[float, float, float, float, float, float]


class _Font:
    def __init__(self, name: str) -> None:
        font = TTFont(Path(__file__).parent / "fonts" / f"{name}.woff")
        self.names: dict[int, str] = font.getBestCmap()
        self.scale: float = FONT_SIZE / font["head"].unitsPerEm
        self._glyphs = font.getGlyphSet()

    def draw(self, char: str, pen: Any) -> Any:
        self._glyphs[self.names[ord(char)]].draw(pen)
        return pen

    def bounds(self, char: str) -> tuple[float, float, float, float]:
        return self.draw(char, BoundsPen(self._glyphs)).bounds or (0, 0, 1, 1)

    def path(self, char: str, transform: Transform) -> str:
        pen = SVGPathPen(self._glyphs, ntos=lambda number: f"{round(number, 2):g}")
        self.draw(char, TransformPen(pen, transform))
        return str(pen.getCommands())


_font = cache(_Font)


def outline(cluster: str, cells: int, bold: bool, italic: bool) -> str:
    """Path data for one character with its accents. One that no font has is a hollow box of the right width."""
    char = unicodedata.normalize("NFC", cluster)[0]
    if char == "⎿":  # Claude Code hangs every result on it, and the fonts draw it tiny
        return "M4 1h1.2v12.8H9V15H4z"
    if "\u2800" <= char <= "\u28ff":
        return _braille(ord(char) & 0xFF)
    is_rule = "\u2500" <= char <= "\u259f"
    face = () if is_rule else ("JetBrainsMono-Bold",) if bold else ("JetBrainsMono-Italic",) if italic else ()
    for name in (*face, *_FALLBACKS):
        if ord(char) in (font := _font(name)).names:
            return font.path(char, _tiled(font) if is_rule else _fitted(font, char, cells, name.startswith("Jet")))
    inside = cells * CELL_WIDTH - 4
    return f"M1 4h{inside + 2}v12H1zM2 5v10h{inside}V5z"


def _tiled(font: _Font) -> Transform:
    """Rules and blocks are stretched as the full block is, so that they meet their neighbours."""
    left, bottom, right, top = font.bounds("█")
    across, down = CELL_WIDTH / (right - left), CELL_HEIGHT / (top - bottom)
    return (across, 0, 0, -down, -left * across, top * down)


def _fitted(font: _Font, char: str, cells: int, is_monospaced: bool) -> Transform:
    if is_monospaced:
        return (font.scale, 0, 0, -font.scale, (cells - 1) * CELL_WIDTH / 2, BASELINE)
    left, _, right, _ = font.bounds(char)
    scale = min(font.scale, cells * CELL_WIDTH / max(1, right - left))
    lift = (1 - scale / font.scale) * FONT_SIZE / 3  # a shrunken symbol keeps its middle
    return (scale, 0, 0, -scale, (cells * CELL_WIDTH - (left + right) * scale) / 2, BASELINE - lift)


def _braille(dots: int) -> str:
    places = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
    return "".join(f"M{1.5 + x * 4} {3 + y * 4}h2v2h-2z" for bit, (x, y) in enumerate(places) if dots >> bit & 1)
