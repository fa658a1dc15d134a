"""One worker's live orders, which can be changed there."""

from collections.abc import Sequence
from typing import Protocol

from fleetview.core.model.errors import UsageError
from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import FleetView, Pane
from fleetview.ui.dialogs.dialog import Choice
from fleetview.ui.dialogs.list_dialog import ListDialog
from fleetview.ui.format.orders import PLAN_SIGN, QUEUE_SIGN, plan_text
from fleetview.ui.format.phrases import clock, join_present
from fleetview.ui.lines import table
from fleetview.ui.lines.styles import ACCENT, BORDER, MUTED, PLAIN, WARNING, WORKING
from fleetview.ui.lines.table import Column
from fleetview.ui.lines.text import BLANK, fit_height, safe_span, wrap

_HELD = "Prompts are held until its stopped work is done, or you release them."
_DETAIL_ROWS = 4
_COLUMNS = (
    Column("ID", 5, expendable=2),
    Column("STATE", 9),
    Column("GIVEN", 5, expendable=3),
    Column("BY", 8, expendable=4),
    Column("ORDER", 44),
)


class QueueCommands(Protocol):
    """What the dialog can ask for. It is shown the new orders after each."""

    def load(self) -> None: ...

    def cancel(self, order: Order) -> None: ...

    def edit(self, order: Order) -> None: ...

    def move(self, order: Order, by: int) -> None: ...

    def release(self) -> None: ...


class QueueDialog(ListDialog[Order, None]):
    """It stays open while its orders are changed, and keeps up with those that are carried out meanwhile."""

    WIDTH = 110
    WAY_OUT = "Back"

    def __init__(self, pane: Pane, view: FleetView, commands: QueueCommands) -> None:
        choices: list[Choice[None]] = [
            Choice("Edit", "e", lambda: commands.edit(self._waiting_prompt()), closes=False),
            Choice("↑", "K", lambda: commands.move(self._waiting_prompt(), -1), closes=False),
            Choice("↓", "J", lambda: commands.move(self._waiting_prompt(), 1), closes=False),
            Choice("Cancel", "x", lambda: commands.cancel(self.selected), closes=False),
            Choice("Release", "u", self._release, closes=False),
        ]
        super().__init__(f"Queue of {pane.name}", choices, when_empty="No order is waiting.")
        self._worker = pane.worker
        self._view = view
        self._commands = commands

    def follow(self, view: FleetView) -> None:
        before = self._view
        self._view = view
        if view.orders is not before.orders and self._own_orders(view) != self._own_orders(before):
            self._commands.load()

    def _own_orders(self, view: FleetView) -> list[Order]:
        return [order for order in view.orders if order.worker == self._worker]

    def key_of(self, item: Order) -> str:
        return item.id

    def lines_above(self, width: int) -> Sequence[Line]:
        return [*wrap(_HELD, width, WARNING), BLANK] if self._is_held else []

    def header(self, width: int) -> Line:
        return table.header(table.columns_that_fit(_COLUMNS, width))

    def item_lines(self, item: Order, width: int) -> list[Line]:
        now = self._view.at
        what = safe_span(item.text or "") if item.is_prompt else safe_span(plan_text(item, now), WORKING)
        cells: dict[str, Line] = {
            "ID": (safe_span(item.ref.name, MUTED),),
            "STATE": (_state(item),),
            "GIVEN": (Span(clock(item.given_at, now), MUTED),),
            "BY": (safe_span(item.by, MUTED),),
            "ORDER": (what,),
        }
        return [table.row(table.columns_that_fit(_COLUMNS, width), cells)]

    def lines_below(self, width: int) -> Sequence[Line]:
        """The selected order at more length. Its height is fixed, so that the box holds still as the cursor moves."""
        order = self.selected
        why = join_present(": ", (order.reason, order.waits_for))
        lines = wrap(why, width, WARNING if order.needs_operator else MUTED) if why else []
        lines += wrap(order.text or "", width, PLAIN)
        return [(Span("─" * width, BORDER),), *fit_height(lines, _DETAIL_ROWS)]

    @property
    def _is_held(self) -> bool:
        return any(order.is_held for order in self.items)

    def _waiting_prompt(self) -> Order:
        order = self.selected
        if not order.is_prompt or order.state is not OrderState.WAITING:
            raise UsageError("Only a prompt that still waits can be edited or moved.")
        return order

    def _release(self) -> None:
        if not self._is_held:
            raise UsageError("No prompt is held.")
        self._commands.release()


def _state(order: Order) -> Span:
    if order.state is OrderState.RUNNING:
        return Span("● running", WORKING)
    if not order.is_prompt:
        return Span(f"{PLAN_SIGN} planned", WORKING)
    return Span(f"{QUEUE_SIGN} held", WARNING) if order.is_held else Span(f"{QUEUE_SIGN} waiting", ACCENT)
