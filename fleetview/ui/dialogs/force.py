"""Confirms ending the processes of agents that are in the middle of a turn."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.styles import WARNING
from fleetview.ui.lines.text import BLANK, wrap


class ForceDialog(Dialog[bool]):
    """Its key differs from that of the dialog before it, so a key that repeats cannot confirm both."""

    def __init__(self, verb: str, panes: Sequence[Pane]) -> None:
        super().__init__(f"{verb} {name_panes(panes)} in the middle of a turn?", [Choice("Force", "f", lambda: True)])
        self._panes = panes

    def body_lines(self, width: int) -> list[Line]:
        consequence = wrap("The turn is cut short, and so is any command that it is running.", width, WARNING)
        return [*consequence, BLANK, *pane_lines(self._panes)]
