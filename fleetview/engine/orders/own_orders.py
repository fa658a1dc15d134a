"""For a command that gives orders, and stays until they have been carried out."""

from collections.abc import Collection

from fleetview.core.model.order import Order, OrderState
from fleetview.engine.monitor import Monitor

_SOON = 10.0
_LONGEST_RESTART = 120.0
_PATIENCE = 25.0  # seconds for which an order that is due may wait while none of the others moves


def see_through(monitor: Monitor, workers: Collection[str], with_prompts: bool = False) -> None:
    """Returns when these workers have no order left that will run soon. A restart's continuation is waited for too."""
    carrier = monitor.carrier()
    carrier.own_workers.update(workers)
    clock = monitor.context.clock
    patience = _PATIENCE + monitor.context.settings.recovery.stagger
    give_up = clock.deadline(patience)
    before: object = None
    while True:
        orders = [order for worker in workers for order in monitor.ledgers.writer().orders.live_of_worker(worker)]
        pending = [order for order in orders if _is_soon(order, clock.now()) and (with_prompts or not order.is_prompt)]
        progress = [(order.id, order.stage) for order in pending]
        is_under_way = any(order.state is OrderState.RUNNING and not order.waits_for for order in pending)
        if progress != before or (is_under_way and not monitor.read_view().stale):
            before = progress
            give_up = clock.deadline(patience)
        if not pending or not monitor.advance(give_up):
            break
    carrier.own_workers.difference_update(workers)


def finish_restart(monitor: Monitor, worker_id: str) -> None:
    """For a command that needs the worker's agent. Whoever began its restart may have been stopped since."""
    carrier = monitor.carrier()
    carrier.own_workers.add(worker_id)
    deadline = monitor.context.clock.deadline(_LONGEST_RESTART)
    while _is_restarting(monitor, worker_id) and monitor.advance(deadline):
        pass
    carrier.own_workers.discard(worker_id)
    monitor.read_view()


def _is_restarting(monitor: Monitor, worker_id: str) -> bool:
    worker = monitor.ledgers.writer().workers.get(worker_id)
    return worker is not None and worker.is_restarting


def _is_soon(order: Order, now: float) -> bool:
    return not order.needs_operator and (order.due_at or 0) < now + _SOON
