"""An operator's `restart` and `restore`: each gives a restart order, and stays until it has been carried out."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.credentials.health import blocking_model
from fleetview.core.credentials.ranking import Load, least_loaded
from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError, LedgerError, NoCredentialError, TmuxError
from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.queue import planned_order
from fleetview.core.text.match import no_such_name
from fleetview.engine.credentials.load import load_elsewhere
from fleetview.engine.credentials.placement import known_credentials
from fleetview.engine.fleet import RestoreResult, WorkerResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.carrier import FAILURES_IN_A_ROW
from fleetview.engine.orders.login import login
from fleetview.engine.orders.own_orders import see_through
from fleetview.engine.read.workers import as_shown, pane_of, result_for
from fleetview.engine.workers.relaunch import destinations, plan_relaunch
from fleetview.engine.workers.seats import SeatKind, find_seat


def restart(
    monitor: Monitor,
    worker: Worker,
    credential: str | None,
    continues: bool,
    force: bool,
    reason: str = "an operator restarted it",
) -> WorkerResult:
    _require_restartable(worker)
    if worker.state is WorkerState.CLOSED and worker.pane is None:
        raise FleetviewError(f"{worker.name} ({worker.id}) is closed, and its pane is gone")
    turn = monitor.ledgers.turn(worker.latest_turn)
    pane = pane_of(monitor, worker)
    open_turn = (pane.open_turn if pane else None) or (turn.id if turn and turn.is_open else None)
    if open_turn and not force:
        raise FleetviewError(f"{worker.name} is in turn {open_turn}; `--force` restarts it anyway")
    has_work = continues and (worker.unfinished or open_turn is not None)
    target = _named(monitor, worker, credential) if credential else _healthy(monitor, worker, has_work)
    order = _order_for(monitor, worker, target, has_work, reason)
    done = _carry_out(monitor, replace(order, is_forced=force, is_restore=_has_no_pane(monitor, worker)))
    see_through(monitor, [worker.id])
    return result_for(monitor, worker.id, done.notes)


def restore(monitor: Monitor, named: Sequence[Worker], confirmed: bool, continues: bool) -> RestoreResult:
    lost, notes, failures = _restorable(monitor, named)
    if not confirmed:
        return _preview(monitor, lost, notes, failures)
    restored = []
    failed_in_a_row = 0
    for position, worker in enumerate(lost):
        if failed_in_a_row == FAILURES_IN_A_ROW:
            failures.append(f"{FAILURES_IN_A_ROW} in a row have failed, so {len(lost) - position} more were not tried")
            break
        try:
            done = _restore_one(monitor, worker.id, continues)
        except LedgerError:
            raise
        except FleetviewError as error:
            failures.append(f"{worker.name} ({worker.id}): {error}")
            failed_in_a_row += 1
            continue
        failed_in_a_row = 0
        if done:
            restored.append(worker.id)
            notes += [f"{worker.name}: {note}" for note in done.notes]
    see_through(monitor, restored)
    results = [result_for(monitor, worker_id) for worker_id in restored]
    for result in results:
        notes += [f"{result.worker.name}: {note}" for note in result.notes]
        notes += [f"{result.worker.name} needs input: {result.asks}"] if result.asks else []
    return RestoreResult(tuple(result.worker for result in results), tuple(notes), tuple(failures))


def _has_no_pane(monitor: Monitor, worker: Worker) -> bool:
    """The watcher sees a process end before it sees that its pane has closed, so tmux is asked."""
    if worker.pane is None:
        return True
    return worker.state is WorkerState.LOST and find_seat(monitor.context, worker).kind is SeatKind.GONE


def _require_restartable(worker: Worker) -> None:
    if worker.is_closed_by_order:
        raise FleetviewError(f"{worker.name} ({worker.id}) is closed")
    if worker.is_headless:
        raise FleetviewError(f"{worker.name} is a headless run, which has no conversation to go on with in a pane")
    if worker.is_paneless:
        raise FleetviewError(f"{worker.name} runs in no pane, so it cannot be started again in one")
    if (worker.is_declared and not worker.transcript) or worker.agent == "generic":
        raise FleetviewError(f"only @fleetview-agent says what {worker.name} is, so it is not known how to start it")


def _restorable(monitor: Monitor, named: Sequence[Worker]) -> tuple[list[Worker], list[str], list[str]]:
    """Those to restore; notes on those that are left; and why some that were named cannot be."""
    stored = monitor.ledgers.current.workers.in_state(monitor.context.socket, WorkerState.LOST)
    went_with_server = [worker for worker in stored if worker.went_with_server and not worker.is_acknowledged]
    lost = []
    notes: list[str] = []
    failures: list[str] = []
    for worker in {worker.id: worker for worker in named or went_with_server}.values():
        try:
            if worker.state is WorkerState.CLOSED:
                raise FleetviewError(f"{worker.name} ({worker.id}) is closed, and a closed worker is never restored")
            _require_restartable(worker)
        except FleetviewError as error:
            (failures if named else notes).append(str(error))
            continue
        if worker.state is WorkerState.RUNNING:
            notes.append(f"{worker.name} is running")
        else:
            lost.append(worker)
    for worker in stored:
        if not named and worker.unfinished and not worker.went_with_server and not worker.is_acknowledged:
            notes.append(f"{worker.name} was lost earlier: `fleetview restore {worker.id}` names it")
    return lost, notes, failures


def _preview(monitor: Monitor, lost: Sequence[Worker], notes: list[str], failures: list[str]) -> RestoreResult:
    for worker in lost:
        try:
            relaunch = plan_relaunch(monitor.context, monitor.ledgers.current, worker, None, None)
        except LedgerError:
            raise
        except FleetviewError as error:
            notes.append(f"{worker.name} would not come back: {error}")
        else:
            notes += [f"{worker.name}: it cannot keep {gap}" for gap in relaunch.gaps]
    return RestoreResult(tuple(as_shown(monitor, lost)), tuple(notes), tuple(failures))


def _restore_one(monitor: Monitor, worker_id: str, continues: bool) -> Order | None:
    """None if someone else has brought it back, or closed it, meanwhile."""
    worker = monitor.ledgers.writer().workers.get(worker_id)
    if worker is None or worker.state is not WorkerState.LOST:
        return None
    order = _order_for(monitor, worker, None, continues and worker.unfinished, "an operator restored it")
    try:
        return _carry_out(monitor, replace(order, is_restore=True))
    except _AlreadyBackError:
        return None


class _AlreadyBackError(FleetviewError):
    """Another order has given the worker a new agent since it was read."""


def _named(monitor: Monitor, worker: Worker, typed: str) -> str:
    credentials = known_credentials(monitor)
    state = credentials.get(typed)
    if state is None or state.agent != worker.agent:
        own = [name for name, known in credentials.by_name.items() if known.agent == worker.agent]
        raise no_such_name(f"{worker.agent} credential", typed, own)
    quarantines = blocking_model(state, worker.model, monitor.context.clock.now())
    if quarantines:
        raise NoCredentialError(f"{state.name} is quarantined: {quarantines[0].reason}")
    return state.name


def _healthy(monitor: Monitor, worker: Worker, has_work: bool) -> str | None:
    """None to stay. An agent that has died comes back where it was if need be, and its work waits for the reset."""
    credentials = known_credentials(monitor)
    now = monitor.context.clock.now()
    if not blocking_model(credentials.get(worker.credential), worker.model, now):
        return None
    healthy = []
    passed_over = []
    for place in destinations(monitor.context, monitor.ledgers.current, worker):
        state = credentials.get(place.credential)
        why_not = place.obstacle or place.objection or (None if place.is_in_pool else "it is in another pool")
        if state and not blocking_model(state, worker.model, now):
            if why_not:
                passed_over.append(f"; {state.name} was passed over: {why_not}")
            else:
                healthy.append(state)
    if healthy:
        load = _load(monitor).over_accounts(credentials.by_name, load_elsewhere(monitor.ledgers.current, now))
        return least_loaded(healthy, load, worker.model, now).name
    if has_work and worker.state is WorkerState.RUNNING:
        raise NoCredentialError(f"{worker.credential} is quarantined, and no other can take it{''.join(passed_over)}")
    return None


def _load(monitor: Monitor) -> Load:
    load = Load()
    for pane in monitor.view.panes:
        if pane.credential and pane.state is not State.DEAD:
            load.count(pane.credential, pane.state)
    for order in monitor.ledgers.writer().orders.live_recoveries(monitor.context.socket):
        if order.moved_from and order.credential:
            load.count(order.credential, State.WORKING)
    return load


def _order_for(monitor: Monitor, worker: Worker, target: str | None, has_work: bool, reason: str) -> Order:
    own = known_credentials(monitor).present_name(worker.credential)
    return Order(
        OrderKind.RESTART,
        worker.id,
        login(),
        monitor.context.clock.now(),
        name=worker.name,
        reason=reason,
        text=monitor.context.settings.recovery.prompt if has_work else None,
        continues=worker.latest_turn,
        credential=target or own,
        moved_from=own if target not in (None, own) else None,
        process=worker.process,
    )


def _carry_out(monitor: Monitor, order: Order) -> Order:
    """Returns it when it is done. A restart that is under way already stands in for it."""
    ledger = monitor.ledgers.writer()
    carrier = monitor.carrier()
    with ledger.transaction():
        writer = OrderWriter(ledger, monitor.context.socket, order.given_at)
        live = ledger.orders.live_of_worker(order.worker)
        planned = planned_order(live)
        if planned and planned.kind is OrderKind.RESTART and (planned.carrier or planned.state is OrderState.RUNNING):
            if order.moved_from and planned.credential != order.credential:
                raise FleetviewError(f"order {planned.id} is restarting {order.name} on {planned.credential} just now")
            order = planned
        elif writer.worker(order.worker).process != order.process:
            raise _AlreadyBackError(f"{order.name} has just been restarted")
        else:
            _end_typing(writer, live, order)
            writer.cancel_recovery(order.worker, order.reason)
            order = writer.give(replace(order, carrier=carrier.identity))
    carrier.own_workers.add(order.worker)
    while order.is_live:
        monitor.advance(monitor.context.clock.deadline(1))
        stale = monitor.read_view().stale
        if stale:
            raise TmuxError(f"{stale}; order {order.id} has not ended")
        order = monitor.ledgers.writer().orders.get(order.id) or order
        if order.state is OrderState.WAITING and order.waits_for:
            raise FleetviewError(f"{order.name} was not restarted: {order.waits_for}")
    if order.state is not OrderState.DONE:
        raise FleetviewError(order.error or f"order {order.id} was {order.state}")
    return order


def _end_typing(writer: OrderWriter, live: Sequence[Order], restart: Order) -> None:
    """An order that is half typed would keep the restart waiting, perhaps for ever."""
    for typed in (order for order in live if order.state is OrderState.RUNNING):
        if not restart.is_forced and not restart.is_restore:
            raise FleetviewError(f"order {typed.id} is being typed into {restart.name}; `--force` restarts it anyway")
        writer.end(typed, OrderState.FAILED, "its agent was restarted before it had been seen to take it")
        writer.hold_queue(restart.worker)
