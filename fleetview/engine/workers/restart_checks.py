"""What must hold before a restart touches anything. Each refusal is a way in which it would lose work, or do harm."""

from msgspec.structs import replace

from fleetview.core.credentials.health import blocking_model
from fleetview.core.model.enums import Activity, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.order import Order
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, Turn
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.text.format import one_line
from fleetview.engine.context import Context
from fleetview.engine.credentials.placement import known_credentials
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.orders.obstacles import NotYetError
from fleetview.engine.workers.relaunch import Relaunch
from fleetview.engine.workers.seats import Seat, SeatKind, is_shell_untouched
from fleetview.host.liveness import is_alive
from fleetview.host.processes import Process
from fleetview.ledger.ledger import Ledger

_SHELL_SETTLES = 3.0  # for so long after an agent's end, its shell may still be drawing its prompt


def is_by_policy(order: Order) -> bool:
    """Also on `recover`. An operator's `restart` is told what it loses, where the policy must lose nothing."""
    return order.attempt > 0


def require_wanted(order: Order, worker: Worker, pane: Pane | None, living: Process | None) -> None:
    if worker.is_closed_by_order:
        raise FleetviewError(f"{worker.name} is closed")
    if order.is_restore and living:
        raise FleetviewError(f"{worker.name} is running again already")
    if living and living.is_suspended() and worker.launch.shell:
        raise FleetviewError(f"{worker.name} is suspended, and its shell is in use: `fg` brings it back first")
    has_just_died = living is None and worker.state is WorkerState.RUNNING
    if has_just_died or (living and pane is None):
        raise NotYetError  # the watcher has yet to say what has become of it


def require_healthy_target(monitor: Monitor, order: Order, worker: Worker) -> None:
    """The policy will choose again."""
    state = known_credentials(monitor).get(order.credential)
    if order.moved_from and blocking_model(state, worker.model, monitor.context.clock.now()):
        raise NotYetError(f"{order.credential} is quarantined")


def require_only_holder(ledger: Ledger, worker: Worker) -> None:
    """One conversation never runs twice at once."""
    for other in ledger.workers.in_conversation(worker.agent, worker.session_id or ""):
        is_running = other.process is not None and is_alive(other.process)
        if other.id != worker.id and (is_running or other.is_restarting):
            raise FleetviewError(f"the conversation of {worker.name} is open in {other.name} ({other.id})")


def with_losses(order: Order, worker: Worker, turn: Turn | None, relaunch: Relaunch, living: Process | None) -> Order:
    """The order with a note for all that the restart cannot keep.

    An agent that may have lost a restriction must not go to work unwatched, and one that has lost its conversation
    has nothing to continue.
    """
    notes = [f"it cannot keep {gap}" for gap in relaunch.gaps]
    is_halted = bool(relaunch.gaps) and not order.is_forced
    if turn and _is_in_conversation(turn, worker) and not relaunch.resumes:
        if living and not order.is_forced:
            raise FleetviewError(f"the conversation of {order.name} cannot be found, and would be lost")
        notes.append("its conversation cannot be found, so it starts a new one")
        is_halted = True
    if notes and is_by_policy(order):
        raise FleetviewError(f"{order.name} needs the operator: {'; '.join(notes)}")
    if is_halted and order.text:
        notes.append("its work was not continued: look at it, and then `fleetview recover` does that")
    return replace(order, notes=tuple(notes), is_halted=is_halted)


def _is_in_conversation(turn: Turn, worker: Worker) -> bool:
    """One that was begun by clearing the last has nothing in it yet."""
    is_of_earlier = turn.session_id not in (None, worker.session_id)
    return PROMPT_NOT_TAKEN not in turn.diagnostics and not is_of_earlier


def after_last_look(monitor: Monitor, order: Order, pane: Pane) -> Order:
    """At the screen of an agent that still lives."""
    parsed = PaneInput(monitor.context, monitor.checkpoint(pane).run, pane.name).parse_now()
    # A CLI that retries a limit for hours looks busy meanwhile.
    is_busy = parsed.activity is Activity.BUSY and pane.state not in (State.EXHAUSTED, State.DEAD)
    background = parsed.background or pane.background
    if not is_by_policy(order):
        if is_busy and not order.is_forced:
            raise FleetviewError(f"{pane.name} is at work; `--force` restarts it anyway")
        notes = [f"its input box held: {one_line(parsed.draft, 400)}"] if parsed.draft else []
        notes += [f"this was still running: {background}"] if background else []
        return replace(order, notes=(*order.notes, *notes))
    if is_busy:
        raise NotYetError
    if parsed.draft or parsed.queued:
        raise NotYetError(f"{pane.name} holds someone's draft in its input box", needs_operator=True)
    if pane.state is State.NEEDS_INPUT and (parsed.in_turn or parsed.activity is not Activity.DIALOG):
        raise NotYetError(f"{pane.name} needs input: {pane.reason}", needs_operator=True)
    if background:
        raise NotYetError(f"its background work: {background}")
    return order


def require_seat(context: Context, order: Order, worker: Worker, seat: Seat) -> Seat:
    """For an agent that has ended. A restore leaves a pane that is someone else's by now, and makes a new one."""
    if seat.kind is SeatKind.DEAD_PANE or (seat.kind is SeatKind.SHELL and is_shell_untouched(context, worker, seat)):
        return seat
    is_early = 0 <= context.clock.now() - (worker.ended_at or 0) < _SHELL_SETTLES
    if is_early and seat.kind is not SeatKind.GONE and worker.shell_screen is None and not worker.is_restarting:
        raise NotYetError
    if order.is_restore:
        return Seat(SeatKind.GONE, seat.server)
    cause = {
        SeatKind.SHELL: "its shell may have been used since its agent ended, so nothing was typed there",
        SeatKind.OCCUPIED: "something else runs in its pane now",
        SeatKind.GONE: "its pane is gone",
    }[seat.kind]
    raise FleetviewError(f"{worker.name}: {cause}. `fleetview restore {worker.id} --yes` gives it a new pane")
