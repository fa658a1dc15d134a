"""Starting a new worker, in a tmux session of its own."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.base import Mode
from fleetview.core.model.errors import FleetviewError, LedgerError, TmuxError, UsageError
from fleetview.core.model.launch import Arrival, Place
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.text.format import one_line
from fleetview.engine.credentials.placement import end_reservation
from fleetview.engine.fleet import LaunchPlan, SendRequest, StartRequest, WorkerResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.launch import launch_of_plan, plan_start
from fleetview.engine.orders.own_orders import see_through
from fleetview.engine.orders.queueing import draft_prompt
from fleetview.engine.read.workers import pane_of, result_for
from fleetview.engine.workers.arrival import has_come_up, launch_in_new_pane
from fleetview.engine.workers.names import as_name, free_name, require_free_name
from fleetview.engine.workers.seats import SeatKind, find_seat, pane_control
from fleetview.host.tickets import Ticket, withdraw_ticket, write_ticket
from fleetview.host.worktrees import make_worktree
from fleetview.settings.paths import ticket_path


def start(monitor: Monitor, request: StartRequest) -> WorkerResult:
    """All that can be checked is checked before a worktree or a pane is made."""
    agent = monitor.context.agent(request.agent)
    folder = _folder_of(request)
    name = as_name(monitor, request.name) if request.name is not None else None
    if name:
        require_free_name(monitor, name)
    prompt = draft_prompt(monitor, SendRequest(request.prompt), agent.name) if request.prompt is not None else None
    plan = plan_start(monitor, agent.name, request.arguments, request.credential, folder)
    try:
        _require_interactive(monitor, agent.name, plan)
        if request.worktree is not None:
            plan = replace(plan, folder=make_worktree(folder, request.worktree))
        worker = _add_worker(monitor, agent.name, name, request, plan)
        _launch(monitor, worker, plan)
    finally:
        with suppress(LedgerError):
            end_reservation(monitor, plan.credential)
    if prompt:
        ledger = monitor.ledgers.writer()
        with ledger.transaction():
            writer = OrderWriter(ledger, monitor.context.socket, monitor.context.clock.now())
            writer.give(replace(prompt, worker=worker.id, name=worker.name))
        see_through(monitor, [worker.id], with_prompts=True)
    return result_for(monitor, worker.id, with_prompts=True)


def _folder_of(request: StartRequest) -> str:
    # Unlike those of `Path`, these two raise nothing for an unknown user or a name that is too long.
    folder = os.path.expanduser(request.folder or ".")  # noqa: PTH111
    if not os.path.isdir(folder):  # noqa: PTH112
        raise UsageError(f"{one_line(folder)} is no folder")
    return os.path.realpath(folder)


def _require_interactive(monitor: Monitor, agent: str, plan: LaunchPlan) -> None:
    program = plan.argv[0]
    if not shutil.which(program, path=plan.environment(os.environ).get("PATH")):
        raise FleetviewError(f"{program} is not on the PATH")
    if monitor.context.agent(agent).recognise(program, plan.argv, program) is not Mode.INTERACTIVE:
        raise UsageError(f"with these arguments {program} takes no prompts; `fleetview run` is for that")


def _add_worker(monitor: Monitor, agent: str, name: str | None, request: StartRequest, plan: LaunchPlan) -> Worker:
    context = monitor.context
    ledger = monitor.ledgers.writer()
    launch = launch_of_plan(context, agent, plan)
    folder = plan.folder or "/"
    with ledger.transaction():
        if request.worktree is not None:
            _require_own_worktree(monitor, folder)
        if name:
            require_free_name(monitor, name)
        else:
            name = free_name(monitor, Path(request.worktree or folder).name or agent)
        now = context.clock.now()
        worker = ledger.workers.add(context.socket, Worker(name, agent, cwd=folder, launch=launch), now)
        arrival = Arrival(now, launch, (*launch.program, *launch.options), ticket=str(ticket_path(worker.id)))
        return OrderWriter(ledger, context.socket, now).change_worker(worker.id, arrival=arrival)


def _require_own_worktree(monitor: Monitor, folder: str) -> None:
    for other in monitor.ledgers.writer().workers.in_state(monitor.context.socket, WorkerState.RUNNING):
        if other.cwd == folder:
            raise FleetviewError(f"{other.name} works in {folder} already: choose another branch, or give it as --dir")


def _launch(monitor: Monitor, worker: Worker, plan: LaunchPlan) -> None:
    context = monitor.context
    ledger = monitor.ledgers.writer()
    began = context.clock.monotonic()
    try:
        write_ticket(ticket_path(worker.id), Ticket(plan.argv, worker.cwd, plan.environment(os.environ)))
        place = Place(session=pane_control(context).free_session_name(worker.name))
        launch_in_new_pane(context, ledger, worker, place, worker.cwd)
        while True:
            monitor.advance(context.clock.deadline(0.2))
            monitor.read_view()
            worker = ledger.workers.get(worker.id) or worker
            if has_come_up(context, worker, pane_of(monitor, worker), context.clock.monotonic() - began):
                return
    except FleetviewError:
        with suppress(LedgerError, TmuxError):
            _clear_away(monitor, worker.id)
        raise


def _clear_away(monitor: Monitor, worker_id: str) -> None:
    """The error has quoted what its pane showed."""
    context = monitor.context
    ledger = monitor.ledgers.writer()
    withdraw_ticket(ticket_path(worker_id))
    with ledger.transaction():
        writer = OrderWriter(ledger, context.socket, context.clock.now())
        worker = writer.worker(worker_id)
        writer.discard_worker(worker)
    seat = find_seat(context, worker)
    if seat.kind is SeatKind.DEAD_PANE and seat.listed:
        pane_control(context).remove(seat.listed.id)
