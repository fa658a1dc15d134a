"""A box with something to read, perhaps some fields, and buttons. The first button always changes nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from textual.geometry import Region, Size

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.field import Field
from fleetview.ui.draw.boxes import FOCUSED, box
from fleetview.ui.draw.inks import ACCENT, BAD, MUTED, PLAIN, TITLE, loud
from fleetview.ui.draw.lines import fit, gap, indent, on, say, shorten, width_of, wrap
from fleetview.ui.frame import Layer
from fleetview.ui.keys import Key

Body = Callable[[int], Sequence[Line]]  # given a width
LABEL_WIDTH = 8


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    key: str
    press: Callable[[], None] = lambda: None  # raises UsageError to keep the dialog open


class Dialog:
    def __init__(
        self, title: str, body: Body, buttons: Sequence[Button] = (), fields: Sequence[Field] = (), width: int = 76
    ) -> None:
        self.title, self.body, self.width = title, body, width
        self.fields = fields
        self.buttons = [Button("Cancel" if buttons else "Close", "esc"), *buttons]
        self.focus: Button | Field = self.buttons[0]
        self.is_open = True
        self._error = ""
        self._top, self._page = 0, 1
        self._spots: list[tuple[Region, Callable[[], None]]] = []

    def press(self, key: Key, action: str | None) -> None:
        """`action` is what the key means outside a dialog, so that the operator's own keys scroll here too."""
        if key.name in ("escape", "ctrl+c"):
            self.is_open = False
        elif key.name in ("tab", "shift+tab"):
            self._shift_focus(1 if key.name == "tab" else -1, [*self.fields, *self.buttons])
        elif isinstance(self.focus, Field):
            self._edit(self.focus, key)
        else:
            self._choose(self.focus, key, action)

    def paste(self, text: str) -> None:
        if isinstance(self.focus, Field):
            self.focus.insert(text)

    def scroll(self, by: int) -> None:
        self._top = max(0, self._top + by)

    def _edit(self, field: Field, key: Key) -> None:
        if key.name == "enter" and len(self.buttons) == 2:
            self._activate(self.buttons[1])
        elif key.name in ("enter", "down", "up") and field.rows == 1:
            self._shift_focus(-1 if key.name == "up" else 1, [*self.fields, *self.buttons])
        else:
            field.press(key)

    def _choose(self, focused: Button, key: Key, action: str | None) -> None:
        scrolls = {"down": 1, "up": -1, "page_down": self._page, "page_up": -self._page, "top": -9999, "bottom": 9999}
        if button := {**{button.key: button for button in self.buttons}, "enter": focused}.get(key.name):
            self._activate(button)
        elif action in ("left", "right"):
            self._shift_focus(1 if action == "right" else -1, self.buttons)
        elif action in scrolls:
            self.scroll(scrolls[action])
        elif action in ("quit", "help"):
            self.is_open = False

    def _shift_focus(self, by: int, among: Sequence[Button | Field]) -> None:
        self.focus = among[(among.index(self.focus) + by) % len(among)]

    def _activate(self, button: Button) -> None:
        try:
            button.press()
            self.is_open = False
        except UsageError as error:
            self._error = str(error)

    def draw(self, screen: Size) -> Layer:
        width = min(self.width, screen.width - 2)
        body, controls = self.body(width - 6), self._controls(width - 6)
        self._page = max(1, min(len(body), screen.height - len(controls) - 5))
        self._top = max(0, min(self._top, len(body) - self._page))
        lines = [(), *(shorten(line, width - 6) for line in body[self._top : self._top + self._page]), *controls]
        below = len(body) - self._top - self._page
        note = (Span(f"↓ {below} more" if below else "end", MUTED),) if len(body) > self._page else ()
        height = min(len(lines) + 2, screen.height)
        region = Region((screen.width - width) // 2, (screen.height - height) // 2, width, height)
        drawn = box(indent(lines, gap(2)), width, height, FOCUSED, (say(self.title, TITLE),), note)
        return Layer(region, drawn, lambda x, y: self._click(x - 3, y - 1 - len(lines) + len(controls)), self.scroll)

    def _controls(self, width: int) -> list[Line]:
        self._spots = []
        lines: list[Line] = [()] if self.fields else []
        for field in self.fields:
            self._spots.append((Region(0, len(lines), width, field.rows), partial(setattr, self, "focus", field)))
            lines += self._field_lines(field, width)
        lines += wrap(self._error, width, BAD) if self._error else []
        return [*lines, (), self._button_line(width, len(lines) + 1)]

    def _field_lines(self, field: Field, width: int) -> list[Line]:
        focused = field is self.focus
        label = Span(field.label.ljust(LABEL_WIDTH) if field.label else "", TITLE if focused else MUTED)
        room = width - len(label.text) - 2
        edge = Span("▎ ", ACCENT if focused else MUTED)
        return [(label, *on("surface", (edge, *fit(line, room)))) for line in field.lines(room, focused)]

    def _button_line(self, width: int, row: int) -> Line:
        faces = [_face(button, button is self.focus) for button in self.buttons]
        line: Line = (Span("tab moves" if self.fields else "", MUTED),)
        line = fit(line, max(0, width - sum(width_of(face) + 2 for face in faces)))
        for button, face in zip(self.buttons, faces, strict=True):
            self._spots.append((Region(width_of(line) + 2, row, width_of(face), 1), partial(self._activate, button)))
            line = (*line, gap(2), *face)
        return line

    def _click(self, x: int, y: int) -> None:
        for region, act in self._spots:
            if region.contains(x, y):
                act()


def _face(button: Button, focused: bool) -> Line:
    if focused:
        return (Span(f" {button.label} ({button.key}) ", loud(ACCENT)),)
    return on("selection", (Span(f" {button.label} ", PLAIN), Span(f"({button.key}) ", MUTED)))
