"""Asks which outcome to force on open turns."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.enums import Outcome
from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import LabelledField
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.text import BLANK, wrap


class Settlement(NamedTuple):
    """What the operator chose."""

    outcome: Outcome
    reason: str


class SettleDialog(Dialog[Settlement]):
    """Every pane that it is given has an open turn."""

    WIDTH = 86

    def __init__(self, panes: Sequence[Pane]) -> None:
        self._panes = panes
        reason = LabelledField("Reason", hint="optional")
        choices = [
            Choice("Completed", "c", lambda: Settlement(Outcome.COMPLETED, reason.text)),
            Choice("Failed", "f", lambda: Settlement(Outcome.FAILED, reason.text)),
        ]
        super().__init__(f"Force-settle the open turn of {name_panes(panes)}?", choices, [reason])

    def body_lines(self, width: int) -> list[Line]:
        consequence = wrap("The outcome is recorded in your name, for good. The pane is not touched.", width)
        return [*consequence, BLANK, *pane_lines(self._panes, _open_turn)]


def _open_turn(pane: Pane) -> str:
    turn = pane.source_id.bare(pane.open_turn or "")
    if pane.turn and pane.turn.id == pane.open_turn:
        return f"turn {turn}: {pane.turn.prompt[:200]}"
    return f"turn {turn}"
