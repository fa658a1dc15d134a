"""Giving, listing and changing orders. None of this touches a pane."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.agents.registry import known_agent, spec_of
from fleetview.core.credentials.health import blocking_pane
from fleetview.core.credentials.ranking import is_free, panes_to_avoid
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.lifecycle import require_waiting
from fleetview.core.orders.queue import holds_prompts, orders_by_worker, place_in_queue, waiting_prompts, with_holds
from fleetview.engine.fleet import SendRequest
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.login import login
from fleetview.engine.orders.prompts import as_prompt, matching_panes
from fleetview.engine.resolve import find_order, find_worker, name_in
from fleetview.ledger.ledger import Ledger


def queue(monitor: Monitor, request: SendRequest) -> Order:
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        order = _with_key(ledger, request.key)
        if order is None:
            worker = find_worker(monitor, name_in(request.pane)) if request.pane else _least_busy(monitor, request)
            writer = _writer(monitor)
            _require_listener(writer.worker(worker.id))
            order = writer.give(
                replace(draft_prompt(monitor, request, worker.agent), worker=worker.id, name=worker.name)
            )
        return _as_listed(ledger, order)


def draft_prompt(monitor: Monitor, request: SendRequest, agent: str) -> Order:
    """It has no worker yet. What would be refused when it is typed is refused now."""
    spec = spec_of(agent)
    text = as_prompt(request.text)
    is_command = text.lstrip().startswith(spec.command_prefixes)
    if request.steer:
        raise UsageError("a prompt that steers joins the turn that runs now, so it cannot be queued")
    if is_command and not request.allow_command:
        raise UsageError(f"{agent} would take this text as a command; `send --allow-command` sends it anyway")
    if request.max_steps and (is_command or agent == "generic"):
        raise UsageError("a step budget needs a turn of its own, and a transcript to count from")
    if monitor.context.intake.text(text) != text:
        raise UsageError("this prompt holds a secret, and none is stored: name its variable, or send it with no queue")
    return Order(
        OrderKind.PROMPT,
        "",
        login(),
        monitor.context.clock.now(),
        text=text,
        key=request.key or None,
        max_steps=request.max_steps,
        allow_command=request.allow_command,
        leave_copy_mode=request.leave_copy_mode,
    )


def list_orders(monitor: Monitor, worker: Worker | None, only_live: bool) -> list[Order]:
    ledger = monitor.ledgers.stored or monitor.ledgers.current
    with ledger.transaction(writes=False):
        orders = ledger.orders.of_worker(worker.id) if worker else ledger.orders.of_server(monitor.context.socket)
        return _in_queue_order(ledger, [order for order in orders if order.is_live or not only_live])


def cancel(monitor: Monitor, names: Sequence[str]) -> list[Order]:
    ledger = monitor.ledgers.writer()
    why = f"{login()} cancelled it"
    cancelled = []
    with ledger.transaction():
        writer = _writer(monitor)
        for name in dict.fromkeys(names):
            order = find_order(monitor, ledger, name)
            if order.state is not OrderState.CANCELLED:
                order = writer.end(order, OrderState.CANCELLED, why)
                if not order.is_prompt:
                    writer.dismiss(order.worker, why)
            cancelled.append(order)
    return cancelled


def release(monitor: Monitor, worker: Worker) -> list[Order]:
    """With a turn that is open, there is nothing to release yet, and its failure will still hold them."""
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        writer = _writer(monitor)
        worker = writer.worker(worker.id)
        if holds_prompts(worker, ledger.turns.get(worker.latest_turn)):
            writer.change_worker(worker.id, released_turn=worker.latest_turn)
        writer.release_queue(worker.id, held_before=float("inf"))
        return waiting_prompts(ledger.orders.of_worker(worker.id))


def edit(monitor: Monitor, name: str, text: str) -> Order:
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        order = _waiting_prompt(monitor, ledger, name)
        request = SendRequest(text, max_steps=order.max_steps, allow_command=order.allow_command)
        edited = draft_prompt(monitor, request, _writer(monitor).worker(order.worker).agent)
        ledger.orders.set_text(order.id, edited.text or "")
        return _as_listed(ledger, find_order(monitor, ledger, order.id))


def move(monitor: Monitor, name: str, by: int) -> Order:
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        moved = _waiting_prompt(monitor, ledger, name)
        prompts = waiting_prompts(ledger.orders.live_of_worker(moved.worker))
        places = [place_in_queue(prompt) for prompt in prompts]
        index = [prompt.id for prompt in prompts].index(moved.id)
        prompts.insert(max(index + by, 0), prompts.pop(index))
        for prompt, place in zip(prompts, places, strict=True):
            if place_in_queue(prompt) != place:
                ledger.orders.save(replace(prompt, position=place))
        return _as_listed(ledger, find_order(monitor, ledger, moved.id))


def _writer(monitor: Monitor) -> OrderWriter:
    return OrderWriter(monitor.ledgers.writer(), monitor.context.socket, monitor.context.clock.now())


def _waiting_prompt(monitor: Monitor, ledger: Ledger, name: str) -> Order:
    order = find_order(monitor, ledger, name)
    require_waiting(order)
    if not order.is_prompt:
        raise UsageError(f"order {order.id} is no prompt, so it can only be cancelled")
    return order


def _with_key(ledger: Ledger, key: str | None) -> Order | None:
    order = ledger.orders.with_key(key) if key else None
    if key and order is None and ledger.send_keys.get(key):
        raise FleetviewError("this key was used by a `send` with no queue, or its order is pruned; nothing was queued")
    return order


def _require_listener(worker: Worker) -> None:
    """A lost worker may come back, so its prompts can wait."""
    if worker.state is WorkerState.CLOSED or worker.is_closed_by_order:
        raise FleetviewError(f"{worker.name} ({worker.id}) is closed")
    if worker.is_headless:
        raise FleetviewError(f"{worker.name} is a headless run, which reads no keys")
    if worker.is_paneless:
        raise FleetviewError(f"{worker.name} runs in no pane, so nothing can be typed into it")


def _least_busy(monitor: Monitor, request: SendRequest) -> Worker:
    """The one that is likely to come to the prompt first. The view may be behind on the lengths of the queues."""
    from fleetview.engine.credentials.placement import known_credentials  # a prompt for a named pane never needs it

    ledger = monitor.ledgers.writer()
    agent = known_agent(request.agent) if request.agent else None
    credentials = known_credentials(monitor)
    now = monitor.context.clock.now()
    lengths = Counter(ledger.orders.queue_lengths(monitor.context.socket))

    def is_stopped(pane: Pane) -> bool:
        return pane.is_queue_held or bool(blocking_pane(credentials.get(pane.credential), pane, now))

    panes = matching_panes(monitor, agent, request.filter)
    avoided = panes_to_avoid([pane for pane in panes if not is_stopped(pane)], credentials.by_name, now)

    def rank(pane: Pane) -> tuple[bool, bool, int, float]:
        ahead = lengths[pane.worker or ""] + (not is_free(replace(pane, waiting_prompts=0)))
        return is_stopped(pane), pane.id in avoided, ahead, pane.since

    for pane in sorted(panes, key=rank):
        worker = ledger.workers.get(pane.worker)
        if worker and not worker.is_headless and not worker.is_closed_by_order:
            return worker
    raise FleetviewError("no living agent that takes prompts matches")


def _as_listed(ledger: Ledger, order: Order) -> Order:
    live = _in_queue_order(ledger, ledger.orders.live_of_worker(order.worker))
    return replace(order, is_held=any(other.is_held for other in live if other.id == order.id))


def _in_queue_order(ledger: Ledger, orders: Sequence[Order]) -> list[Order]:
    queues = {}
    for worker_id, own in orders_by_worker(orders).items():
        worker = ledger.workers.get(worker_id) if waiting_prompts(own) else None
        is_held = worker is not None and holds_prompts(worker, ledger.turns.get(worker.latest_turn))
        queues[worker_id] = iter(with_holds(own, is_held))
    return [next(queues[order.worker]) for order in orders]
