"""Which worker each run belongs to, and keeping that worker's row true."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.launch import Arrival, Place
from fleetview.core.model.order import OrderState, Stage
from fleetview.core.model.turn import Turn
from fleetview.core.model.turn_state import TurnPointers, TurnState
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.lifecycle import was_taken
from fleetview.core.recovery.stops import is_unfinished
from fleetview.core.workers.shell import prompt_checksum
from fleetview.core.workers.sightings import Circumstances, LatestTurn, Sighting, after_sighting, come_back
from fleetview.engine.context import Context
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.watch.start_command import StartCommand
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.git.checkout import start_point
from fleetview.host.liveness import is_alive
from fleetview.host.machine import this_machine
from fleetview.host.processes import ProcessTable, exact_start
from fleetview.host.shells import bytes_read
from fleetview.ledger.ledger import Ledger

_OFF = ("off", "no", "false", "0")
_PROMPT_DRAWN_WITHIN = 3.0  # seconds after an agent's end. A later screen may show what someone has done there
_NOTICED_AT_ONCE = 2.5


class WorkerKeeper:
    """Use it inside a transaction."""

    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._socket = context.socket
        self._ledger = ledger
        self.last_pass_at = 0.0
        self._arriving: list[Worker] | None = None

    def begin_pass(self, last_pass_at: float) -> None:
        self.last_pass_at = last_pass_at
        self._arriving = None

    def add_run(self, tracked: TrackedAgent, now: float) -> int:
        """For the worker that was waiting for it, else the ended one whose conversation it has, else a new one."""
        awaited = self._awaiting(tracked)
        known = awaited or self._in_same_conversation(tracked)
        takes_up = None
        if awaited and awaited.arrival and _lives_on(awaited):
            # Its conversation was copied for another process, and the first agent is still there.
            takes_up = awaited.arrival.continues
            self._ledger.workers.save(replace(awaited, arrival=None))
            known = None
        fresh = Worker(tracked.name, tracked.run.agent, takes_up=takes_up)
        before = known or self._ledger.workers.add(self._socket, fresh, now)
        run_id = self._ledger.runs.add(self._socket, before.id, tracked.run)
        worker = replace(come_back(before) if known else before, run=run_id)
        if before.run is None:
            process = tracked.run.process
            worker = replace(worker, start=start_point(tracked.run.cwd, exact_start(process) if process else now, now))
        tracked.stored.worker = OrderWriter(self._ledger, self._socket, now).save_worker(before, worker)
        if known:
            _go_on_from(worker, tracked)
        return run_id

    def update(self, tracked: TrackedAgent, pane: Pane, now: float) -> None:
        stored = tracked.stored
        if stored.worker is None:
            return
        seen = self._sighting(tracked, stored.worker, pane, now)
        if seen == stored.sighting:
            return
        stored.sighting = seen
        before = self._ledger.workers.get(stored.worker.id)
        if before is None or before.run not in (None, stored.run_id):
            tracked.is_superseded = True
            return
        has_orders = seen.has_ended and bool(self._ledger.orders.live_of_worker(before.id))
        circumstances = Circumstances(now, this_machine().boot, self.last_pass_at, has_orders)
        after = after_sighting(replace(before, run=stored.run_id), seen, circumstances)
        writer = OrderWriter(self._ledger, self._socket, now)
        stored.worker = writer.save_worker(before, after)
        tracked.is_superseded = after.is_closed_by_order
        if pane.turn and pane.turn.sent and not pane.turn.is_open:
            self._end_order_of(writer, pane.turn)
        if pane.turn and pane.turn.outcome is Outcome.COMPLETED and not after.is_resumed:
            writer.release_queue(after.id, held_before=pane.turn.started_at)
        has_moved_on = after.latest_turn != before.latest_turn or (before.unfinished and not after.unfinished)
        if has_moved_on and before.latest_turn:
            self._cancel_outdated(writer, after)
        if after.session_id and after.session_id != before.session_id and not seen.has_ended:
            self._close_predecessors(writer, after)

    def _awaiting(self, tracked: TrackedAgent) -> Worker | None:
        if self._arriving is None:
            self._arriving = self._ledger.workers.arriving(self._socket)
        for worker in self._arriving:
            if worker.arrival and worker.agent == tracked.run.agent and _is_arrival(tracked, worker, worker.arrival):
                self._arriving.remove(worker)
                return worker
        return None

    def _in_same_conversation(self, tracked: TrackedAgent) -> Worker | None:
        """Someone has resumed a lost worker's conversation by hand."""
        bound = tracked.transcript.position.bound
        if bound is None or bound.session_id is None or tracked.is_gone:
            return None
        for worker in self._ledger.workers.in_conversation(tracked.run.agent, bound.session_id):
            if worker.state is WorkerState.LOST and self._ledger.workers.socket_of(worker.id) == self._socket:
                return replace(worker, arrival=None)
        return None

    def _close_predecessors(self, writer: OrderWriter, successor: Worker) -> None:
        """The same, where the conversation was bound only after the new agent had a worker of its own."""
        for worker in self._ledger.workers.in_conversation(successor.agent, successor.session_id or ""):
            if worker.state is WorkerState.LOST and not worker.is_restarting:
                writer.save_worker(worker, replace(worker, state=WorkerState.CLOSED, is_closed_by_order=True))
                writer.cancel_recovery(worker.id, f"its conversation goes on in {successor.name}")
                if self._ledger.workers.socket_of(worker.id) == self._socket:
                    self._ledger.orders.hand_over(worker.id, successor.id)

    def _end_order_of(self, writer: OrderWriter, settled: Turn) -> None:
        """A turn can settle before its carrier has looked again, and the next order must be planned with it."""
        for order in self._ledger.orders.live_of_worker(settled.worker or ""):
            if order.turn != settled.id:
                continue
            if was_taken(settled):
                writer.end(order, OrderState.DONE)
            elif order.stage is Stage.TYPED or settled.outcome is Outcome.WORKER_EXITED:
                writer.end(order, OrderState.FAILED, settled.error)

    def _cancel_outdated(self, writer: OrderWriter, worker: Worker) -> None:
        for order in self._ledger.orders.live_of_worker(worker.id):
            is_outdated = order.continues != worker.latest_turn or not worker.unfinished
            if not order.is_prompt and order.state is OrderState.WAITING and is_outdated:
                writer.end(order, OrderState.CANCELLED, "its work has gone on without it")

    def _sighting(self, tracked: TrackedAgent, worker: Worker, pane: Pane, now: float) -> Sighting:
        run = tracked.run
        listed = tracked.listed
        transcript = tracked.transcript.position.ref
        has_ended = tracked.is_gone or run.left_pane
        place = None
        if listed and not (has_ended and worker.place.pane == run.pane and worker.place.server == run.server):
            size = (int(listed.width), int(listed.height))
            place = Place(run.server, run.pane, listed.session, listed.window, *size, listed.credential_option)
        return Sighting(
            name=pane.name,
            pane=None if run.left_pane or not run.pane else pane.id,
            target=pane.target,
            cwd=pane.cwd,
            credential=pane.credential,
            model=pane.model,
            session_id=transcript.session_id if transcript else None,
            transcript=transcript.path if transcript else None,
            process=run.process,
            launch=tracked.launch,
            place=place,
            turn=_latest_turn(tracked, worker, pane),
            is_headless=run.headless,
            is_declared=run.declared,
            is_exempt=listed.recover_option.strip().lower() in _OFF if listed else None,
            has_ended=has_ended,
            exit_status=run.exit_status,
            has_lost_server=tracked.lost_server,
            shell_screen=self._shell_screen(tracked, worker, now),
        )

    def _shell_screen(self, tracked: TrackedAgent, worker: Worker, now: float) -> int | None:
        died_at = tracked.run.died_at
        listed = tracked.listed
        if listed is None or listed.death or died_at is None or now - died_at > _PROMPT_DRAWN_WITHIN:
            return None
        if not tracked.screen.follows_shell:
            return None  # the cursor may still stand in the agent's last frame, behind what looks like a prompt's sign
        has_just_ended = died_at - (worker.last_alive_at or self.last_pass_at) < _NOTICED_AT_ONCE
        shell = worker.launch.shell.pid if worker.launch.shell else int(listed.pid)
        return prompt_checksum(tracked.screen.rows, tracked.screen.cursor, has_just_ended, bytes_read(shell))


def look_again_at_ended(agents: Iterable[TrackedAgent]) -> None:
    """An operator may have closed their workers, or restored them elsewhere."""
    for tracked in agents:
        if tracked.is_gone and not tracked.is_superseded and not (tracked.listed and tracked.listed.death):
            tracked.stored.sighting = None
            tracked.has_news = True


def give_arguments(tracked: TrackedAgent, worker: Worker) -> None:
    """A CLI that overwrites its arguments loses the one that names its conversation."""
    process = tracked.process
    if process and worker.given_argv and process.has_erased_arguments:
        process.argv = worker.given_argv
        tracked.ask_again()


def _is_arrival(tracked: TrackedAgent, worker: Worker, arrival: Arrival) -> bool:
    run = tracked.run
    if arrival.process:
        family = ProcessTable().family(arrival.process.pid) if is_alive(arrival.process) else ()
        return run.process is not None and any(process.pid == run.process.pid for process in family)
    if arrival.pane:
        return (run.server, run.pane) == (worker.place.server, arrival.pane)
    return tracked.listed is not None and StartCommand.of(tracked.listed).words[-1:] == [arrival.ticket]


def _lives_on(worker: Worker) -> bool:
    return worker.process is not None and is_alive(worker.process)


def _go_on_from(worker: Worker, tracked: TrackedAgent) -> None:
    give_arguments(tracked, worker)
    if tracked.state.pointers.latest is None and worker.latest_turn:
        tracked.state = TurnState(pointers=TurnPointers(latest=worker.latest_turn, predates_process=True))


def _latest_turn(tracked: TrackedAgent, worker: Worker, pane: Pane) -> LatestTurn | None:
    """A pane goes on showing the last turn of the agent before, which is no turn of this worker's."""
    turn = pane.turn
    if turn is None or not _is_of(worker, turn, pane):
        return None
    # The pointer dates the transcript's records, and says nothing of a turn that this run has and no record does.
    is_own_unrecorded = turn.key is None and tracked.state.turn(turn.id) is not None
    predates_process = tracked.state.pointers.predates_process and not is_own_unrecorded
    # An agent that resumes a conversation shows an empty screen at first, as one that was cleared does.
    is_undone = pane.is_undone and not (predates_process and pane.session_id == worker.session_id)
    # The pane stays exhausted when its conversation is cleared, but there is nothing left there to continue.
    has_left_conversation = bool(turn.session_id and pane.session_id) and turn.session_id != pane.session_id
    is_undone = is_undone or (has_left_conversation and not turn.is_open and not predates_process)
    return LatestTurn(turn.id, turn.outcome, is_unfinished(turn), is_undone, predates_process)


def _is_of(worker: Worker, turn: Turn, pane: Pane) -> bool:
    return turn.worker in (None, worker.id) or (turn.session_id is not None and turn.session_id == pane.session_id)
