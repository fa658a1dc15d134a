"""Measuring, cutting and joining lines, in terminal cells.

Text from a pane, a transcript or a user becomes a span only through `safe_span` or `wrap`.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.text import Text

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.text.format import one_line, printable
from fleetview.ui.lines.styles import PLAIN, STALE, WARNING, inverse

LONGEST_LINE = 500
LONGEST_TEXT = 20_000
BLANK: Line = ()
_WRAPPER = Console(width=80, color_system=None)


def safe_span(text: str, style: CellStyle = PLAIN) -> Span:
    """The beginning of any text, on one line, with its control characters made visible."""
    return Span(one_line(text[: LONGEST_LINE * 4], LONGEST_LINE), style)


def gap(width: int = 1) -> Span:
    return Span(" " * width, PLAIN)


def text_of(line: Line) -> str:
    return "".join(span.text for span in line)


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def crop(line: Line, start: int, width: int) -> Line:
    """The cells from `start` on. Half of a wide character becomes a space."""
    kept = []
    end = start + width
    left = 0
    for text, style in line:
        right = left + cell_len(text)
        if right > start and left < end:
            if right > end:
                text = Segment(text).split_cells(end - left)[0].text
            if left < start:
                text = Segment(text).split_cells(start - left)[1].text
            kept.append(Span(text, style))
        left = right
    return tuple(kept)


def shorten(line: Line, width: int) -> Line:
    """At most `width` cells, with an ellipsis where the line was cut."""
    if width_of(line) <= width:
        return line
    if width <= 0:
        return BLANK
    kept = crop(line, 0, width - 1)
    style = kept[-1].ink if kept else PLAIN
    return (*kept, Span("…", style))


@lru_cache(maxsize=512)
def fit(line: Line, width: int) -> Line:
    """Exactly `width` cells."""
    line = shorten(line, width)
    missing = width - width_of(line)
    return (*line, gap(missing)) if missing > 0 else line


def fit_height(lines: Iterable[Line], height: int) -> list[Line]:
    """Exactly `height` lines."""
    kept = list(lines)[:height]
    return kept + [BLANK] * (height - len(kept))


def spread(left: Line, right: Line, width: int) -> Line:
    """One line against each edge. The right one is left out when both do not fit."""
    room = width - width_of(left) - width_of(right)
    return (*left, gap(room), *right) if room > 0 else fit(left, width)


def centre(line: Line, width: int) -> Line:
    margin = max(0, (width - width_of(line)) // 2)
    return (gap(margin), *line)


def join(parts: Iterable[Line], separator: Span) -> Line:
    """The parts that are not empty, with the separator between them."""
    spans: list[Span] = []
    for part in parts:
        if not width_of(part):
            continue
        if spans:
            spans.append(separator)
        spans.extend(part)
    return tuple(spans)


def join_spans(spans: Iterable[Span], separator: Span) -> Line:
    return join(((span,) for span in spans), separator)


def indent(lines: Iterable[Line], *margin: Span) -> list[Line]:
    return [(*margin, *line) for line in lines]


@lru_cache(maxsize=256)
def on_background(background: str, line: Line) -> Line:
    """Lay a background under every span that has none of its own."""
    spans = []
    for text, style in line:
        if style.background is None and not style.reverse:
            style = style._replace(background=background)
        spans.append(Span(text, style))
    return tuple(spans)


def dimmed(line: Line) -> Line:
    """Without its colours, for what may no longer be true."""
    return tuple(Span(span.text, STALE) for span in line)


def bounded(text: str) -> str:
    """Safe to show, and short enough to lay out between two keys."""
    shown = printable(text[:LONGEST_TEXT].replace("\r\n", "\n").expandtabs(4))
    if len(text) > LONGEST_TEXT:
        shown += f"\n\n… and {len(text) - LONGEST_TEXT:,} more characters"
    return shown


def wrap(text: str, width: int, style: CellStyle = PLAIN) -> list[Line]:
    """Any text, as one or more lines."""
    return [(Span(row, style),) for row in _wrapped_rows(bounded(text), max(2, width))]


@lru_cache(maxsize=256)
def _wrapped_rows(text: str, width: int) -> tuple[str, ...]:
    return tuple(row.plain.rstrip() for row in Text(text).wrap(_WRAPPER, width))


def restyle(line: Line, start: int, width: int, style: CellStyle) -> Line:
    """Give `width` cells from `start` on another style."""
    before = crop(line, 0, start)
    middle = Span(text_of(crop(line, start, width)), style)
    after = crop(line, start + width, width_of(line))
    return (*before, middle, *after)


def highlight(line: Line, words: str) -> Line:
    if not words:
        return line
    text = text_of(line)
    for match in re.finditer(re.escape(words), text, re.IGNORECASE):
        line = restyle(line, cell_len(text[: match.start()]), cell_len(match[0]), inverse(WARNING))
    return line
