"""A pyte screen of one row, corrected where pyte and tmux disagree.

Stock pyte drops the rest of a run after a joiner or a variation selector, has no faint, loses the palette's indexes,
and keeps an object for every cell. So this one keeps pyte's parser and cursor, and stores runs of text in one style.
"""

from itertools import groupby

import pyte
from wcwidth import wcwidth

from fleetview.core.model.screen import Line, Span
from fleetview.host.escapes import LINE_DRAWING, SgrState, apply_rendition, sgr_changes, simplify

_JOINER = "\u200d"
_TAB_WIDTH = 8


class RowEmulator(pyte.Screen):
    """Draws one captured row at a time."""

    def __init__(self) -> None:
        super().__init__(columns=1, lines=1)
        self._sgr = SgrState()
        self._runs: list[Span] = []
        self._stream = pyte.Stream(self)
        self._stream.use_utf8 = False  # or else pyte ignores the shifts, which tmux uses even in UTF-8

    def draw_row(self, row: str, sgr: SgrState, width: int) -> tuple[Line, SgrState]:
        """The row's line, and the SGR state that the next row starts with."""
        self._sgr = sgr
        self._runs = []
        self.columns = width
        self.cursor.x = 0
        self._stream.feed(simplify(row))
        spans = []
        for style, runs in groupby(self._runs, key=lambda run: run.ink):
            spans.append(Span("".join(run.text for run in runs), style))
        return tuple(spans), self._sgr

    def state_after(self, row: str, sgr: SgrState) -> SgrState:
        """The same state as `draw_row` gives, without the cost of drawing."""
        self._sgr = sgr
        self._stream.feed(sgr_changes(row))
        return self._sgr

    def draw(self, data: str) -> None:
        start = self.cursor.x
        text = self._advance(data.translate(LINE_DRAWING) if self._sgr.shifted else data)
        if self._sgr.hidden:
            text = " " * (min(self.cursor.x, self.columns) - start)
        if text:
            self._runs.append(Span(text, self._sgr.style))

    def tab(self) -> None:
        self.draw(" " * (_TAB_WIDTH - self.cursor.x % _TAB_WIDTH))

    def shift_out(self) -> None:
        self._sgr = self._sgr._replace(shifted=True)

    def shift_in(self) -> None:
        self._sgr = self._sgr._replace(shifted=False)

    def select_graphic_rendition(self, *attrs: int, **_: bool) -> None:
        self._sgr = apply_rendition(self._sgr, attrs)

    def _advance(self, text: str) -> str:
        """Move the cursor over the text, and return as much of it as fits."""
        if text.isascii():
            room = max(self.columns - self.cursor.x, 0)
            self.cursor.x += len(text)
            return text[:room]
        for index, character in enumerate(text):
            is_joined = index > 0 and text[index - 1] == _JOINER and not character.isascii()
            if not is_joined:
                self.cursor.x += max(wcwidth(character), 0)
            if self.cursor.x > self.columns:
                return text[:index]
        return text
