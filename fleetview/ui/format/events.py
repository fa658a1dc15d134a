"""The fleet's events as the entries of a log, without those that would only repeat or crowd out others."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from fleetview.core.model.enums import State
from fleetview.core.model.ids import SourceId
from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Event, EventType
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.text.format import count
from fleetview.ui.format.badges import LOST, Badge, outcome_badge, pane_badge
from fleetview.ui.format.orders import PLAN_SIGN, QUEUE_SIGN, is_move, plan_text
from fleetview.ui.format.phrases import join_present
from fleetview.ui.format.reasons import reason_text, turn_origin, turn_result
from fleetview.ui.format.workers import fate
from fleetview.ui.lines.styles import ACCENT, BAD, GOOD, MUTED, WARNING, WORKING

REPEAT_SECONDS = 3.0
_LONGEST_RESULT = 300
_TURN_BEGAN = Badge("▸", "turn began", ACCENT)
_QUARANTINED = Badge("■", "quarantined", BAD)
_NEARLY_SPENT = Badge("▲", "nearly spent", WARNING)
_RELEASED = Badge("✓", "released", GOOD)
_QUEUED = Badge(QUEUE_SIGN, "queued", ACCENT)
_CANCELLED = Badge("□", "cancelled", MUTED)
_ORDER_FAILED = Badge("✗", "order failed", BAD)
_PLANNED = Badge(PLAN_SIGN, "planned", WORKING)
_CONTINUED = Badge(PLAN_SIGN, "continued", GOOD)
_RESTARTED = Badge(PLAN_SIGN, "restarted", GOOD)
_RESTORED = Badge(PLAN_SIGN, "restored", GOOD)
_MOVED = Badge(PLAN_SIGN, "moved", GOOD)
_WORKER_BADGES = {
    WorkerState.RUNNING: Badge("✓", "came back", GOOD),
    WorkerState.LOST: LOST,
    WorkerState.CLOSED: Badge("□", "closed", MUTED),
}
_ORDER_NOUNS = {OrderKind.PROMPT: "prompt", OrderKind.CONTINUE: "continuation", OrderKind.RESTART: "restart"}


class LogEntry(NamedTuple):
    """One row of the events panel."""

    at: float
    subject: str
    badge: Badge
    detail: str
    pane: str | None = None
    worker: str | None = None
    source: SourceId | None = None  # None for this console's own notices, and for an entry about several sources.


def log_entries(events: Sequence[Event]) -> list[LogEntry]:
    """In no particular order."""
    about_prompts = [event for event in events if _is_routine(event)]
    others = _without_superseded([event for event in events if not _is_routine(event)])
    return [*_without_repeats(others), *_queue_entries(about_prompts)]


def _is_routine(event: Event) -> bool:
    return event.order is not None and event.order.is_prompt and event.order.state is not OrderState.FAILED


def _without_superseded(events: Sequence[Event]) -> list[Event]:
    """An order that was due at once shows only how it ended, and a worker's end says more than its pane's."""
    ended_orders = {event.order.id for event in events if event.order and not event.order.is_live}
    worker_ends = {(event.worker.id, event.at) for event in events if event.worker}
    kept = []
    for event in events:
        order, pane = event.order, event.pane
        if order and order.is_live and order.id in ended_orders and (order.due_at or 0) <= event.at:
            continue
        if pane and pane.state is State.DEAD and (pane.worker, event.at) in worker_ends:
            continue
        kept.append(event)
    return kept


def _queue_entries(events: Sequence[Event]) -> Iterator[LogEntry]:
    """A prompt shows only until it is typed, since its turn then does. Those with the same lot share an entry."""
    latest = {event.order.id: (event.at, event.order) for event in events if event.order}
    untyped = [(at, order) for at, order in latest.values() if order.state is not OrderState.DONE]
    for is_live, run in groupby(untyped, key=lambda pair: pair[1].is_live):
        times, orders = zip(*run, strict=True)
        last = orders[-1]
        workers = {order.worker for order in orders}
        subject = last.name if len(workers) == 1 else count(len(workers), "agent")
        text = last.text or ""
        detail = text if len(orders) == 1 else f"{len(orders)} prompts, the last: {text}"
        source = last.source_id if all(order.source_id == last.source_id for order in orders) else None
        badge = _QUEUED if is_live else _CANCELLED
        yield LogEntry(max(times), subject, badge, detail, worker=last.worker, source=source)


def _without_repeats(events: Sequence[Event]) -> Iterator[LogEntry]:
    """A change of state is left out where it only repeats that a turn has just begun or ended."""
    latest_turn_events: dict[str | None, Event] = {}
    for event in events:
        entry = _entry(event)
        previous = latest_turn_events.pop(entry.pane, None)
        if event.turn:
            latest_turn_events[entry.pane] = event
            yield entry
        elif previous and _is_spinner_left_over(event, previous):
            latest_turn_events[entry.pane] = previous
        elif not _repeats(entry, previous):
            yield entry


def _is_spinner_left_over(event: Event, previous: Event) -> bool:
    """A CLI records the end of a turn a moment before it takes its spinner down."""
    if event.pane is None or previous.type is not EventType.TURN_SETTLED:
        return False
    is_busy_without_turn = event.pane.state is State.WORKING and event.pane.open_turn is None
    return is_busy_without_turn and event.at - previous.at <= REPEAT_SECONDS


def _repeats(entry: LogEntry, previous: Event | None) -> bool:
    if previous is None or previous.turn is None:
        return False
    return entry.badge == outcome_badge(previous.turn.outcome) and entry.at - previous.at <= REPEAT_SECONDS


def _entry(event: Event) -> LogEntry:
    if event.order:
        badge, detail = _order_news(event.order, event.at)
        return LogEntry(
            event.at, event.order.name, badge, detail, worker=event.order.worker, source=event.order.source_id
        )
    if event.worker:
        return _worker_entry(event.worker, event.at)
    if event.turn:
        return _turn_entry(event.turn, event)
    pane = event.pane
    if pane:
        return LogEntry(event.at, pane.name, pane_badge(pane), reason_text(pane), pane.id, pane.worker, pane.source_id)
    subject = event.credential.ref.name if event.credential else ""
    if event.type is EventType.NEARLY_SPENT:
        return LogEntry(event.at, subject, _NEARLY_SPENT, event.reason or "", source=SourceId(event.host))
    badge = _QUARANTINED if event.type is EventType.QUARANTINED else _RELEASED
    author = f"by {event.by}" if event.by else None
    return LogEntry(event.at, subject, badge, join_present(": ", (author, event.reason)), source=SourceId(event.host))


def _turn_entry(turn: Turn, event: Event) -> LogEntry:
    if event.type is EventType.TURN_STARTED:
        badge, text = _TURN_BEGAN, turn.prompt
    else:
        badge, text = outcome_badge(turn.outcome), turn_result(turn)
    detail = join_present(": ", (turn_origin(turn), text[:_LONGEST_RESULT]))
    return LogEntry(event.at, turn.name, badge, detail, turn.pane, turn.worker, turn.source_id)


def _worker_entry(worker: Worker, at: float) -> LogEntry:
    return LogEntry(
        at, worker.name, _WORKER_BADGES[worker.state], fate(worker), worker=worker.id, source=worker.source_id
    )


def _order_news(order: Order, at: float) -> tuple[Badge, str]:
    noun = _ORDER_NOUNS[order.kind]
    author = f"by {order.by}"
    if order.state is OrderState.FAILED:
        return _ORDER_FAILED, join_present(": ", (f"{noun} {order.ref.name}", order.error))
    if order.state is OrderState.CANCELLED:
        return _CANCELLED, join_present(": ", (f"{noun} {order.ref.name}", order.error))
    if order.is_live:
        return _PLANNED, join_present(": ", (f"{plan_text(order, at)}, {author}", order.reason))
    if order.kind is OrderKind.CONTINUE:
        return _CONTINUED, join_present(": ", (author, order.reason))
    notes = "; ".join(order.notes)
    if is_move(order):
        origin, destination = (SourceId(order.host).bare(name or "") for name in (order.moved_from, order.credential))
        return _MOVED, join_present(": ", (f"from {origin} to {destination}, {author}", notes))
    badge = _RESTORED if order.is_restore else _RESTARTED
    return badge, join_present(": ", (author, notes or order.reason))
