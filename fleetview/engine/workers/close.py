"""Closing a worker. No file is removed: its conversation, its folder and its worktree stay as they are."""

from contextlib import suppress

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError, TmuxError
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.login import login
from fleetview.engine.orders.operator import call_off_recovery
from fleetview.engine.orders.own_orders import finish_restart
from fleetview.engine.read.workers import as_shown, await_worker, pane_of
from fleetview.engine.watch.wrappers import is_interactive_shell
from fleetview.engine.workers.relaunch import stop_detached_turn
from fleetview.engine.workers.restart_order import TIME_TO_END
from fleetview.engine.workers.seats import SeatKind, find_seat, pane_control
from fleetview.host.ending import Ending
from fleetview.host.processes import Process


def close(monitor: Monitor, worker: Worker, force: bool) -> Worker:
    context = monitor.context
    if worker.is_restarting:
        call_off_recovery(monitor, worker.id, "closed it")
        finish_restart(monitor, worker.id)
        worker = monitor.ledgers.writer().workers.get(worker.id) or worker
    pane = pane_of(monitor, worker)
    is_at_work = pane is not None and (pane.open_turn is not None or pane.state in (State.WORKING, State.STALLED))
    living = Process.revive(worker.process) if worker.process else None
    if living and is_interactive_shell(living):
        raise FleetviewError(f"the process of {worker.name} is its pane's shell: unset @fleetview-agent instead")

    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        writer = OrderWriter(ledger, context.socket, context.clock.now())
        stored = writer.worker(worker.id)
        is_at_work = is_at_work or any(turn.is_open for turn in ledger.turns.changeable(stored.run or 0))
        if is_at_work and not force:
            raise FleetviewError(f"{worker.name} is in a turn; `--force` closes it anyway")
        if stored.is_restarting or stored.process != worker.process:
            raise FleetviewError(f"{worker.name} is being restarted; close it when that is over")
        writer.cancel_all(worker.id, f"{login()} closed its worker")
        writer.change_worker(worker.id, is_closed_by_order=True, arrival=None)
        if living is None:
            writer.change_worker(worker.id, state=WorkerState.CLOSED, ended_at=stored.ended_at or writer.now)

    if living:
        _end(monitor, living)
    if is_at_work:
        stop_detached_turn(context, worker)
    _remove_dead_pane(monitor, worker)
    closed = await_worker(monitor, worker.id, lambda now, _: now.state is WorkerState.CLOSED and now.pane is None)
    return as_shown(monitor, [closed])[0]


def _end(monitor: Monitor, process: Process) -> None:
    clock = monitor.context.clock
    ending = Ending(process)
    for signal in (ending.ask, ending.insist):
        signal()
        deadline = clock.deadline(TIME_TO_END)
        while not ending.is_over and not deadline.has_passed:
            monitor.advance(clock.deadline(0.05))
    if not ending.is_over:
        raise FleetviewError(f"process {process.pid} does not end")


def _remove_dead_pane(monitor: Monitor, worker: Worker) -> None:
    """A pane that lives on has a shell, or a script that is not the agent."""
    context = monitor.context
    deadline = context.clock.deadline(1)
    with suppress(TmuxError):
        seat = find_seat(context, worker)
        while seat.kind is SeatKind.OCCUPIED and seat.shell is None and not deadline.has_passed:
            context.clock.sleep(0.05)  # tmux has yet to notice
            seat = find_seat(context, worker)
        if seat.kind is SeatKind.DEAD_PANE and seat.listed:
            pane_control(context).remove(seat.listed.id)
