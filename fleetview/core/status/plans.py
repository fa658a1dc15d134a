"""What a worker's orders add to the verdict on its pane: what will happen, and whether anyone is needed."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.order import Order
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.queue import holds_prompts, planned_order, waiting_prompts

_LEFT_UNFINISHED = "it is back, and the work of its last turn is unfinished"
_OVERDUE = 30.0


def with_orders(pane: Pane, worker: Worker, orders: Sequence[Order], has_carrier: bool, now: float) -> Pane:
    """`orders` are the worker's live ones, as `with_holds` gives them."""
    planned = planned_order(orders)
    prompts = waiting_prompts(orders)
    needs_operator = pane.needs_operator
    reason = pane.reason
    if pane.state is State.IDLE and worker.unfinished and worker.is_resumed and worker.has_returned:
        needs_operator = not pane.acknowledged
        reason = _LEFT_UNFINISHED
    if planned and pane.state is not State.NEEDS_INPUT:
        needs_operator = not _will_run(planned, has_carrier, now) and not pane.acknowledged
    elif prompts and pane.state is State.IDLE and (prompts[0].is_held or prompts[0].needs_operator):
        needs_operator = not pane.acknowledged
    return replace(
        pane,
        reason=reason,
        needs_operator=needs_operator,
        planned=planned,
        waiting_prompts=len(prompts),
        is_queue_held=holds_prompts(worker, pane.turn) or any(prompt.is_held for prompt in prompts),
    )


def with_need(worker: Worker, pane: Pane | None, orders: Sequence[Order], has_carrier: bool, now: float) -> Worker:
    """A worker that has a pane needs the operator when its pane does."""
    planned = planned_order(orders)
    if pane:
        needs_operator = pane.needs_operator
    elif worker.state is not WorkerState.LOST or worker.is_acknowledged:
        needs_operator = False
    elif planned:
        needs_operator = not _will_run(planned, has_carrier, now)
    else:
        needs_operator = worker.unfinished or bool(orders)
    return replace(worker, needs_operator=needs_operator)


def _will_run(order: Order, has_carrier: bool, now: float) -> bool:
    """With nothing there to carry it out, a plan is believed only until its time has come."""
    if order.needs_operator:
        return False
    return has_carrier or now < max(order.due_at or 0, order.given_at, order.stage_at) + _OVERDUE
