"""Confirms carrying stopped conversations over to a healthy credential."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.text import BLANK, wrap

_CONSEQUENCE = (
    "Each conversation resumes in a new window, under a healthy credential. "
    "The old pane's pending continuation is cancelled first."
)


class CarryOverDialog(Dialog[Sequence[Pane]]):
    """Its result is the panes to carry over: the chosen ones, or those and the rest of their incident."""

    WIDTH = 86

    def __init__(self, chosen: Sequence[Pane], rest_of_incident: Sequence[Pane]) -> None:
        self._panes = [*chosen, *rest_of_incident]
        choices: list[Choice[Sequence[Pane]]]
        if rest_of_incident:
            title = f"Carry over {name_panes(chosen)}, or its whole incident?"
            only = "Only this one" if len(chosen) == 1 else f"Only these {len(chosen)}"
            choices = [Choice(only, "y", lambda: chosen), Choice(f"All {len(self._panes)}", "a", lambda: self._panes)]
        else:
            title = f"Carry over {name_panes(chosen)}?"
            choices = [Choice("Carry over", "y", lambda: chosen)]
        super().__init__(title, choices)

    def body_lines(self, width: int) -> list[Line]:
        return [*wrap(_CONSEQUENCE, width), BLANK, *pane_lines(self._panes)]
