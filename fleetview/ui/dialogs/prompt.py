"""Takes a prompt for one or more agents, or a new text for one that waits."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import UsageError
from fleetview.core.model.order import Order
from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.core.text.format import count
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import PromptField
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import MUTED, WARNING
from fleetview.ui.lines.text import BLANK, wrap
from fleetview.ui.roster import is_in_turn

FIELD_ROWS = 6
_OTHER_WAY = "ctrl+o"


class Delivery(Enum):
    """How a prompt goes to its agents."""

    NONE = auto()  # The dialog was cancelled.
    QUEUE = auto()
    RELEASE = auto()  # It is queued, and the queue is let go if it was held.
    STEER = auto()


class Prompt(NamedTuple):
    """What was written. It is returned on cancelling too, so that it is not lost."""

    text: str
    delivery: Delivery


class _TextDialog(Dialog[Prompt]):
    """Unlike most dialogs, it opens on its text. Enter takes the first way, and one other key the second."""

    WIDTH = 96
    AUTO_FOCUS = "PromptField"
    BINDINGS: ClassVar[list[BindingType]] = [Binding(_OTHER_WAY, f"press('{_OTHER_WAY}')", priority=True)]

    def __init__(self, title: str, text: str, ways: Sequence[tuple[str, Delivery]]) -> None:
        self._field = PromptField(text)
        keyed = zip(ways, ("enter", _OTHER_WAY), strict=False)
        choices = [Choice(label, key, partial(self._prompt, delivery)) for (label, delivery), key in keyed]
        super().__init__(title, choices, [self._field])

    def fit_fields(self, most_rows: int) -> int:
        rows = clamp(most_rows - 2, 1, FIELD_ROWS)
        self._field.styles.height = rows
        return rows

    def cancelled_result(self) -> Prompt:
        return Prompt(self._field.text, Delivery.NONE)

    def _prompt(self, delivery: Delivery) -> Prompt:
        if not self._field.text.strip():
            raise UsageError("The prompt is empty.")
        return Prompt(self._field.text, delivery)


class PromptDialog(_TextDialog):
    """Its buttons depend on whether a queue is held, and on whether a turn is running."""

    def __init__(self, panes: Sequence[Pane], draft: str) -> None:
        self._panes = panes
        self._held = [pane for pane in panes if pane.is_queue_held]
        super().__init__(f"Prompt {name_panes(panes)}", draft, self._ways())

    def _ways(self) -> list[tuple[str, Delivery]]:
        if self._held:
            ways = [("Send now", Delivery.RELEASE), ("Keep it held", Delivery.QUEUE)]
            return ways if all(map(_expects_to_go, self._held)) else ways[::-1]
        if all(pane.state is State.WORKING for pane in self._panes):
            return [("Queue", Delivery.QUEUE), ("Steer this turn", Delivery.STEER)]
        must_wait = any(is_in_turn(pane) or pane.waiting_prompts for pane in self._panes)
        return [("Queue" if must_wait else "Send", Delivery.QUEUE)]

    def body_lines(self, width: int) -> list[Line]:
        if not self._held:
            return pane_lines(self._panes)
        whose = f"The queue of {self._held[0].name} is" if len(self._held) == 1 else f"{len(self._held)} queues are"
        text = f"{whose} held behind unfinished work."
        waiting = sum(pane.waiting_prompts for pane in self._held)
        if waiting:
            text += f" Sending now first lets {count(waiting, 'earlier prompt')} go."
        return [*wrap(text, width, WARNING), BLANK, *pane_lines(self._panes)]


class EditDialog(_TextDialog):
    """For a prompt that waits."""

    def __init__(self, order: Order) -> None:
        super().__init__(f"Edit {order.id}", order.text or "", [("Save", Delivery.QUEUE)])

    def body_lines(self, width: int) -> list[Line]:
        return wrap("It keeps its place, and may be typed as it was while you edit it.", width, MUTED)


def _expects_to_go(pane: Pane) -> bool:
    """Whoever prompts a stopped agent means it to go on, unless that would overtake something else that waits."""
    if pane.turn and pane.turn.outcome is Outcome.INTERRUPTED:
        return True
    return not (pane.waiting_prompts or pane.planned or pane.resumes_at)
