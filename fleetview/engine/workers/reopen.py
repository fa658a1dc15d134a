"""Bringing the conversation of a past turn back. A closed worker stays closed, so it comes back as a new one."""

from contextlib import suppress

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError, LedgerError
from fleetview.core.model.launch import Launch, Place
from fleetview.core.model.turn import Turn
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.engine.fleet import WorkerResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.workers.names import as_name, free_name, require_free_name
from fleetview.engine.workers.relaunch import plan_relaunch
from fleetview.engine.workers.restart import restart
from fleetview.ledger.ledger import Ledger


def reopen(monitor: Monitor, turn: Turn, name: str | None, credential: str | None) -> WorkerResult:
    """Nothing is typed into it."""
    if turn.transcript is None or turn.agent == "generic":
        raise FleetviewError(f"turn {turn.id} was read from the screen alone, so it has no conversation to bring back")
    ledger = monitor.ledgers.writer()
    holders = ledger.workers.ever_in_conversation(turn.agent, turn.session_id or "")
    _require_not_open(turn, holders)
    draft = _draft(ledger, turn, holders)
    if not plan_relaunch(monitor.context, ledger, draft, None, None).resumes:
        raise FleetviewError(f"the conversation of turn {turn.id} is no longer on disk: {draft.transcript}")

    worker = _add(monitor, ledger, turn, draft, None if name is None else as_name(monitor, name))
    try:
        reason = f"an operator reopened turn {turn.id}"
        return restart(monitor, worker, credential, continues=False, force=False, reason=reason)
    except FleetviewError:
        with suppress(LedgerError):
            _clear_away(monitor, ledger, worker.id)
        raise


def _require_not_open(turn: Turn, holders: list[Worker]) -> None:
    for worker in holders:
        where = f"the conversation of turn {turn.id} is that of {worker.name} ({worker.id})"
        if worker.state is WorkerState.RUNNING or worker.is_restarting:
            raise FleetviewError(f"{where}, which is running")
        if worker.state is WorkerState.LOST and not (worker.is_headless or worker.is_paneless):
            raise FleetviewError(f"{where}, which is lost: `fleetview restore {worker.id} --yes` brings it back")


def _draft(ledger: Ledger, turn: Turn, holders: list[Worker]) -> Worker:
    """The conversation may have gone on after the turn, and on another account."""
    last_turn = ledger.turns.last_in_conversation(turn)
    where: Turn | Worker = last_turn
    earlier = ledger.workers.get(last_turn.worker)
    last_holder = max(holders, key=lambda worker: worker.ended_at or 0, default=None)
    if last_holder and last_holder.transcript and (last_holder.ended_at or 0) >= last_turn.started_at:
        earlier = where = last_holder
    launch = replace(earlier.launch, shell=None) if earlier else Launch()
    return Worker(
        name=turn.name,
        agent=turn.agent,
        state=WorkerState.LOST,
        cwd=where.cwd,
        # The launch has the variables of the earlier worker's last credential.
        credential=earlier.credential if earlier else last_turn.credential,
        model=where.model,
        session_id=turn.session_id,
        transcript=where.transcript,
        launch=launch,
        place=Place(width=earlier.place.width, height=earlier.place.height) if earlier else Place(),
        is_acknowledged=True,
    )


def _add(monitor: Monitor, ledger: Ledger, turn: Turn, draft: Worker, name: str | None) -> Worker:
    context = monitor.context
    with ledger.transaction():
        _require_not_open(turn, ledger.workers.ever_in_conversation(turn.agent, turn.session_id or ""))
        if name:
            require_free_name(monitor, name)
        named = replace(draft, name=name or free_name(monitor, draft.name))
        return ledger.workers.add(context.socket, named, context.clock.now())


def _clear_away(monitor: Monitor, ledger: Ledger, worker_id: str) -> None:
    context = monitor.context
    with ledger.transaction():
        writer = OrderWriter(ledger, context.socket, context.clock.now())
        worker = writer.worker(worker_id)
        if worker.state is not WorkerState.LOST or worker.is_restarting:
            return
        writer.discard_worker(worker)
