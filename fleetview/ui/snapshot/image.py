"""Painted lines as SVG, and that SVG as PNG."""

import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import resvg_py
from rich.cells import cell_len, split_graphemes

from fleetview.core.model.screen import Line, Span
from fleetview.ui.lines.text import text_of, width_of
from fleetview.ui.snapshot.glyphs import BASELINE, CELL_HEIGHT, CELL_WIDTH, FONT_SIZE, outline
from fleetview.ui.themes import Theme

MARGIN = 12
MOST_PIXELS = 16_000_000
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class _Glyph(NamedTuple):
    cluster: str
    cells: int
    bold: bool
    italic: bool


# Each glyph is defined once in the image, and used by its number.
_GlyphNumbers = dict[_Glyph, int]


def to_svg(lines: Sequence[Line], theme: Theme, selectable: bool = True) -> str:
    width, height = _size(lines)
    background = theme.colours["background"]
    glyphs: _GlyphNumbers = {}
    rows = []
    for y, line in enumerate(lines):
        content = _row(line, background, glyphs)
        if selectable:
            content += _invisible_text(line)
        rows.append(f'<g transform="translate({MARGIN} {MARGIN + y * CELL_HEIGHT})">{content}</g>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' font-family="monospace" font-size="{FONT_SIZE}" role="img"><title>fleetview</title><defs>'
    )
    definitions = [f'<path id="g{number}" d="{outline(*glyph)}"/>' for glyph, number in glyphs.items()]
    backdrop = f'</defs><rect width="{width}" height="{height}" rx="10" fill="{background}"/>'
    return "\n".join([opening, *definitions, backdrop, *rows, "</svg>\n"])


def to_png(lines: Sequence[Line], theme: Theme) -> bytes:
    width, height = _size(lines)
    zoom = 2 if 4 * width * height <= MOST_PIXELS else 1
    return bytes(resvg_py.svg_to_bytes(to_svg(lines, theme, selectable=False), skip_system_fonts=True, zoom=zoom))


def _size(lines: Sequence[Line]) -> tuple[int, int]:
    width = width_of(lines[0]) * CELL_WIDTH + 2 * MARGIN
    height = len(lines) * CELL_HEIGHT + 2 * MARGIN
    return width, height


def _row(line: Line, page_colour: str, glyphs: _GlyphNumbers) -> str:
    """All the backgrounds come first, so that none covers the edge of the letter before it."""
    backgrounds = []
    letters = []
    x = 0
    for span in line:
        style = span.ink
        width = cell_len(span.text) * CELL_WIDTH
        foreground = style.background if style.reverse else style.foreground
        background = style.foreground if style.reverse else style.background
        if background != page_colour:
            backgrounds.append(
                f'<rect x="{x}" width="{width}" height="{CELL_HEIGHT}" fill="{background}"'
                ' shape-rendering="crispEdges"/>'
            )
        shapes = _glyph_uses(span, x, glyphs)
        if style.underline:
            shapes.append(_rule(x, BASELINE + 2, width))
        if style.strike:
            shapes.append(_rule(x, BASELINE - 5, width))
        if shapes:
            letters.append(f'<g fill="{foreground}">{"".join(shapes)}</g>')
        x += width
    return "".join(backgrounds + letters)


def _rule(x: int, y: int, width: int) -> str:
    return f'<path d="M{x} {y}h{width}v1H{x}z"/>'


def _glyph_uses(span: Span, x: int, glyphs: _GlyphNumbers) -> list[str]:
    uses = []
    graphemes, _ = split_graphemes(span.text)
    for start, end, cells in graphemes:
        cluster = span.text[start:end]
        if cells and not cluster.isspace():
            number = glyphs.setdefault(_Glyph(cluster, cells, span.ink.bold, span.ink.italic), len(glyphs))
            uses.append(f'<use href="#g{number}" x="{x}"/>')
        x += cells * CELL_WIDTH
    return uses


def _invisible_text(line: Line) -> str:
    """The row again as text, for searching, copying and screen readers."""
    text = escape(_NOT_XML.sub(" ", text_of(line)), quote=False)
    length = width_of(line) * CELL_WIDTH
    return f'<text y="{BASELINE}" textLength="{length}" fill-opacity="0" xml:space="preserve">{text}</text>'
