"""An agent's whole question, with a key for each of its choices."""

from collections.abc import Callable
from functools import partial

from fleetview.core.model import view
from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.format.questions import choice_lines, question_lines
from fleetview.ui.lines.text import BLANK

_MOST_NUMBER_KEYS = 9


class AnswerDialog(Dialog[str]):
    """Its result is a choice for `Fleet.answer`. `has_been_read` says if the latest key can be meant as one."""

    WIDTH = 110

    def __init__(self, name: str, asked: view.Dialog, has_been_read: Callable[[], bool]) -> None:
        self._asked = asked
        self._has_been_read = has_been_read
        choices = [
            Choice("Approve", "y", partial(self._answer, "yes")),
            Choice("Deny", "d", partial(self._answer, "no")),
        ]
        super().__init__(f"{name} asks", choices)
        numbers = map(str, range(1, min(len(asked.choices), _MOST_NUMBER_KEYS) + 1))
        self.unlisted_choices = [Choice(number, number, partial(self._answer, number)) for number in numbers]

    def body_lines(self, width: int) -> list[Line]:
        question = question_lines(self._asked, width)
        return [*question, BLANK, *choice_lines(self._asked.choices, width)] if self._asked.choices else question

    def subtitle(self) -> str:
        return super().subtitle() or ("a number chooses" if self.unlisted_choices else "")

    def _answer(self, choice: str) -> str:
        if not self._has_been_read():
            raise UsageError("That key came before the question could be read. Press it again.")
        return choice
