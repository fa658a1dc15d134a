"""Decides whether a key was pressed in reply to the question that is on the screen.

A terminal reports neither that a key is held down nor when it was struck, so both are judged by when keys arrive.
"""

import time
from collections.abc import Callable

from fleetview.core.model.view import Dialog, Pane

READING_SECONDS = 0.5
"""A key that arrives sooner than this after a question was drawn was pressed before it could be read."""

REPEAT_SECONDS = 0.8
"""A key that is held down starts to repeat within this time. The longest common default is X11's 0.66 s."""


class AnswerGuard:
    """It is told of each question that is drawn whole, and of each key and click."""

    def __init__(self) -> None:
        self.clock: Callable[[], float] = time.monotonic  # That of Textual's events.
        self._drawn: tuple[str, Dialog] | None = None
        self._drawn_at = 0.0
        self._answered: dict[str, str] = {}  # The latest dialog's id, by pane.
        self._input = ""
        self._input_at = 0.0
        self._is_repeat = False

    def note_drawn(self, pane: Pane | None) -> None:
        """The pane whose question is on the screen, or None."""
        drawn = _question_of(pane)
        if drawn != self._drawn:
            self._drawn = drawn
            self._drawn_at = self.clock()

    def note_input(self, name: str, arrived_at: float) -> None:
        self._is_repeat = name == self._input and arrived_at - self._input_at < REPEAT_SECONDS
        self._input = name
        self._input_at = arrived_at

    def note_answered(self, pane: Pane) -> None:
        if pane.dialog:
            self._answered[pane.id] = pane.dialog.id

    def note_refused(self, pane: Pane) -> None:
        """Its question may be answered again."""
        if self.is_answered(pane):
            del self._answered[pane.id]

    def is_answered(self, pane: Pane) -> bool:
        return pane.dialog is not None and self._answered.get(pane.id) == pane.dialog.id

    def is_drawn(self, pane: Pane) -> bool:
        return self._drawn is not None and self._drawn == _question_of(pane)

    def is_reply_to(self, pane: Pane) -> bool:
        """Whether the latest key or click came after the operator could read this pane's question."""
        if self._is_repeat or not self.is_drawn(pane):
            return False
        return self._input_at - self._drawn_at >= READING_SECONDS


def _question_of(pane: Pane | None) -> tuple[str, Dialog] | None:
    return (pane.id, pane.dialog) if pane and pane.dialog else None
