"""One whole turn, of an agent that may be long gone."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from fleetview.core.history.words import Words
from fleetview.core.model.screen import Line
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Explanation
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.format.phrases import join_present
from fleetview.ui.format.turns import turn_lines
from fleetview.ui.lines.text import text_of

Deed = Callable[[], None]


class TurnDialog(Dialog[Deed]):
    """After a search, it opens at the first of the words."""

    WIDTH = 124
    WAY_OUT = "Back"

    def __init__(
        self, turn: Turn, title: str, now: float, choices: Sequence[Choice[Deed]], words: Words | None
    ) -> None:
        super().__init__(title, [choice for choice in choices if choice.closes])
        self.unlisted_choices = [choice for choice in choices if not choice.closes]
        self._turn = turn
        self._now = now
        self._words = words
        self._lines = self._drawing(None)

    def show_explanation(self, explanation: Explanation) -> None:
        self._lines = self._drawing(explanation)
        self.lay_out()

    def _drawing(self, explanation: Explanation | None) -> Callable[[int], list[Line]]:
        return lru_cache(maxsize=1)(lambda width: turn_lines(self._turn, explanation, self._words, self._now, width))

    def subtitle(self) -> str:
        return join_present(" · ", (self.unlisted_hints(), self.body.note))

    def body_lines(self, width: int) -> Sequence[Line]:
        return self._lines(width)

    def on_mount(self) -> None:
        self.lay_out()
        if self._words is None:
            return
        rows = [row for row, line in enumerate(self.body.lines) if self._words.places(text_of(line))]
        if rows and rows[0] >= self.body.page:
            self.move(rows[0] - self.body.page // 3)
