"""Textual's text entry, set up for the console. No cursor blinks, so that an idle console sends nothing."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label


class TextField(Input):
    """One line of text."""

    def __init__(self, text: str = "", hint: str = "") -> None:
        super().__init__(text, placeholder=hint, select_on_focus=False)
        self.cursor_blink = False


class LabelledField(Horizontal):
    """A row of a dialog, with a label and one line of text."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next"), Binding("up", "app.focus_previous")]

    def __init__(self, label: str, hint: str) -> None:
        super().__init__()
        self._label = label
        self._field = TextField(hint=hint)

    def compose(self) -> ComposeResult:
        yield Label(self._label)
        yield self._field

    @property
    def text(self) -> str:
        return self._field.value.strip()
