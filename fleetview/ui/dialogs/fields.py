"""What dialogs take input with. No cursor blinks, so that an idle console sends nothing."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, Label, TextArea

from fleetview.core.model.screen import Line, Span
from fleetview.ui.lines.styles import ACCENT, MUTED, TITLE, inverse
from fleetview.ui.lines.text import fit, on_background, safe_span, width_of
from fleetview.ui.lines.widget_colours import widget_segments


class TextField(Input):
    """One line of text."""

    def __init__(self, text: str = "", hint: str = "") -> None:
        super().__init__(text, placeholder=hint, select_on_focus=False)
        self.cursor_blink = False


class PromptField(TextArea):
    """Several lines of text, in which enter presses the dialog's button of that key."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.press('enter')", priority=True),
        Binding("ctrl+j,alt+enter,shift+enter", "new_line", priority=True),
    ]

    def __init__(self, text: str, hint: str = "ctrl+j starts a new line") -> None:
        super().__init__(text, placeholder=hint, highlight_cursor_line=False)
        self.cursor_blink = False
        self.match_cursor_bracket = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def action_new_line(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)


class PickField(Widget, can_focus=True):
    """One of a few words, side by side. The arrows, a word's first letter or a click picks it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "step(-1)"),
        Binding("right,space", "step(1)"),
        Binding("enter", "screen.press('enter')"),
    ]

    class Changed(Message):
        """Another word has been picked."""

        def __init__(self, field: "PickField") -> None:
            super().__init__()
            self.field = field

    def __init__(self, words: Sequence[str], picked: str | None) -> None:
        super().__init__()
        self._words = words
        self.position = words.index(picked) if picked in words else 0

    @property
    def value(self) -> str:
        return self._words[self.position]

    def offer(self, words: Sequence[str]) -> None:
        """Other words, of which the first is picked."""
        self._words = words
        self._pick(0)

    def action_step(self, by: int) -> None:
        self._pick((self.position + by) % len(self._words))

    def on_key(self, event: events.Key) -> None:
        if not event.character or not event.character.isalnum():
            return
        total = len(self._words)
        for distance in range(1, total + 1):
            position = (self.position + distance) % total
            if self._words[position].startswith(event.character):
                self._pick(position)
                return

    def on_mouse_down(self, event: events.MouseDown) -> None:
        x = event.screen_x - self.content_region.x
        for position in range(self._first_in_view(), len(self._words)):
            x -= width_of(self._label(position))
            if x < 0:
                self._pick(position)
                return

    def render_line(self, y: int) -> Strip:
        positions = range(self._first_in_view(), len(self._words))
        line = tuple(span for position in positions for span in self._label(position))
        return Strip(widget_segments(on_background("surface", fit(line, self.size.width))))

    def _pick(self, position: int) -> None:
        self.position = position
        self.refresh()
        self.post_message(self.Changed(self))

    def _first_in_view(self) -> int:
        # One cell is kept for the ellipsis after the picked word.
        room = self.size.width - 1
        for position in range(self.position, -1, -1):
            room -= width_of(self._label(position))
            if room < 0:
                return min(self.position, position + 1)
        return 0

    def _label(self, position: int) -> Line:
        word = safe_span(self._words[position]).text
        if position != self.position:
            return (Span(f" {word} ", MUTED),)
        return (Span(f"‹{word}›", inverse(ACCENT) if self.has_focus else TITLE),)


class FormRow(Horizontal):
    """A row of a dialog, with a label and a field."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next"), Binding("up", "app.focus_previous")]

    def __init__(self, label: str, field: Widget) -> None:
        super().__init__()
        self._label = label
        self._field = field

    def compose(self) -> ComposeResult:
        yield Label(self._label)
        yield self._field


class LabelledField(FormRow):
    """A row with one line of text."""

    def __init__(self, label: str, hint: str, text: str = "") -> None:
        self._input = TextField(text, hint)
        super().__init__(label, self._input)

    def show_hint(self, hint: str) -> None:
        self._input.placeholder = hint

    @property
    def text(self) -> str:
        return self._input.value.strip()
