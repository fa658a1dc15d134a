"""Workers as the operator sees them."""

from collections.abc import Callable, Iterable, Sequence

from fleetview.core.model.enums import State
from fleetview.core.model.order import Order
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.core.orders.queue import orders_by_worker
from fleetview.core.status.plans import with_need
from fleetview.engine.fleet import WorkerResult
from fleetview.engine.monitor import Monitor
from fleetview.public.serialize import timestamp

_WATCHER_NOTICES = 4.0


def pane_of(monitor: Monitor, worker: Worker) -> Pane | None:
    return next((pane for pane in monitor.view.panes if pane.worker == worker.id and pane.id == worker.pane), None)


def as_shown(monitor: Monitor, workers: Iterable[Worker]) -> list[Worker]:
    view = monitor.view
    now = monitor.context.clock.now()
    panes = {(pane.worker, pane.id): pane for pane in view.panes}
    orders = orders_by_worker(view.orders)
    shown = []
    for worker in workers:
        pane = panes.get((worker.id, worker.pane or ""))
        shown.append(with_need(worker, pane, orders.get(worker.id, ()), view.has_carrier, now))
    return shown


def await_worker(monitor: Monitor, worker_id: str, is_so: Callable[[Worker, Pane | None], bool]) -> Worker:
    """Gives the watcher a moment to see a change, so that the next command sees it too."""
    deadline = monitor.context.clock.deadline(_WATCHER_NOTICES)
    monitor.refresh(needs_server=False)
    while True:
        worker = monitor.ledgers.current.workers.require(worker_id)
        if is_so(worker, pane_of(monitor, worker)) or not monitor.advance(deadline):
            return worker
        monitor.read_view()


def result_for(monitor: Monitor, worker_id: str, notes: Sequence[str] = (), with_prompts: bool = False) -> WorkerResult:
    """For one that has just been started, with a note for what it is still to be told."""
    view = monitor.read_view()
    worker = as_shown(monitor, [monitor.ledgers.current.workers.require(worker_id)])[0]
    pane = pane_of(monitor, worker)
    pending = [order for order in view.orders if order.worker == worker.id]
    held = [order for order in pending if order.held_since is not None]
    pending = [order for order in pending if with_prompts or not order.is_prompt]
    if held:
        notes = (*notes, f"its prompts are held; `fleetview orders --release {worker.id}` lets them go")
    asks = pane.reason if pane and pane.state is State.NEEDS_INPUT and not pane.open_turn else None
    return WorkerResult(worker, (*notes, *(what_it_waits_for(order) for order in pending)), asks)


def what_it_waits_for(order: Order) -> str:
    if order.waits_for or order.due_at is None:
        return f"order {order.id} ({order.kind}) waits: {order.waits_for or 'its worker is busy'}"
    return f"order {order.id} ({order.kind}) is due at {timestamp(order.due_at)}"
