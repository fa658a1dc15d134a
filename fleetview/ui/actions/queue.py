"""Showing and changing one worker's queue."""

from collections.abc import Callable, Sequence

from fleetview.core.model.order import Order
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.jobs import Job


def show_queue(context: ActionContext) -> None:
    pane = context.state.pane
    if pane is None:
        return
    editor = _QueueEditor(context, pane)
    context.host.open_dialog(editor.dialog)
    editor.load()


class _QueueEditor:
    """Carries out what the queue's dialog asks for."""

    def __init__(self, context: ActionContext, pane: Pane) -> None:
        from fleetview.ui.dialogs.queue import QueueDialog

        self._context = context
        self._state = context.state
        self._pane = pane
        self._is_loading = False
        self._is_outdated = False
        self.dialog = QueueDialog(pane, context.state.view, self)

    def load(self) -> None:
        """One reading at a time, so that a busy queue cannot fill the line of quick jobs."""
        if self._is_loading:
            self._is_outdated = True
            return
        self._is_loading = True
        self._is_outdated = False
        ref = self._current_pane().ref
        self._state.submit(
            Job(
                lambda fleet: fleet.orders(ref, only_live=True),
                self._loaded,
                self._not_loaded,
                source=self._pane.source_id,
            )
        )

    def cancel(self, order: Order) -> None:
        self._change(f"cancel {order.id}", lambda fleet: fleet.cancel([order.ref]))

    def move(self, order: Order, by: int) -> None:
        self._change(f"move {order.id}", lambda fleet: fleet.move_order(order.ref, by))

    def release(self) -> None:
        ref = self._current_pane().ref
        self._change(f"release the prompts of {self._pane.name}", lambda fleet: fleet.release_orders(ref))

    def edit(self, order: Order) -> None:
        from fleetview.ui.dialogs.prompt import Delivery, EditDialog, Prompt

        def closed(written: Prompt) -> None:
            if written.delivery is not Delivery.NONE:
                self._change(f"edit {order.id}", lambda fleet: fleet.edit_order(order.ref, written.text), written.text)

        self._context.host.open_dialog(EditDialog(order), closed)

    def _current_pane(self) -> Pane:
        return self._state.current(self._pane) or self._pane

    def _loaded(self, orders: Sequence[Order]) -> None:
        self._is_loading = False
        # A continuation or a restart goes before any prompt, although it may have been given later.
        self.dialog.show_items(sorted(orders, key=lambda order: order.is_prompt))
        if self._is_outdated:
            self.load()

    def _not_loaded(self, why: str) -> None:
        self._is_loading = False
        self.dialog.show_failure(why)

    def _change(self, what: str, call: Callable[[Fleet], object], text: str = "") -> None:
        """`text` is kept as a draft if the change is refused."""

        def failed(why: str) -> None:
            self._state.drafts.keep(text)
            kept = " Your text is kept for the next prompt." if text else ""
            message = f"Could not {what}: {why.rstrip('.')}.{kept}"
            self._state.fail(message)
            self.dialog.show_error(message)
            self.load()

        self._state.submit(Job(call, lambda _: self.load(), failed, source=self._pane.source_id))
