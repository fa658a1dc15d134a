"""Painted lines as SVG, and that SVG as PNG."""

import re
from collections.abc import Iterator, Sequence
from html import escape

import resvg_py
from rich.cells import cell_len, split_graphemes

from fleetview.core.model.screen import Line, Span
from fleetview.ui.draw.lines import text_of, width_of
from fleetview.ui.snapshot.glyphs import BASELINE, CELL_HEIGHT, CELL_WIDTH, FONT_SIZE, outline
from fleetview.ui.themes import Theme

MARGIN = 12
MOST_PIXELS = 16_000_000
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
Glyphs = dict[tuple[str, int, bool, bool], int]  # the arguments of `outline`, and the glyph's number


def to_svg(lines: Sequence[Line], theme: Theme, selectable: bool = True) -> str:
    width, height = _size(lines)
    background = theme.colours["background"]
    glyphs: Glyphs = {}
    rows = [
        f'<g transform="translate({MARGIN} {MARGIN + y * CELL_HEIGHT})">{"".join(_row(line, background, glyphs))}'
        f"{_words(line) if selectable else ''}</g>"
        for y, line in enumerate(lines)
    ]
    return "\n".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            f' font-family="monospace" font-size="{FONT_SIZE}" role="img"><title>fleetview</title><defs>',
            *(f'<path id="g{number}" d="{outline(*glyph)}"/>' for glyph, number in glyphs.items()),
            f'</defs><rect width="{width}" height="{height}" rx="10" fill="{background}"/>',
            *rows,
            "</svg>\n",
        )
    )


def to_png(lines: Sequence[Line], theme: Theme) -> bytes:
    width, height = _size(lines)
    zoom = 2 if 4 * width * height <= MOST_PIXELS else 1
    return bytes(resvg_py.svg_to_bytes(to_svg(lines, theme, selectable=False), skip_system_fonts=True, zoom=zoom))


def _size(lines: Sequence[Line]) -> tuple[int, int]:
    return width_of(lines[0]) * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN


def _row(line: Line, background: str, glyphs: Glyphs) -> Iterator[str]:
    x, letters = 0, []
    for span in line:
        ink, width = span.ink, cell_len(span.text) * CELL_WIDTH
        front, back = (ink.background, ink.foreground) if ink.reverse else (ink.foreground, ink.background)
        if back != background:
            yield f'<rect x="{x}" width="{width}" height="{CELL_HEIGHT}" fill="{back}" shape-rendering="crispEdges"/>'
        rules = [y for y, drawn in ((BASELINE + 2, ink.underline), (BASELINE - 5, ink.strike)) if drawn]
        marks = "".join((*_uses(span, x, glyphs), *(f'<path d="M{x} {y}h{width}v1H{x}z"/>' for y in rules)))
        letters += [f'<g fill="{front}">{marks}</g>'] if marks else []
        x += width
    yield from letters


def _uses(span: Span, x: int, glyphs: Glyphs) -> Iterator[str]:
    for start, end, cells in split_graphemes(span.text)[0]:
        if cells and not span.text[start:end].isspace():
            number = glyphs.setdefault((span.text[start:end], cells, span.ink.bold, span.ink.italic), len(glyphs))
            yield f'<use href="#g{number}" x="{x}"/>'
        x += cells * CELL_WIDTH


def _words(line: Line) -> str:
    """The row again as invisible text, for searching, copying and screen readers."""
    text = escape(_NOT_XML.sub(" ", text_of(line)), quote=False)
    length = width_of(line) * CELL_WIDTH
    return f'<text y="{BASELINE}" textLength="{length}" fill-opacity="0" xml:space="preserve">{text}</text>'
