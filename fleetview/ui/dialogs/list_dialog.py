"""A dialog with a cursor on one of many items. Only those in view are laid out, so their number does not matter."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from textual import events
from textual.widget import Widget

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line, Span
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import BAD, MUTED, TITLE
from fleetview.ui.lines.text import fit, gap, indent, on_background, wrap

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_CURSOR_WIDTH = 2
_LEAST_LIST_ROWS = 3


class ListDialog(Dialog[ResultT], Generic[ItemT, ResultT]):
    """It opens at once, and gets its items when a job has fetched them."""

    def __init__(
        self, title: str, choices: Sequence[Choice[ResultT]], when_empty: str, fields: Sequence[Widget] = ()
    ) -> None:
        super().__init__(title, choices, fields)
        self.items: Sequence[ItemT] = ()
        self.cursor = 0
        self._when_empty = when_empty
        self._status = Span("Looking…", MUTED)  # It stands in for the items while there are none.
        self._top = 0
        self._item_by_row: dict[int, int] = {}

    def key_of(self, item: ItemT) -> str:
        """What the cursor stays on when the items change."""
        raise NotImplementedError

    def item_lines(self, item: ItemT, width: int) -> Sequence[Line]:
        raise NotImplementedError

    def header(self, width: int) -> Line:
        """The columns' titles."""
        raise NotImplementedError

    def heading_of(self, item: ItemT) -> Sequence[Line]:
        """What stands above an item that begins a part of the list."""
        return ()

    def lines_above(self, width: int) -> Sequence[Line]:
        return ()

    def lines_below(self, width: int) -> Sequence[Line]:
        return ()

    @property
    def selected(self) -> ItemT:
        """Raises `UsageError` if there is none, which keeps the dialog open."""
        if not self.items:
            raise UsageError("There is nothing to choose from.")
        return self.items[self.cursor]

    def show_items(self, items: Sequence[ItemT]) -> None:
        keys = [self.key_of(item) for item in items]
        followed = self.key_of(self.selected) if self.items else None
        self.cursor = keys.index(followed) if followed in keys else clamp(self.cursor, 0, len(items) - 1)
        self.items = items
        self._status = Span(self._when_empty, MUTED)
        self.lay_out()

    def show_failure(self, why: str) -> None:
        self._status = Span(why, BAD)
        self.show_error(why if self.items else "")

    def body_lines(self, width: int) -> list[Line]:
        if not self.items:
            return [*self.lines_above(width), *wrap(self._status.text, width, self._status.ink)]
        above = [*self.lines_above(width), (gap(_CURSOR_WIDTH), *self.header(width - _CURSOR_WIDTH))]
        below = list(self.lines_below(width))
        # On a small terminal the list comes first.
        if len(above) + len(below) + _LEAST_LIST_ROWS > self.body_room:
            below = []
        if len(above) + _LEAST_LIST_ROWS > self.body_room:
            above = []
        room = max(1, self.body_room - len(above) - len(below))
        rows = self._rows_in_view(width, room)
        self._item_by_row = {row: number for row, (number, _) in enumerate(rows, len(above))}
        return [*above, *(line for _, line in rows), *below]

    def _rows_in_view(self, width: int, room: int) -> list[tuple[int, Line]]:
        """Each line with the number of its item."""
        self._top = clamp(self._top, self._first_that_fits(self.cursor, width, room), self.cursor)
        self._top = min(self._top, self._first_that_fits(len(self.items) - 1, width, room))
        rows: list[tuple[int, Line]] = []
        for number in range(self._top, min(len(self.items), self._top + room)):
            heading = indent(self.heading_of(self.items[number]), gap(_CURSOR_WIDTH))
            lines = self._lines_with_cursor(number, width)
            if len(heading) + len(lines) <= room:
                lines = heading + lines
            rows += [(number, line) for line in lines]
        return rows[:room]

    def _first_that_fits(self, last: int, width: int, room: int) -> int:
        """The earliest item that can be in view together with the whole of `last`."""
        for number in range(last, -1, -1):
            item = self.items[number]
            room -= len(self.heading_of(item)) + len(self.item_lines(item, width - _CURSOR_WIDTH))
            if room < 0:
                return min(last, number + 1)
        return 0

    def _lines_with_cursor(self, number: int, width: int) -> list[Line]:
        first, *others = self.item_lines(self.items[number], width - _CURSOR_WIDTH)
        if number != self.cursor:
            return indent([first, *others], gap(_CURSOR_WIDTH))
        lines = [(Span("▸ ", TITLE), *first), *indent(others, gap(_CURSOR_WIDTH))]
        return [on_background("selection", fit(line, width)) for line in lines]

    def subtitle(self) -> str:
        if len(self.items) < 2:
            return ""
        key = self.console_app.state.keymap.label
        return f"{key('down')} {key('up')} select  {self.cursor + 1}/{len(self.items)}"

    def move(self, by: int) -> None:
        self.cursor = clamp(self.cursor + by, 0, len(self.items) - 1)
        self.show_error("")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        body = self.body.region
        number = self._item_by_row.get(event.screen_y - body.y)
        if number is not None and body.contains(event.screen_x, event.screen_y):
            self.move(number - self.cursor)
