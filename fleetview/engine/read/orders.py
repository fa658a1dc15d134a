"""The live orders and the lost workers, for the view. Only what has changed is read again."""

from collections.abc import Sequence

from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import order_number
from fleetview.core.model.order import Order
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.queue import holds_prompts, orders_by_worker, with_holds
from fleetview.core.status.plans import with_need, with_orders
from fleetview.ledger.ledger import Ledger


class OrderReader:
    """It reads one ledger. Call `read` inside the transaction that reads the panes."""

    def __init__(self, ledger: Ledger, socket: str) -> None:
        self._ledger = ledger
        self._socket = socket
        self._orders: dict[str, Order] = {}
        self._workers: dict[str, tuple[int, Worker]] = {}  # each with its revision
        self._queues: dict[str, list[Order]] = {}
        self._inputs_of_queues: dict[str, object] = {}

    def read(self, panes: Sequence[Pane]) -> None:
        by_worker = orders_by_worker(self._read_orders())
        self._read_workers({*by_worker, *(pane.worker for pane in panes if _has_stopped(pane))})
        turns = {pane.worker: pane.turn for pane in panes}
        queues = {}
        inputs_of_queues: dict[str, object] = {}
        for worker_id, orders in by_worker.items():
            worker = self.worker(worker_id)
            is_held = worker is not None and holds_prompts(worker, turns.get(worker_id))
            inputs_of_queues[worker_id] = (orders, is_held)
            is_unchanged = self._inputs_of_queues.get(worker_id) == inputs_of_queues[worker_id]
            queues[worker_id] = self._queues[worker_id] if is_unchanged else with_holds(orders, is_held)
        self._queues = queues
        self._inputs_of_queues = inputs_of_queues

    @property
    def orders(self) -> tuple[Order, ...]:
        return tuple(order for queue in self._queues.values() for order in queue)

    def worker(self, worker_id: str | None) -> Worker | None:
        """Only those that are lost, have orders, or whose work has stopped."""
        found = self._workers.get(worker_id or "")
        return found[1] if found else None

    def with_orders(self, pane: Pane, has_carrier: bool, now: float) -> Pane:
        worker = self.worker(pane.worker)
        if worker is None or worker.pane != pane.id:
            return pane
        return with_orders(pane, worker, self._queues.get(worker.id, ()), has_carrier, now)

    def lost(self, has_carrier: bool, now: float) -> tuple[Worker, ...]:
        lost = []
        for _, worker in self._workers.values():
            orders = self._queues.get(worker.id, ())
            is_of_interest = worker.unfinished or worker.went_with_server or bool(orders)
            is_put_aside = worker.is_acknowledged and not worker.is_restarting
            if worker.state is WorkerState.LOST and worker.pane is None and is_of_interest and not is_put_aside:
                lost.append(with_need(worker, None, orders, has_carrier, now))
        return tuple(lost)

    def _read_orders(self) -> list[Order]:
        revisions = self._ledger.orders.live_revisions(self._socket)
        known = {key: order for key, order in self._orders.items() if revisions.get(key) == order.revision}
        if len(known) < len(revisions):
            changed = self._ledger.orders.with_ids(revisions.keys() - known.keys())
            known.update((order.id, order) for order in changed)
            known = dict(sorted(known.items(), key=lambda item: order_number(item[0]) or 0))
        self._orders = known
        return list(known.values())

    def _read_workers(self, wanted: set[str | None]) -> None:
        workers = {}
        for worker_id, revision in self._ledger.workers.revisions(self._socket, also=wanted).items():
            known = self._workers.get(worker_id)
            worker = known[1] if known and known[0] == revision else self._ledger.workers.get(worker_id)
            if worker:
                workers[worker_id] = (revision, worker)
        self._workers = workers


def _has_stopped(pane: Pane) -> bool:
    return pane.turn is not None and pane.turn.outcome not in (Outcome.OPEN, Outcome.COMPLETED)
