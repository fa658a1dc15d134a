"""A pyte screen of one row, corrected where pyte and tmux disagree.

Stock pyte drops the rest of a run after a joiner or a variation selector, has no faint, loses the palette's indexes,
and keeps an object for every cell. So this one keeps pyte's parser and cursor, and stores runs of text under a pen.
"""

from itertools import groupby

import pyte
from wcwidth import wcwidth

from fleetview.core.model.screen import Line, Span
from fleetview.host.escapes import LINE_DRAWING, Pen, apply_rendition, pen_changes, simplify

_JOINER = "\u200d"
_TAB_WIDTH = 8


class RowEmulator(pyte.Screen):
    def __init__(self) -> None:
        super().__init__(columns=1, lines=1)
        self._pen = Pen()
        self._runs: list[Span] = []
        self._stream = pyte.Stream(self)
        self._stream.use_utf8 = False  # or else pyte ignores the shifts, which tmux uses even in UTF-8

    def draw_row(self, row: str, pen: Pen, width: int) -> tuple[Line, Pen]:
        """The row's line, and the pen that the next row starts with."""
        self._pen, self._runs, self.columns, self.cursor.x = pen, [], width, 0
        self._stream.feed(simplify(row))
        merged = groupby(self._runs, key=lambda run: run.ink)
        return tuple(Span("".join(run.text for run in runs), ink) for ink, runs in merged), self._pen

    def pen_after(self, row: str, pen: Pen) -> Pen:
        self._pen = pen
        self._stream.feed(pen_changes(row))
        return self._pen

    def draw(self, data: str) -> None:
        start = self.cursor.x
        text = self._advance(data.translate(LINE_DRAWING) if self._pen.shifted else data)
        if self._pen.hidden:
            text = " " * (min(self.cursor.x, self.columns) - start)
        if text:
            self._runs.append(Span(text, self._pen.ink))

    def tab(self) -> None:
        self.draw(" " * (_TAB_WIDTH - self.cursor.x % _TAB_WIDTH))

    def shift_out(self) -> None:
        self._pen = self._pen._replace(shifted=True)

    def shift_in(self) -> None:
        self._pen = self._pen._replace(shifted=False)

    def select_graphic_rendition(self, *attrs: int, **_: bool) -> None:
        self._pen = apply_rendition(self._pen, attrs)

    def _advance(self, text: str) -> str:
        """Move the cursor over the text, and return as much of it as fits."""
        if text.isascii():
            room = max(self.columns - self.cursor.x, 0)
            self.cursor.x += len(text)
            return text[:room]
        for index, character in enumerate(text):
            joined = index and text[index - 1] == _JOINER and not character.isascii()
            self.cursor.x += 0 if joined else max(wcwidth(character), 0)
            if self.cursor.x > self.columns:
                return text[:index]
        return text
