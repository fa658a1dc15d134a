"""From a launcher that has been started to an agent that has come up, or has not."""

from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.launch import Place
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.text.format import one_line
from fleetview.engine.context import Context
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.workers.seats import Seat, SeatKind, capture_seat, find_seat, pane_control, set_options
from fleetview.host.tickets import launcher_command
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import ticket_path

LONGEST_START = 60.0
_SHELL_REACTS = 2.0  # a shell that has the terminal again so long after the launcher was typed has seen it end
_LAST_ROWS = 3


def launch_in_new_pane(context: Context, ledger: Ledger, worker: Worker, place: Place, folder: str) -> None:
    """Its ticket and its arrival must be stored already, because the watcher may find the agent before this returns."""
    new = pane_control(context).make(place, folder, launcher_command(ticket_path(worker.id)))
    set_options(context, worker, new.id)
    with ledger.transaction():
        writer = OrderWriter(ledger, context.socket, context.clock.now())
        stored = writer.worker(worker.id)
        if stored.arrival:
            place = replace(place, server=new.server, pane=new.id)
            writer.save_worker(stored, replace(stored, place=place, arrival=replace(stored.arrival, pane=new.id)))


def has_come_up(context: Context, worker: Worker, pane: Pane | None, seconds_since_launch: float) -> bool:
    """Whether it shows its input box or a dialog. Raises `FleetviewError` if it never will.

    One that lives and shows a screen that no rule knows gets the benefit of the doubt in the end.
    """
    is_late = seconds_since_launch > LONGEST_START
    if worker.arrival is None and worker.state is WorkerState.RUNNING:
        return is_late or (pane is not None and pane.id == worker.pane and _is_drawn(pane))
    if worker.arrival and worker.arrival.pane is None and not is_late:
        return False  # its pane is not known until the watcher finds it
    seat = find_seat(context, worker)
    is_back_at_shell = seat.kind is SeatKind.SHELL and seconds_since_launch > _SHELL_REACTS
    if worker.arrival is None or is_back_at_shell or seat.kind in (SeatKind.DEAD_PANE, SeatKind.GONE):
        raise FleetviewError(f"{worker.agent} ended as soon as it was started{_last_words(context, worker, seat)}")
    if is_late:
        raise FleetviewError(f"no {worker.agent} has come up in its pane{_last_words(context, worker, seat)}")
    return False


def _is_drawn(pane: Pane) -> bool:
    """A resumed agent has a state from its transcript alone, long before it shows anything."""
    return pane.state not in (State.UNKNOWN, State.DEAD) and not pane.is_screen_unknown


def _last_words(context: Context, worker: Worker, seat: Seat) -> str:
    """tmux's notice of a death pushes the top row out of view."""
    found = capture_seat(context, worker, seat, history=1)
    if found is None:
        return ""
    shown = found.rows[: found.position[1] + 1] if seat.kind is SeatKind.SHELL else found.rows
    rows = [row.strip() for row in shown if row.strip()]
    return f": {one_line(' '.join(rows[-_LAST_ROWS:]), 300)}" if rows else ""
