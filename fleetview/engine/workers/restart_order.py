"""Carrying out a restart: end the old agent, copy its conversation, start the new one, and see that it has come back.

Whatever can be foreseen is refused before the old agent is touched. Each later step can be made again by a carrier
that takes over, except for the launch itself, and the ticket sees to it that only one launcher starts an agent.
"""

from contextlib import suppress

from msgspec.structs import replace

from fleetview.core.credentials.health import blocking_model
from fleetview.core.model.credential import ends_at
from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError, TmuxError
from fleetview.core.model.launch import Arrival
from fleetview.core.model.order import Carrier, Order, OrderKind, OrderState, Stage
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.recovery.stops import continuation_of
from fleetview.engine.credentials.placement import known_credentials
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.job import Job
from fleetview.engine.orders.obstacles import NotYetError, require_its_turn
from fleetview.engine.workers import restart_checks
from fleetview.engine.workers.arrival import has_come_up, launch_in_new_pane
from fleetview.engine.workers.loading import LONGEST_LOADING, has_loaded
from fleetview.engine.workers.relaunch import Relaunch, plan_relaunch, stop_detached_turn
from fleetview.engine.workers.seats import (
    Seat,
    SeatKind,
    find_seat,
    is_shell_untouched,
    launch_in_seat,
    pane_control,
    set_options,
)
from fleetview.host.clock import Deadline
from fleetview.host.ending import Ending
from fleetview.host.processes import Process
from fleetview.host.tickets import withdraw_ticket, write_ticket
from fleetview.settings.paths import ticket_path

TIME_TO_END = 5.0
"""Seconds that an agent gets to end by itself."""

_TIME_TO_SETTLE = 10.0  # for the watcher to read the rest of its transcript, and for its pane to come to rest
_TICKET_TAKEN_WITHIN = 8.0
_TIME_TO_BIND = 3.0  # some CLIs show which conversation they have only with its next prompt


class RestartOrder(Job):
    """Its stages are `STOPPING` and `STARTING`."""

    def __init__(self, monitor: Monitor, order: Order, carrier: Carrier) -> None:
        super().__init__(monitor, order, carrier)
        self._relaunch: Relaunch | None = None  # planned while the old agent's environment could still be read
        self._ending: Ending | None = None
        self._insist: Deadline | None = None
        self._settled: Deadline | None = None
        self._loaded: Deadline | None = None
        self._bound: Deadline | None = None
        self._has_launched = False

    def start(self, pane: Pane | None) -> None:
        order = self.order
        worker = self._worker()
        living = Process.revive(worker.process) if worker.process else None
        restart_checks.require_wanted(order, worker, pane, living)
        restart_checks.require_healthy_target(self.monitor, order, worker)
        if order.moved_from:
            require_its_turn(order, self.ledger, self.context.settings.recovery.stagger, self.context.clock.now())
        restart_checks.require_only_holder(self.ledger, worker)
        self._relaunch = plan_relaunch(self.context, self.ledger, worker, order.credential, living)
        order = restart_checks.with_losses(
            order, worker, self.ledger.turns.get(worker.latest_turn), self._relaunch, living
        )
        pane_option = None
        if living and pane:
            order = restart_checks.after_last_look(self.monitor, order, pane)
            if worker.launch.shell is None:
                pane_option = pane_control(self.context).own_remain_option(pane.id)
        else:
            restart_checks.require_seat(self.context, order, worker, find_seat(self.context, worker))
        with self.writing() as writer:
            self._claim(writer, worker)
            process = living.id if living else None
            self.enter(
                Stage.STOPPING, process=process, pane_option=pane_option, notes=order.notes, is_halted=order.is_halted
            )
        self.go_on(pane)

    def go_on(self, pane: Pane | None) -> None:
        if self.order.stage is Stage.STARTING:
            self._await_agent(pane)
        elif self._has_ended():
            self._launch_when_settled(pane)

    def fail(self, error: str) -> None:
        order = self.order
        has_begun = order.state is OrderState.RUNNING
        has_lost_server = False
        if has_begun:
            withdraw_ticket(ticket_path(order.worker))
            self._put_pane_option_back()
            with suppress(TmuxError):
                has_lost_server = self._has_lost_server()
        with self.writing() as writer:
            self.order = writer.end(order, OrderState.FAILED, error)
            before = writer.worker(order.worker)
            worker = replace(before, is_restarting=False, arrival=None) if has_begun else before
            if has_lost_server and worker.state is WorkerState.LOST:
                worker = replace(worker, went_with_server=True)
            elif order.moved_from and order.attempt:
                worker = replace(worker, unmovable_session=worker.session_id)
            writer.save_worker(before, worker)
            would_fail_again = not (has_begun or order.moved_from) or (order.is_restore and not has_lost_server)
            if order.attempt and would_fail_again:
                writer.dismiss(worker.id, error)

    def _worker(self) -> Worker:
        return self.ledger.workers.require(self.order.worker)

    def _has_lost_server(self) -> bool:
        worker = self._worker()
        is_old_place = self.order.is_restore and worker.went_with_server and worker.arrival is None
        return not is_old_place and find_seat(self.context, worker).server != worker.place.server

    def _claim(self, writer: OrderWriter, seen: Worker) -> None:
        worker = writer.worker(seen.id)
        has_changed = (worker.run, worker.latest_turn, worker.is_closed_by_order) != (seen.run, seen.latest_turn, False)
        has_open_turn = any(turn.is_open for turn in self.ledger.turns.changeable(worker.run or 0))
        if (has_changed or has_open_turn) and restart_checks.is_by_policy(self.order):
            raise NotYetError  # the watcher will call it off, or the policy will plan anew
        if has_changed:
            raise FleetviewError(f"{worker.name} has changed meanwhile, so it was not restarted")
        if has_open_turn and not self.order.is_forced:
            raise FleetviewError(f"{worker.name} has begun a turn, so it was not restarted")
        state = WorkerState.LOST if worker.state is WorkerState.CLOSED else worker.state
        self.ledger.workers.save(replace(worker, is_restarting=True, state=state, dismissed_turn=None))

    # Stopping

    def _has_ended(self) -> bool:
        if self._ending is None:
            process = Process.revive(self.order.process) if self.order.process else None
            if process is None:
                return True
            self._prepare_pane()
            self._ending = Ending(process)
            self._insist = self.context.clock.deadline(TIME_TO_END)
            self._ending.ask()
        elif self._insist and self._insist.has_passed and not self._ending.is_over:
            if self._insist.seconds_left < -_TIME_TO_SETTLE:
                raise FleetviewError("its agent does not end")
            self._ending.insist()
        return self._ending.is_over

    def _prepare_pane(self) -> None:
        """It must outlast its process, and keep its name while its window is named after another program."""
        worker = self._worker()
        control = pane_control(self.context)
        if self.order.pane_option is not None:
            control.set_remain_option(worker.place.pane, "on")
        if worker.name != worker.place.session:
            control.set_option(worker.place.pane, "@fleetview-name", worker.name)

    def _put_pane_option_back(self) -> None:
        if self.order.pane_option is None:
            return
        with suppress(TmuxError):
            seat = find_seat(self.context, self._worker())
            if seat.listed:
                pane_control(self.context).set_remain_option(seat.listed.id, self.order.pane_option)

    def _launch_when_settled(self, pane: Pane | None) -> None:
        worker = self._worker()
        if self._settled is None:
            stop_detached_turn(self.context, worker)
            self._settled = self.context.clock.deadline(_TIME_TO_SETTLE)
        seat = find_seat(self.context, worker)
        is_read = worker.state is not WorkerState.RUNNING and not (pane and pane.open_turn)
        is_shell_ready = seat.kind is SeatKind.SHELL and is_shell_untouched(self.context, worker, seat)
        is_at_rest = is_shell_ready or seat.kind in (SeatKind.DEAD_PANE, SeatKind.GONE)
        if not (is_read and is_at_rest) and not self._settled.has_passed:
            return
        if worker.state is WorkerState.RUNNING:
            raise FleetviewError(f"another agent has taken the pane of {worker.name}")
        # A script that started the agent may wait for ever, as `claude; read` does.
        is_leftover = seat.kind is SeatKind.OCCUPIED and seat.shell is None and worker.pane and self.order.process
        if not is_leftover:
            seat = restart_checks.require_seat(self.context, self.order, worker, seat)
        self._launch(worker, seat)

    # Starting

    def _launch(self, worker: Worker, seat: Seat) -> None:
        restart_checks.require_only_holder(self.ledger, worker)
        relaunch = self._relaunch or plan_relaunch(self.context, self.ledger, worker, self.order.credential, None)
        relaunch.copy_conversation()
        worker = self._with_new_credential_option(worker, seat)
        ticket = relaunch.ticket
        path = ticket_path(worker.id)
        write_ticket(path, ticket)
        with self.writing() as writer:
            launch = replace(relaunch.launch, shell=seat.shell.id if seat.shell else None)
            pane = seat.listed.id if seat.listed else None
            argv = tuple(self.context.intake.text(word) for word in ticket.argv)
            arrival = Arrival(writer.now, launch, argv, pane, str(path))
            self.enter(Stage.STARTING, session_id=worker.session_id if relaunch.resumes else None)
            writer.change_worker(worker.id, arrival=arrival, place=worker.place)
        self._has_launched = True
        if seat.kind is SeatKind.GONE:
            place = replace(worker.place, session=worker.place.session or worker.name)
            launch_in_new_pane(self.context, self.ledger, worker, place, ticket.folder)
        else:
            launch_in_seat(self.context, worker, seat, ticket.folder)

    def _with_new_credential_option(self, worker: Worker, seat: Seat) -> Worker:
        """The old name would have the new agent's turns charged to the credential that it has left."""
        credential = self.order.credential
        if not worker.place.credential_option or credential is None or credential == worker.credential:
            return worker
        if seat.listed:
            pane_control(self.context).set_option(seat.listed.id, "@fleetview-credential", credential)
        return replace(worker, place=replace(worker.place, credential_option=credential))

    def _await_agent(self, pane: Pane | None) -> None:
        worker = self._worker()
        if worker.arrival and not self._has_launched and ticket_path(worker.id).exists():
            self._launch_again_if_lost(worker)
        elif has_come_up(self.context, worker, pane, self.time_in_stage) and self._is_ready(pane):
            self._require_moved(pane)
            self._put_pane_option_back()
            if worker.place.pane and self.order.is_restore:
                set_options(self.context, worker, worker.place.pane)
            with self.writing() as writer:
                self._finish(writer)

    def _launch_again_if_lost(self, worker: Worker) -> None:
        """Its carrier stopped between writing the ticket and starting the launcher."""
        if self.time_in_stage > _TICKET_TAKEN_WITHIN:
            with self.writing() as writer:
                if withdraw_ticket(ticket_path(worker.id)):
                    writer.change_worker(worker.id, arrival=None)
                    self.enter(Stage.STOPPING)

    def _require_moved(self, pane: Pane | None) -> None:
        if pane and self.order.moved_from and pane.credential == self.order.moved_from:
            raise FleetviewError(f"{pane.name} has come back, and still pays with {pane.credential}")

    def _is_ready(self, pane: Pane | None) -> bool:
        if pane and self.order.session_id:
            self._loaded = self._loaded or self.context.clock.deadline(LONGEST_LOADING)
            if not self._loaded.has_passed and not has_loaded(self.monitor, pane):
                return False
        return self._is_in_its_conversation(pane)

    def _is_in_its_conversation(self, pane: Pane | None) -> bool:
        """A move may give the conversation a new id, as a fork does."""
        expected = self.order.session_id
        if pane is None or expected is None or pane.state is State.NEEDS_INPUT:
            return True
        if pane.session_id == expected or (pane.session_id and self.order.moved_from):
            return True
        self._bound = self._bound or self.context.clock.deadline(_TIME_TO_BIND)
        if self._bound.has_passed and pane.session_id:
            raise FleetviewError(f"{pane.name} has come back in another conversation")
        return self._bound.has_passed

    def _finish(self, writer: OrderWriter) -> None:
        order = self.order
        self.order = writer.end(order, OrderState.DONE)
        worker = writer.change_worker(order.worker, is_restarting=False)
        if order.moved_from and worker.credential == order.moved_from:
            worker = writer.change_worker(worker.id, credential=order.credential)  # its pane names none yet
        if order.is_halted:
            writer.hold_queue(worker.id)
        turn = self.ledger.turns.get(order.continues)
        if turn is None or turn.id != worker.latest_turn or turn.outcome is Outcome.COMPLETED or turn.late_answer:
            return
        text = continuation_of(turn, self.context.settings.recovery.prompt)
        if order.text is None or order.is_halted or text is None or worker.is_dismissed:
            writer.dismiss(worker.id, "it was restarted")
            return
        credential = worker.credential or order.credential
        quarantines = blocking_model(known_credentials(self.monitor).get(credential), worker.model, writer.now)
        resets = [ends_at(quarantine) for quarantine in quarantines if quarantine.until]
        due_at = max(resets) + self.context.settings.recovery.margin if resets else writer.now
        continuation = Order(
            OrderKind.CONTINUE,
            worker.id,
            order.by,
            writer.now,
            name=worker.name,
            reason=order.reason,
            text=text,
            due_at=due_at,
            attempt=order.attempt,
            continues=turn.id,
            credential=credential,
            moved_from=order.moved_from,
            follows_restart=True,
            is_restore=order.is_restore,
        )
        writer.give(continuation)
