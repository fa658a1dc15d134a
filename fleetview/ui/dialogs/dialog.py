"""A box with something to read, perhaps some fields, and buttons."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget
from textual.widgets import Button, Input, Label

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.body import Body
from fleetview.ui.dialogs.fields import PromptField
from fleetview.ui.dialogs.overlay import Overlay
from fleetview.ui.keys import Key
from fleetview.ui.lines.styles import ACCENT, BAD, MUTED, PLAIN, TITLE, inverse
from fleetview.ui.lines.text import on_background, safe_span, text_of, wrap
from fleetview.ui.lines.widget_colours import widget_text
from fleetview.ui.panels.panel import ALL_THE_WAY

ResultT = TypeVar("ResultT")

# What `dialogs.tcss` spends around the body: the border and the padding, and the blank row above the buttons.
_FRAME_WIDTH = 6
_FRAME_HEIGHT = 4
_BUTTON_SPACING = 2
_HINT = "tab moves"


class Choice(NamedTuple, Generic[ResultT]):
    """A button, with the key that presses it."""

    label: str
    key: str
    result: Callable[[], ResultT | None]  # It raises UsageError to keep the dialog open.
    closes: bool = True


class ChoiceButton(Button):
    """A button of one row. The focused one is in reverse video, which shows without colour too."""

    def __init__(self, choice: Choice[Any]) -> None:
        super().__init__(f" {choice.label} ({choice.key}) ", compact=True)
        self.choice = choice
        self.active_effect_duration = 0
        self.styles.width = len(self.label)
        self.styles.line_pad = 0

    def render(self) -> Text:
        face = (Span(f" {self.choice.label} ", PLAIN), Span(f"({self.choice.key}) ", MUTED))
        if self.has_focus:
            return widget_text((Span(text_of(face), inverse(ACCENT)),))
        return widget_text(on_background("selection", face))


class Dialog(Overlay[ResultT]):
    """It opens on its first button, which changes nothing. A subclass supplies the body and the other choices."""

    WIDTH: ClassVar[int] = 76
    WAY_OUT: ClassVar[str] = ""  # The first button's label, where the usual one would mislead.
    HAS_FIELDS_FIRST: ClassVar[bool] = False
    AUTO_FOCUS = "ChoiceButton"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "cancel", priority=True)]

    def __init__(self, title: str, choices: Sequence[Choice[ResultT]] = (), fields: Sequence[Widget] = ()) -> None:
        super().__init__()
        self._choices = choices
        self._fields = fields
        self.unlisted_choices: Sequence[Choice[ResultT]] = ()  # They have a key, and no button.
        self.body_room = 0  # How many rows the body can have.
        cancel = Choice(self.WAY_OUT or ("Cancel" if choices else "Close"), "esc", self.cancelled_result)
        self._buttons = [ChoiceButton(choice) for choice in (cancel, *choices)]
        self.body = Body()
        self._error = ""
        self._error_body = Body()
        self._box = Vertical(classes="box")
        self._field_rows = Vertical(*fields, classes="fields")
        self._hint = Label(_HINT)
        self._button_row = Horizontal(self._hint, *self._buttons, classes="buttons")
        self._box.border_title = widget_text((safe_span(title, TITLE),))

    def body_lines(self, width: int) -> Sequence[Line]:
        raise NotImplementedError

    def cancelled_result(self) -> ResultT | None:
        return None

    def subtitle(self) -> str:
        """What the bottom edge says."""
        return self.body.note

    def unlisted_hints(self) -> str:
        """For a subtitle."""
        return "  ".join(f"{choice.key} {choice.label.lower()}" for choice in self.unlisted_choices)

    @property
    def takes_several_lines(self) -> bool:
        return isinstance(self.focused, PromptField)

    def compose(self) -> ComposeResult:
        yield self.backdrop
        with self._box:
            if self.HAS_FIELDS_FIRST:
                yield self._field_rows
            yield self.body
            if self._fields and not self.HAS_FIELDS_FIRST:
                yield self._field_rows
            yield self._error_body
            yield self._button_row

    def on_mount(self) -> None:
        self.lay_out()

    def on_resize(self) -> None:
        self.lay_out()

    def lay_out(self) -> None:
        """Wrap the body to the terminal's width, and give it the rows that the controls leave."""
        if not self.is_attached:
            # A job can end before its dialog has opened, or after it has closed.
            return
        self._box.styles.width = self.box_width(self.WIDTH)
        width = self.box_width(self.WIDTH) - _FRAME_WIDTH

        error_lines = wrap(self._error, width, BAD) if self._error else []
        self._error_body.display = bool(error_lines)
        self._error_body.show(error_lines, len(error_lines))

        # One row is left free above the box and one below it, for the status line and the footer.
        room = self.app.size.height - 2 - _FRAME_HEIGHT - len(error_lines) - self._fit_buttons(width)
        if self._fields:
            # A blank row parts the fields from the body.
            room -= 1
            self._field_rows.styles.max_height = max(1, room - 1)
            room -= self.fit_fields(most_rows=room - 1)
        self.body_room = room
        self.body.show(self.body_lines(width), room)
        self._box.border_subtitle = widget_text((Span(self.subtitle(), MUTED),))

    def show_error(self, text: str) -> None:
        """An empty text clears it."""
        self._error = text
        self.lay_out()

    def _fit_buttons(self, width: int) -> int:
        """Return how many rows they take. They form a grid where one row would cut them off."""
        widths = [len(button.label) for button in self._buttons]
        columns = len(widths)
        while columns > 1 and _grid_width(widths, columns) > width:
            columns -= 1
        self._button_row.set_class(columns < len(widths), "wrapped")
        self._button_row.styles.grid_size_columns = columns
        self._button_row.styles.grid_columns = _column_widths(widths, columns)
        self._hint.display = bool(self._fields) and _grid_width(widths, len(widths)) + len(_HINT) < width
        return ceil(len(widths) / columns)

    def fit_fields(self, most_rows: int) -> int:
        """Return how many rows the fields take."""
        return len(self._fields)

    def action_cancel(self) -> None:
        self.dismiss(self.cancelled_result())

    def choose(self, choice: Choice[ResultT]) -> None:
        if self._error and not choice.closes:
            self.show_error("")
        try:
            result = choice.result()
        except UsageError as error:
            self.show_error(str(error))
            return
        if choice.closes:
            self.dismiss(result)

    def action_press(self, key: str) -> bool:
        """Return whether a choice has that key."""
        for choice in (*self._choices, *self.unlisted_choices):
            if choice.key == key:
                self.choose(choice)
                return True
        return False

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if isinstance(event.button, ChoiceButton):
            self.choose(event.button.choice)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        """Enter in a field confirms, unless there is more than one way to."""
        if len(self._choices) == 1:
            self.choose(self._choices[0])
        else:
            self.focus_next()

    def on_key(self, event: events.Key) -> None:
        """While no field has the focus, the operator's own keys for moving about work here too."""
        if not isinstance(self.focused, ChoiceButton) or event.key in ("enter", "tab", "shift+tab"):
            return
        event.stop()
        key = Key.from_textual(event.key, event.character)
        if not self.action_press(key.name):
            self._perform(self.console_app.state.keymap.actions.get(key.name), self.focused)

    def _perform(self, action: str | None, focused: ChoiceButton) -> None:
        page = self.body.page
        rows = {"down": 1, "up": -1, "page_down": page, "page_up": -page, "bottom": ALL_THE_WAY, "top": -ALL_THE_WAY}
        if action in rows:
            self.move(rows[action])
        elif action in ("left", "right"):
            number = self._buttons.index(focused) + (1 if action == "right" else -1)
            self.set_focus(self._buttons[number % len(self._buttons)])
        elif action in ("quit", "help"):
            self.action_cancel()

    def on_mouse_scroll_down(self) -> None:
        self.move(1)

    def on_mouse_scroll_up(self) -> None:
        self.move(-1)

    def move(self, by: int) -> None:
        """Scroll the body."""
        self.body.scroll_rows(by)
        self._box.border_subtitle = widget_text((Span(self.subtitle(), MUTED),))


def _column_widths(widths: Sequence[int], columns: int) -> list[int]:
    """Buttons fill the columns row by row, and each column is as wide as its widest button."""
    return [max(widths[column::columns]) for column in range(columns)]


def _grid_width(widths: Sequence[int], columns: int) -> int:
    return sum(_column_widths(widths, columns)) + _BUTTON_SPACING * (columns - 1)
