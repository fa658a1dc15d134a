"""`recover`: the policy, applied once on an operator's order, whatever the settings have switched on."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.order import RECOVERY, Order, OrderKind, OrderState
from fleetview.core.model.recovery import Recovery
from fleetview.core.model.worker import Worker
from fleetview.core.recovery.case import Case
from fleetview.core.recovery.policy import Declined, decide
from fleetview.engine.credentials.reading import read_credentials
from fleetview.engine.fleet import AfterLimit, RecoverResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.login import login
from fleetview.engine.orders.own_orders import see_through
from fleetview.engine.recovery.cases import CaseReader


def recover(monitor: Monitor, named: Sequence[Worker], dry_run: bool, after_limit: AfterLimit) -> RecoverResult:
    """A worker that is named is recovered even if it is exempt, or its recovery was called off or has given up."""
    context = monitor.context
    ledger = (monitor.ledgers.stored or monitor.ledgers.current) if dry_run else monitor.ledgers.writer()
    settings = _all_switched_on(context.settings.recovery, after_limit)
    reader = CaseReader(context, ledger, settings)
    orders = []
    notes: list[str] = []
    with ledger.transaction(writes=not dry_run):
        writer = OrderWriter(ledger, context.socket, context.clock.now())
        credentials = read_credentials(ledger, context.settings)
        reader.begin(credentials, monitor.view.panes)
        workers = [writer.worker(worker_id) for worker_id in dict.fromkeys(worker.id for worker in named)]
        for worker in workers or ledger.workers.stopped(context.socket, credentials.quarantined(writer.now)):
            if named:
                worker = replace(
                    worker, is_exempt=False, dismissed_turn=None, was_left_dead=False, is_acknowledged=False
                )
            case = replace(reader.case_of(worker, writer.now), is_ordered=bool(named))
            order = _order_for(case, settings, after_limit, writer.now, notes)
            if order and not order.id:
                reader.count(order)
                order = order if dry_run else _give(writer, order)
            orders += [order] if order else []
    if dry_run:
        return RecoverResult(tuple(orders), tuple(notes))
    see_through(monitor, [order.worker for order in orders])
    return RecoverResult(tuple(ledger.orders.with_ids((order.id for order in orders), is_whole=True)), tuple(notes))


def _all_switched_on(settings: Recovery, after_limit: AfterLimit) -> Recovery:
    """The operator has chosen the moment, so no backoff is waited for. A restore stays an order of its own."""
    return replace(
        settings,
        resume=True,
        retry=True,
        restart=True,
        failover=after_limit is not AfterLimit.STAY,
        restore=False,
        backoff=0,
        failover_after=0 if after_limit is AfterLimit.MOVE else settings.failover_after,
    )


def _order_for(case: Case, settings: Recovery, after_limit: AfterLimit, now: float, notes: list[str]) -> Order | None:
    """One with an id has been given before, and stands. Why there is none goes into `notes`."""
    waiting = case.waiting
    if waiting and waiting.state is OrderState.RUNNING:
        return waiting
    if case.is_ordered:
        settings = replace(settings, attempts=1_000_000)
    # The time of a backoff that is being waited out is not to be kept.
    wanted = decide(replace(case, waiting=waiting and replace(waiting, due_at=None)), settings, now)
    name = case.worker.name
    if isinstance(wanted, Declined) or wanted.state is OrderState.FAILED:
        notes.append(f"{name}: {wanted.why if isinstance(wanted, Declined) else wanted.error}")
        return None
    is_waiting_for_reset = wanted.kind is OrderKind.CONTINUE and bool(case.quarantines(case.credential, now))
    if is_waiting_for_reset and after_limit is not AfterLimit.STAY:
        notes += _passed_over(case, now)
        if after_limit is AfterLimit.MOVE:
            notes.append(f"{name}: no other account can take it")
            return None
    is_same = waiting is not None and (waiting.kind, waiting.credential) == (wanted.kind, wanted.credential)
    if waiting and is_same and waiting.by != RECOVERY:
        return waiting
    return replace(wanted, by=login())


def _passed_over(case: Case, now: float) -> list[str]:
    notes = []
    for place in case.destinations:
        why = place.obstacle or place.objection or (None if place.is_in_pool else "it is not in its pool")
        if why and place.credential != case.credential and not case.quarantines(place.credential, now):
            notes.append(f"{case.worker.name}: {place.credential} was passed over: {why}")
    return notes


def _give(writer: OrderWriter, order: Order) -> Order:
    writer.cancel_recovery(order.worker, f"{order.by} has ordered its recovery")
    writer.change_worker(order.worker, dismissed_turn=None)
    return writer.give(order)
