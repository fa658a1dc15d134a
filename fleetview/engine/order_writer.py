"""The one way in which changes to orders and workers reach the ledger, each with its event."""

from msgspec.structs import replace

from fleetview.core.model.launch import Launch
from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.view import Event, EventType
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.lifecycle import ended
from fleetview.core.orders.queue import waiting_prompts
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.orders import TEXT_SHOWN


class OrderWriter:
    """Use it inside a transaction."""

    def __init__(self, ledger: Ledger, socket: str, now: float) -> None:
        self._ledger = ledger
        self._socket = socket
        self.now = now

    def worker(self, worker_id: str | None) -> Worker:
        """As it is stored now. What is written back must start from this."""
        return self._ledger.workers.require(worker_id)

    def save_worker(self, before: Worker, after: Worker) -> Worker:
        if after != before:
            self._ledger.workers.save(after)
        # Its restart has events of its own.
        if after.state is not before.state and not before.is_restarting:
            shown = replace(after, launch=Launch(), arrival=None, given_argv=())
            self._ledger.events.add(self._socket, Event(0, self.now, EventType.WORKER, worker=shown))
        return after

    def change_worker(self, worker_id: str, **changes: object) -> Worker:
        worker = self.worker(worker_id)
        return self.save_worker(worker, replace(worker, **changes))

    def discard_worker(self, worker: Worker) -> None:
        """For one that could not be started. It is kept, closed, only if an agent has run as it."""
        if worker.run is None:
            self._ledger.workers.remove(worker.id)
        else:
            self.change_worker(worker.id, state=WorkerState.CLOSED, is_closed_by_order=True)

    def give(self, order: Order) -> Order:
        """Returns it with its id."""
        given = self._ledger.orders.add(order)
        self._announce(given)
        return given

    def end(self, order: Order, state: OrderState, error: str | None = None) -> Order:
        stored = self._ledger.orders.save(ended(order, state, self.now, error))
        self._announce(stored)
        return stored

    def note_obstacle(self, order: Order, waits_for: str, needs_operator: bool) -> Order:
        stored = self._ledger.orders.save(replace(order, waits_for=waits_for, needs_operator=needs_operator))
        if needs_operator and not order.needs_operator:
            self._announce(stored)
        return stored

    def hold_queue(self, worker_id: str) -> None:
        """For a cause that the worker's latest turn does not show."""
        for prompt in waiting_prompts(self._ledger.orders.live_of_worker(worker_id)):
            self._ledger.orders.save(replace(prompt, held_since=self.now))

    def release_queue(self, worker_id: str, held_before: float) -> None:
        """Undoes `hold_queue`."""
        for prompt in waiting_prompts(self._ledger.orders.live_of_worker(worker_id)):
            if prompt.held_since is not None and prompt.held_since <= held_before:
                self._ledger.orders.save(replace(prompt, held_since=None))

    def cancel_recovery(self, worker_id: str, why: str) -> bool:
        """Whether one was waiting."""
        live = self._ledger.orders.live_of_worker(worker_id)
        waiting = [order for order in live if not order.is_prompt and order.state is OrderState.WAITING]
        for order in waiting:
            self.end(order, OrderState.CANCELLED, why)
        return bool(waiting)

    def dismiss(self, worker_id: str | None, why: str) -> bool:
        """Cancel its recovery, and see that none is planned for its present work later. Whether one was waiting."""
        worker = self._ledger.workers.get(worker_id)
        if worker is None:
            return False
        dismissed = replace(worker, dismissed_turn=worker.latest_turn or "", was_left_dead=worker.went_with_server)
        self.save_worker(worker, dismissed)
        return self.cancel_recovery(worker.id, why)

    def cancel_all(self, worker_id: str, why: str) -> None:
        for order in self._ledger.orders.live_of_worker(worker_id):
            if order.state is OrderState.WAITING:
                self.end(order, OrderState.CANCELLED, why)

    def _announce(self, order: Order) -> None:
        shown = replace(order, text=order.text and order.text[:TEXT_SHOWN])
        self._ledger.events.add(self._socket, Event(0, self.now, EventType.ORDER, order=shown))
