"""Confirms an interruption."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.text import BLANK, wrap


class InterruptDialog(Dialog[bool]):
    """Its result is True when it is confirmed."""

    def __init__(self, panes: Sequence[Pane]) -> None:
        super().__init__(f"Interrupt {name_panes(panes)}?", [Choice("Interrupt", "y", lambda: True)])
        self._panes = panes

    def body_lines(self, width: int) -> list[Line]:
        consequence = wrap("The agent's own key stops its turn, or cancels a pending continuation.", width)
        return [*consequence, BLANK, *pane_lines(self._panes)]
