"""Measuring, cutting and joining lines, in terminal cells. Foreign text enters through `say` and `wrap` alone."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.text import Text

from fleetview.core.model.screen import CellStyle, Line, Span
from fleetview.core.text.format import one_line, printable
from fleetview.ui.draw.inks import PLAIN, WARNING, loud

LONGEST_LINE = 500
LONGEST_TEXT = 20_000
_WRAPPER = Console(width=80, color_system=None)


def say(text: str, ink: CellStyle = PLAIN) -> Span:
    return Span(one_line(text[: LONGEST_LINE * 4], LONGEST_LINE), ink)


def gap(width: int = 1) -> Span:
    return Span(" " * width, PLAIN)


def text_of(line: Line) -> str:
    return "".join(span.text for span in line)


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def crop(line: Line, start: int, width: int) -> Line:
    """The cells from `start` on. Half of a wide character becomes a space."""
    kept, left, end = [], 0, start + width
    for text, ink in line:
        right = left + cell_len(text)
        if right > start and left < end:
            if right > end:
                text = Segment(text).split_cells(end - left)[0].text
            if left < start:
                text = Segment(text).split_cells(start - left)[1].text
            kept.append(Span(text, ink))
        left = right
    return tuple(kept)


def shorten(line: Line, width: int) -> Line:
    if width_of(line) <= width:
        return line
    kept = crop(line, 0, width - 1) if width > 1 else ()
    return (*kept, Span("…", kept[-1].ink if kept else PLAIN)) if width > 0 else ()


@lru_cache(maxsize=512)
def fit(line: Line, width: int) -> Line:
    """Exactly `width` cells."""
    line = shorten(line, width)
    missing = width - width_of(line)
    return (*line, gap(missing)) if missing > 0 else line


def spread(left: Line, right: Line, width: int) -> Line:
    """One line against each edge. The right one goes when both do not fit."""
    room = width - width_of(left) - width_of(right)
    return (*left, gap(room), *right) if room > 0 else fit(left, width)


def centre(line: Line, width: int) -> Line:
    return (gap(max(0, (width - width_of(line)) // 2)), *line)


def join(parts: Iterable[Line], separator: Span) -> Line:
    return tuple(span for part in parts if width_of(part) for span in (separator, *part))[1:]


def indent(lines: Iterable[Line], *margin: Span) -> list[Line]:
    return [(*margin, *line) for line in lines]


@lru_cache(maxsize=256)
def on(background: str, line: Line) -> Line:
    """Lay a background under whatever has none of its own."""
    return tuple(
        span if span.ink.reverse or span.ink.background is not None else _with_background(span, background)
        for span in line
    )


def _with_background(span: Span, background: str) -> Span:
    return Span(span.text, span.ink._replace(background=background))


def bounded(text: str) -> str:
    """Safe to show, and short enough to lay out between two keys."""
    rest = f"\n\n… and {len(text) - LONGEST_TEXT:,} more characters" if len(text) > LONGEST_TEXT else ""
    return printable(text[:LONGEST_TEXT].replace("\r\n", "\n").expandtabs(4)) + rest


@lru_cache(maxsize=256)
def _rows(text: str, width: int) -> tuple[str, ...]:
    return tuple(row.plain.rstrip() for row in Text(text).wrap(_WRAPPER, width))


def wrap(text: str, width: int, ink: CellStyle = PLAIN) -> list[Line]:
    return [(Span(row, ink),) for row in _rows(bounded(text), max(2, width))]


def repaint(line: Line, start: int, width: int, ink: CellStyle) -> Line:
    middle = Span(text_of(crop(line, start, width)), ink)
    return (*crop(line, 0, start), middle, *crop(line, start + width, width_of(line)))


def highlight(line: Line, words: str) -> Line:
    text = text_of(line)
    for match in re.finditer(re.escape(words), text, re.IGNORECASE) if words else ():
        line = repaint(line, cell_len(text[: match.start()]), cell_len(match[0]), loud(WARNING))
    return line
