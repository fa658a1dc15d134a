"""Text that the operator edits, with the keys of a shell's line editor."""

import re

from rich.cells import cell_len, chop_cells

from fleetview.core.model.screen import Line, Span
from fleetview.core.text.format import printable
from fleetview.ui.draw.inks import PLAIN, QUIET
from fleetview.ui.draw.mirror import with_cursor
from fleetview.ui.keys import Key


class Field:
    def __init__(self, label: str = "", text: str = "", hint: str = "", rows: int = 1) -> None:
        self.label, self.hint, self.rows = label, hint, rows
        self._before, self._after = text, ""  # the cursor is between them

    @property
    def text(self) -> str:
        return self._before + self._after

    def clear(self) -> None:
        self._before = self._after = ""

    def insert(self, text: str) -> None:
        self._before += re.sub(r"\r\n?|\n", "\n" if self.rows > 1 else " ", text)

    def press(self, key: Key) -> None:
        here, end = len(self._before), len(self.text)
        word = len(self._before.rstrip()) - len("".join(self._before.split()[-1:]))
        moves = {"left": here - 1, "right": here + 1, "ctrl+left": word, "home": 0, "end": end}
        moves |= {"ctrl+a": 0, "ctrl+e": end}
        cuts = {"backspace": here - 1, "delete": here + 1, "ctrl+w": word, "ctrl+u": 0, "ctrl+k": end}
        if key.name in moves:
            self._keep(moves[key.name], moves[key.name])
        elif key.name in cuts:
            self._keep(*sorted((here, cuts[key.name])))
        else:
            self.insert("\n" if key.name in ("ctrl+j", "alt+enter", "shift+enter") else key.text)

    def _keep(self, until: int, since: int) -> None:
        self._before, self._after = self.text[: max(0, until)], self.text[max(0, since) :]

    def lines(self, width: int, focused: bool) -> list[Line]:
        """The rows around the cursor."""
        if not self.text:
            hint = (Span(self.hint, QUIET),)
            return [with_cursor(hint, 0) if focused else hint, *[()] * (self.rows - 1)]
        room = width * self.rows
        before, after = _shown(self._before[-room:]), _shown(self._after[:room])
        if self.rows == 1:
            return [_tail(before, after, width, focused)]
        upto = _rows(before + " ", width)
        lines: list[Line] = [(Span(row, PLAIN),) for row in _rows(f"{before}{after} ", width)]
        row = len(upto) - 1
        if focused:
            lines[row] = with_cursor(lines[row], cell_len(upto[-1]) - 1)
        return [*lines[max(0, row + 1 - self.rows) :], *[()] * self.rows][: self.rows]


def _shown(text: str) -> str:
    return printable(text.replace("\t", " "))


def _rows(text: str, width: int) -> list[str]:
    return [row for line in text.split("\n") for row in chop_cells(line, width) or [""]]


def _tail(before: str, after: str, width: int, focused: bool) -> Line:
    while before and cell_len(before) >= width:
        before = before[1:]
    line = (Span(before + after, PLAIN),)
    return with_cursor(line, cell_len(before)) if focused else line
