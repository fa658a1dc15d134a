"""The field that takes the footer's place while a filter or a search is typed."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from fleetview.ui.dialogs.fields import TextField
from fleetview.ui.dialogs.overlay import Overlay


class FilterBar(Overlay[None]):
    """The panels stay bright behind it, and follow each key."""

    COVERS_PANELS = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+c", "clear", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("up", "move(-1)", priority=True),
    ]

    def __init__(
        self, label: str, words: str, on_change: Callable[[str], None], on_move: Callable[[int], None]
    ) -> None:
        super().__init__()
        self._label = label
        self._words = words
        self._report_change = on_change
        self._report_move = on_move

    def compose(self) -> ComposeResult:
        yield self.backdrop
        with Horizontal(classes="bar"):
            yield Label(f" {self._label} / ", classes="name")
            yield TextField(self._words)
            yield Label(" enter keeps, esc clears ", classes="hint")

    def on_input_changed(self, event: Input.Changed) -> None:
        # The field also reports the words that it opened with.
        if event.value != self._words:
            self._words = event.value
            self._report_change(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._report_change(event.value)
        self.dismiss()

    def action_clear(self) -> None:
        self._report_change("")
        self.dismiss()

    def action_move(self, by: int) -> None:
        self._report_move(by)

    def yield_to_panels(self, event: events.MouseEvent) -> bool:
        """The mouse works on the panels as usual, and a click there keeps the words."""
        is_on_panels = event.screen_y < self.app.size.height - 1
        if is_on_panels and isinstance(event, events.MouseDown):
            self.dismiss()
        return is_on_panels
