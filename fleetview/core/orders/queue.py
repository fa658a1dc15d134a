"""A worker's queue: the order in which its prompts go, and when they are held."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import order_number
from fleetview.core.model.order import Order, OrderState
from fleetview.core.model.turn import Turn
from fleetview.core.model.worker import Worker


def orders_by_worker(orders: Iterable[Order]) -> dict[str, list[Order]]:
    """A worker that has none is left out."""
    grouped: dict[str, list[Order]] = {}
    for order in orders:
        grouped.setdefault(order.worker, []).append(order)
    return grouped


def place_in_queue(order: Order) -> int:
    return order.position or order_number(order.id) or 0


def waiting_prompts(orders: Iterable[Order]) -> list[Order]:
    """The first to go comes first."""
    return sorted((order for order in orders if _is_waiting_prompt(order)), key=place_in_queue)


def _is_waiting_prompt(order: Order) -> bool:
    return order.is_prompt and order.state is OrderState.WAITING


def holds_prompts(worker: Worker, latest: Turn | None) -> bool:
    """Whether a prompt would run on top of work that was not finished. `latest` is its latest turn, if known."""
    if worker.released_turn == worker.latest_turn:
        return False
    if latest is None or latest.id != worker.latest_turn:
        return worker.unfinished
    return not (latest.is_open or latest.outcome is Outcome.COMPLETED or latest.late_answer)


def with_holds(orders: Sequence[Order], is_held: bool) -> list[Order]:
    """One worker's orders, oldest first. Each waiting prompt stands at its place in the queue, with its hold."""
    queue = []
    for prompt in waiting_prompts(orders):
        is_held = is_held or prompt.held_since is not None
        queue.append(replace(prompt, is_held=True) if is_held else prompt)
    in_turn = iter(queue)
    return [next(in_turn) if _is_waiting_prompt(order) else order for order in orders]


def planned_order(orders: Iterable[Order]) -> Order | None:
    """A worker has at most one continuation or restart that is live."""
    return next((order for order in orders if order.is_live and not order.is_prompt), None)


def next_orders(orders: Sequence[Order]) -> list[Order]:
    """Of one worker's live orders, as `with_holds` gives them, those to try. The first that can run does."""
    running = [order for order in orders if order.state is OrderState.RUNNING]
    if running:
        return running[:1]
    planned = planned_order(orders)
    first_prompt = next((order for order in orders if order.is_prompt), None)
    candidates = [planned, first_prompt]
    return [order for order in candidates if order and not order.is_held]
