"""Confirms closing workers."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.core.text.format import count
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.styles import WARNING
from fleetview.ui.lines.text import BLANK, wrap

_CONSEQUENCE = "The agent ends, and is never restored. Its files, its worktree and its history stay."


class CloseDialog(Dialog[bool]):
    """Its result is True when it is confirmed."""

    def __init__(self, panes: Sequence[Pane]) -> None:
        super().__init__(f"Close {name_panes(panes)}?", [Choice("Close", "y", lambda: True)])
        self._panes = panes

    def body_lines(self, width: int) -> list[Line]:
        lines = wrap(_CONSEQUENCE, width)
        prompts = sum(pane.waiting_prompts for pane in self._panes)
        if prompts:
            lines += wrap(f"This cancels {count(prompts, 'waiting prompt')}.", width, WARNING)
        return [*lines, BLANK, *pane_lines(self._panes)]
