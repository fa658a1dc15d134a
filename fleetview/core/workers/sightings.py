"""From what the watcher sees of an agent to its worker's row.

A worker is closed when its agent goes with no open turn while its tmux server lives, because people quit agents all
day and tmux often keeps no exit status. It is lost when its agent goes in a turn, or with its server.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import ProcessId, turn_number
from fleetview.core.model.launch import Launch, Place
from fleetview.core.model.worker import Worker, WorkerState

SHUTDOWN = 5.0
"""A machine that shuts down ends its agents up to so many seconds before their tmux server."""

# A shell, and a program that tidies up first, report a signal as 128 and its number.
_ON_PURPOSE = (
    *("signal SIGHUP", "signal SIGINT", "signal SIGTERM"),
    *("exit status 129", "exit status 130", "exit status 143"),
)
_CLEAN_EXIT = "exit status 0"


class LatestTurn(Struct, frozen=True):
    """As much of an agent's latest turn as its worker needs."""

    id: str
    outcome: Outcome
    is_unfinished: bool
    is_undone: bool  # it has been cleared or rewound
    predates_process: bool


class Sighting(Struct, frozen=True):
    """One run as the watcher has it. An empty field says nothing."""

    name: str = ""
    pane: str | None = None  # None once it has left its pane
    target: str = ""
    cwd: str = ""
    credential: str | None = None
    model: str | None = None
    session_id: str | None = None
    transcript: str | None = None
    process: ProcessId | None = None
    launch: Launch | None = None
    place: Place | None = None
    turn: LatestTurn | None = None
    is_headless: bool = False
    is_declared: bool = False
    is_exempt: bool | None = None
    has_ended: bool = False
    exit_status: str | None = None
    has_lost_server: bool = False
    shell_screen: int | None = None


class Circumstances(Struct, frozen=True):
    """What else bears on a worker whose run has news."""

    now: float
    boot: str
    last_pass_at: float  # of whoever watched before this pass
    has_orders: bool = False


def was_ended_on_purpose(exit_status: str | None) -> bool:
    return exit_status in _ON_PURPOSE


def after_sighting(worker: Worker, seen: Sighting, circumstances: Circumstances) -> Worker:
    if worker.is_restarting:
        # A new pane may not have been given its options yet, and they are taken from here.
        place = seen.place and replace(seen.place, credential_option=worker.place.credential_option)
        seen = replace(seen, name="", is_exempt=None, place=place)
    worker = _with_turn(worker, seen)
    worker = replace(
        worker,
        pane=seen.pane,
        target=seen.target or worker.target,
        cwd=seen.cwd or worker.cwd,
        credential=seen.credential or worker.credential,
        model=seen.model or worker.model,
        session_id=seen.session_id if seen.transcript else worker.session_id,
        transcript=seen.transcript or worker.transcript,
        process=seen.process,
        place=seen.place or worker.place,
        is_headless=seen.is_headless,
        is_declared=seen.is_declared,
        is_exempt=worker.is_exempt if seen.is_exempt is None else seen.is_exempt,
    )
    if seen.launch and not worker.given_argv:
        worker = replace(worker, launch=seen.launch)
    if seen.has_ended:
        return _ended(worker, seen, circumstances)
    return replace(worker, name=seen.name or worker.name, state=WorkerState.RUNNING, boot=circumstances.boot)


def come_back(worker: Worker) -> Worker:
    """An agent has been found for a worker that had none, or that was waiting for a new one."""
    arrival = worker.arrival
    return replace(
        worker,
        state=WorkerState.RUNNING,
        ended_at=None,
        exit_status=None,
        last_alive_at=None,
        shell_screen=None,
        went_with_server=False,
        was_left_dead=False,
        is_acknowledged=False,
        is_resumed=worker.latest_turn is not None,
        has_returned=worker.run is not None,
        arrival=None,
        launch=arrival.launch if arrival and arrival.launch else worker.launch,
        given_argv=arrival.argv if arrival else (),
        takes_up=arrival.continues if arrival else None,
    )


def taken_by_shutdown(ended: Sequence[Worker], server_last_seen: float) -> list[Worker]:
    """Of the workers of a server that has gone, those that only seemed to end by themselves, as they are then.

    One with no exit status was most likely quit, unless all the others went at the same moment.
    """
    last = []
    for worker in ended:
        is_just_before = (worker.last_alive_at or 0) >= server_last_seen - SHUTDOWN
        if is_just_before and not worker.is_closed_by_order:
            last.append(worker)
    went_together = len(last) > 1 and not any(worker.went_with_server for worker in last)
    taken = []
    for worker in last:
        was_signalled = was_ended_on_purpose(worker.exit_status) or (went_together and worker.exit_status is None)
        if not worker.went_with_server and (was_signalled or worker.state is WorkerState.LOST):
            taken.append(replace(worker, state=WorkerState.LOST, went_with_server=True))
    return taken


def _with_turn(worker: Worker, seen: Sighting) -> Worker:
    turn = seen.turn
    if turn is None:
        return worker
    # A resumed conversation shows the last turn that its CLI recorded, which may not be the last that it had.
    is_earlier = (turn_number(turn.id) or 0) < (turn_number(worker.latest_turn) or 0)
    if is_earlier and seen.session_id in (None, worker.session_id):
        return worker
    was_undone = turn.id == worker.latest_turn == worker.released_turn and not worker.unfinished
    return replace(
        worker,
        latest_turn=turn.id,
        unfinished=turn.is_unfinished and not turn.is_undone and not was_undone,
        is_resumed=turn.predates_process,
        released_turn=turn.id if turn.is_undone else worker.released_turn,
        takes_up=worker.takes_up if turn.id == worker.takes_up else None,
    )


def _ended(worker: Worker, seen: Sighting, circumstances: Circumstances) -> Worker:
    was_running = worker.state is WorkerState.RUNNING
    if was_running:
        worker = replace(worker, ended_at=circumstances.now, last_alive_at=circumstances.last_pass_at or None)
    if was_running and not worker.unfinished and worker.is_dismissed and not _went_in_turn(seen):
        worker = replace(worker, dismissed_turn=None)  # that order was not about this death
    if worker.shell_screen is None:
        worker = replace(worker, shell_screen=seen.shell_screen)
    if not worker.is_restarting:
        worker = replace(worker, exit_status=seen.exit_status)
    if worker.is_closed_by_order:
        return replace(worker, state=WorkerState.CLOSED)
    has_plans = circumstances.has_orders and not was_ended_on_purpose(worker.exit_status)
    was_to_go_on = worker.state is WorkerState.LOST and (worker.is_restarting or has_plans)
    if seen.has_lost_server and (was_running or was_to_go_on):
        return replace(worker, state=WorkerState.LOST, went_with_server=True)
    has_crashed = seen.exit_status not in (None, _CLEAN_EXIT, *_ON_PURPOSE)
    if _went_in_turn(seen) or worker.is_restarting or (has_crashed and circumstances.has_orders):
        return replace(worker, state=WorkerState.LOST)
    return replace(worker, state=WorkerState.CLOSED) if was_running else worker


def _went_in_turn(seen: Sighting) -> bool:
    turn = seen.turn
    return turn is not None and turn.outcome in (Outcome.OPEN, Outcome.WORKER_EXITED) and not turn.predates_process
