"""Takes a prompt for one or more agents."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.subjects import pane_lines
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.scrolling import clamp

FIELD_ROWS = 6


class Prompt(NamedTuple):
    """What was written. It is returned on cancelling too, so that it is not lost."""

    text: str
    should_send: bool


class PromptField(TextArea):
    """Several lines of text, in which enter sends."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.send", priority=True),
        Binding("ctrl+j,alt+enter,shift+enter", "new_line", priority=True),
    ]

    def __init__(self, text: str) -> None:
        super().__init__(text, placeholder="enter sends, ctrl+j starts a new line", highlight_cursor_line=False)
        self.cursor_blink = False
        self.match_cursor_bracket = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def action_new_line(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)


class PromptDialog(Dialog[Prompt]):
    """Unlike the other dialogs, it opens on its text."""

    WIDTH = 96
    TAKES_SEVERAL_LINES = True
    AUTO_FOCUS = "PromptField"

    def __init__(self, panes: Sequence[Pane], draft: str) -> None:
        self._panes = panes
        self._field = PromptField(draft)
        self._send = Choice("Send", "enter", self._prompt_to_send)
        super().__init__(f"Prompt {name_panes(panes)}", [self._send], [self._field])

    def body_lines(self, width: int) -> list[Line]:
        return pane_lines(self._panes)

    def fit_fields(self, most_rows: int) -> int:
        rows = clamp(most_rows, 1, FIELD_ROWS)
        self._field.styles.height = rows
        return rows

    def cancelled_result(self) -> Prompt:
        return Prompt(self._field.text, should_send=False)

    def action_send(self) -> None:
        self.choose(self._send)

    def _prompt_to_send(self) -> Prompt:
        if not self._field.text.strip():
            raise UsageError("The prompt is empty.")
        return Prompt(self._field.text, should_send=True)
