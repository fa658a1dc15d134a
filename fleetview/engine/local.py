"""The fleet of one tmux server on this machine.

Each method imports what only it needs, because imports are most of a short command's time.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from fleetview.core.credentials.health import describe
from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import LedgerError, TmuxError, UnknownNameError, UsageError
from fleetview.core.model.ids import LOCAL_HOST, Ref
from fleetview.core.model.order import Order
from fleetview.core.model.recovery import Destination
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Alert, Conversation, Credential, Event, Explanation, FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.context import Context
from fleetview.engine.fleet import (
    FRAME,
    AfterLimit,
    AnswerResult,
    Health,
    InterruptResult,
    LaunchPlan,
    RecoverResult,
    RestoreResult,
    SendRequest,
    StartRequest,
    WaitResult,
    WorkerResult,
)
from fleetview.engine.monitor import Monitor
from fleetview.engine.resolve import find_pane, find_turn, find_turn_or_order, find_worker, list_turns, name_in
from fleetview.ledger.leases import Duty

if TYPE_CHECKING:
    from fleetview.engine.orders.input import PaneInput
    from fleetview.engine.read.conversations import Conversations
    from fleetview.engine.read.mirrors import Mirrors
    from fleetview.engine.read.notify import Notifier


class LocalFleet:
    """Implements `Fleet`, which says what each method does."""

    def __init__(self, context: Context, is_console: bool = False, carries_out_orders: bool = False) -> None:
        self._context = context
        self._monitor = Monitor(context, is_console)
        self._warn = context.warn
        self._is_polled = False
        self._carries_out_orders = carries_out_orders

    @cached_property
    def _mirrors(self) -> "Mirrors":
        from fleetview.engine.read.mirrors import Mirrors

        return Mirrors(self._monitor)

    @cached_property
    def _conversations(self) -> "Conversations":
        from fleetview.engine.read.conversations import Conversations

        return Conversations(self._monitor)

    @cached_property
    def _notifier(self) -> "Notifier":
        from fleetview.engine.read.notify import Notifier

        return Notifier(self._monitor)

    def close(self) -> None:
        if "_mirrors" in vars(self):
            self._mirrors.close()
        self._monitor.close()

    @contextmanager
    def _current(
        self, needs_server: bool = False, needs_history: bool = False, acts: bool = False
    ) -> Iterator[FleetView]:
        """The view that a call goes by. An instance that is polled has one already."""
        if acts:
            self._context.require_actions()
        monitor = self._monitor
        looking = nullcontext(monitor.view) if self._is_polled else monitor.refreshed(needs_server)
        with looking as view:
            if needs_history:
                monitor.ledgers.require_history()  # first, or the same trouble would be a warning too
            if not self._is_polled:
                self._warn_of(view, acts)
            yield view

    def _warn_of(self, view: FleetView, acts: bool = False) -> None:
        if view.stale:
            self._warn(f"{view.stale}; this is what was last recorded")
        # An action fails with the same cause.
        if view.ledger_trouble and not acts:
            self._warn(f"{view.ledger_trouble}; nothing is being recorded")

    def _warn_of_turn(self, ref: Ref, turn: Turn) -> None:
        ledgers = self._monitor.ledgers
        if ref.name == turn.id and not ledgers.is_recorded(turn):
            self._warn(f"turn {turn.id} is not recorded, so its id is provisional; here it names a turn of {turn.name}")
        if turn.is_open and ledgers.stored and ledgers.stored.turns.is_out_of_sight(turn.id):
            self._warn(
                f"turn {turn.id} runs in another container or machine, and only a watcher there can see it end; "
                f"if that has stopped, `fleetview settle {turn.id} --as failed` ends it"
            )

    def _is_here(self, ref: Ref) -> bool:
        return ref.host == LOCAL_HOST and ref.server in (None, self._context.socket)

    def _name(self, ref: Ref) -> str:
        if not self._is_here(ref):
            raise UsageError(f"{ref.name} is not on the tmux server {self._context.socket} of this machine")
        return name_in(ref)

    def _pane(self, ref: Ref) -> Pane:
        return find_pane(self._monitor, self._name(ref))

    def _worker(self, ref: Ref) -> Worker:
        return find_worker(self._monitor, self._name(ref))

    def _turn(self, ref: Ref) -> Turn:
        return find_turn(self._monitor, self._name(ref))

    def _input(self, pane: Pane) -> "PaneInput":
        from fleetview.engine.orders.input import PaneInput

        return PaneInput(self._context, self._monitor.checkpoint(pane).run, pane.name)

    # Following

    def poll(self) -> FleetView:
        if self._is_polled:
            return self._monitor.poll()
        self._monitor.leadership.watches_on = True
        if self._carries_out_orders and not self._context.read_only:
            self._monitor.take_on_orders()
        else:
            self._monitor.refresh(needs_server=False)
        self._is_polled = True
        return self._monitor.view

    def wait_for_change(self, at_most: float) -> None:
        monitor = self._monitor
        deadline = self._context.clock.deadline(at_most)
        while True:
            picture_due_in, output = self._mirrors.due_in()
            seconds = min(picture_due_in, deadline.seconds_left)
            was_woken = monitor.sleep(seconds, output)
            if was_woken or seconds <= 0 or monitor.leadership.is_watching or monitor.has_news():
                return

    def wake(self) -> None:
        self._monitor.waker.ring()

    def alerts(self) -> Sequence[Alert]:
        view = self._monitor.view
        self._notifier.run_command(view)
        return self._notifier.for_terminal(view)

    def events(self, after: int | None = None, extended: bool = False) -> Iterator[Event]:
        from fleetview.engine.read.events import follow_events

        view = self.poll()
        if after is not None:
            self._monitor.ledgers.require_history()
        self._warn_of(view)
        if view.no_server:
            self._warn(f"no tmux server is running on {self._context.socket} yet; waiting for one")
        return follow_events(self._monitor, after, extended)

    def serve(self) -> None:
        from fleetview.engine.daemon import serve

        serve(self._monitor)

    # Reading

    def status(self) -> FleetView:
        with self._current(needs_server=True) as view:
            return view

    def has_carrier(self) -> bool:
        with self._current() as view:
            return view.has_carrier

    def health(self) -> Health:
        from fleetview.engine.recovery.outlook import why_not_recoverable

        ledgers = self._monitor.ledgers
        with self._monitor.refreshed(needs_server=False) as view:
            damage = view.ledger_trouble
            if damage is None and ledgers.stored:
                try:
                    damage = ledgers.stored.damage()
                except LedgerError as error:
                    damage = str(error)
            has_daemon = view.has_carrier and self._monitor.leadership.lease().duty == Duty.DAEMON
            unrecoverable = why_not_recoverable(self._monitor) if damage is None else ()
            return Health(view, self._context.socket, str(ledgers.path), damage, has_daemon, unrecoverable)

    def credentials(self) -> Sequence[Credential]:
        with self._current(needs_history=True) as view:
            return view.credentials

    def resolve(self, pane: Ref) -> Pane:
        with self._current(needs_server=True):
            return self._pane(pane)

    def turns(self, pane: Ref | None = None, extended: bool = False) -> Sequence[Turn]:
        with self._current(needs_history=True):
            turns = list_turns(self._monitor, self._name(pane) if pane else None)
            return [turn for turn in turns if turn.pane or extended or pane]

    def workers(self) -> Sequence[Worker]:
        from fleetview.engine.read.workers import as_shown

        with self._current(needs_history=True):
            ledgers = self._monitor.ledgers.both
            by_id = {
                worker.id: worker for ledger in ledgers for worker in ledger.workers.of_server(self._context.socket)
            }
            return as_shown(self._monitor, by_id.values())

    def orders(self, worker: Ref | None = None, only_live: bool = False) -> Sequence[Order]:
        from fleetview.engine.orders.queueing import list_orders

        with self._current(needs_history=True):
            return list_orders(self._monitor, self._worker(worker) if worker else None, only_live)

    def destinations(self, worker: Ref) -> Sequence[Destination]:
        from fleetview.engine.workers.relaunch import destinations

        with self._current(needs_history=True):
            return destinations(self._context, self._monitor.ledgers.current, self._worker(worker))

    def pictures(self, panes: Sequence[Ref], history: int = 0, frame: float = FRAME) -> Mapping[Ref, StyledScreen]:
        with self._current():
            here = [ref for ref in panes if self._is_here(ref)]
            pictures = self._mirrors.pictures([ref.name for ref in here], history, frame)
            return {ref: pictures[ref.name] for ref in here if ref.name in pictures}

    def conversation(self, pane: Ref, earlier: bool = False) -> Conversation:
        with self._current():
            return self._conversations.of(self._pane(pane), earlier)

    def explain(self, pane: Ref) -> Explanation:
        from fleetview.engine.read.cases import explain_pane

        with self._current(needs_server=True):
            return explain_pane(self._monitor, self._pane(pane))

    def case_files(self, pane: Ref) -> Mapping[str, str]:
        from fleetview.engine.read.cases import case_files

        with self._current(needs_server=True):
            return case_files(self._monitor, self._pane(pane))

    def wait(
        self,
        turns: Sequence[Ref],
        timeout: float,
        for_any: bool = False,
        until_input: bool = False,
        follow: bool = False,
    ) -> WaitResult:
        from fleetview.engine.orders.wait import wait_for_turns

        with self._current(needs_history=True):
            found = [find_turn_or_order(self._monitor, self._name(ref)) for ref in turns]
            for ref, target in zip(turns, found, strict=True):
                if isinstance(target, Turn):
                    self._warn_of_turn(ref, target)
            deadline = self._context.clock.deadline(timeout)
            plain = [target for target in found if isinstance(target, Turn)]
            if len(plain) == len(found) and not follow:
                return wait_for_turns(self._monitor, plain, deadline, for_any, until_input)

            from fleetview.engine.orders.follow import wait_for_work

            return wait_for_work(self._monitor, found, deadline, for_any, until_input, follow)

    def pick(self, agent: str | None = None, model: str | None = None, timeout: float | None = 0) -> Credential:
        from fleetview.engine.credentials import placement

        monitor = self._monitor
        with self._current(needs_history=True):
            chosen = placement.retry_until_healthy(monitor, lambda: placement.pick(monitor, agent, model), timeout)
            return describe(chosen, monitor.view.panes, self._context.clock.now())

    def why_not_runnable(self, credential: Ref) -> str | None:
        from fleetview.engine.credentials import placement

        with self._current(needs_history=True):
            return placement.why_not_runnable(self._monitor, self._name(credential))

    # Changing the ledger

    def quarantine(self, credential: Ref, seconds: float | None, reason: str) -> Credential:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            return operator.quarantine(self._monitor, self._name(credential), seconds, reason)

    def release(self, credential: Ref, reason: str) -> Credential:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            return operator.release(self._monitor, self._name(credential), reason)

    def settle(self, turn: Ref, outcome: Outcome, reason: str) -> Turn:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            found = self._turn(turn)
            worker = self._monitor.ledgers.current.workers.get(found.worker)
            has_stopped = worker is not None and worker.latest_turn == found.id and worker.unfinished
            if has_stopped and operator.call_off_recovery(self._monitor, found.worker, "settled it"):
                self._warn(f"the recovery of {found.name} is cancelled")
            return operator.force_settle(self._monitor, found.id, outcome, reason)

    def acknowledge(self, pane: Ref) -> None:
        from fleetview.engine.orders import operator

        with self._current(acts=True):
            try:
                subject: Pane | Worker = self._pane(pane)
            except UnknownNameError:
                subject = self._worker(pane)
            operator.acknowledge(self._monitor, subject)

    def mark_read(self, pane: Ref) -> None:
        from fleetview.engine.orders import operator

        with self._current():
            operator.mark_read(self._monitor, self._pane(pane))

    # Giving orders

    def queue(self, request: SendRequest) -> Order:
        from fleetview.engine.orders import queueing

        if request.pane:
            self._name(request.pane)
        with self._current(acts=True):
            return queueing.queue(self._monitor, request)

    def cancel(self, orders: Sequence[Ref]) -> Sequence[Order]:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.cancel(self._monitor, [self._name(order) for order in orders])

    def release_orders(self, worker: Ref) -> Sequence[Order]:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.release(self._monitor, self._worker(worker))

    def edit_order(self, order: Ref, text: str) -> Order:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.edit(self._monitor, self._name(order), text)

    def move_order(self, order: Ref, by: int) -> Order:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.move(self._monitor, self._name(order), by)

    def recover(
        self, workers: Sequence[Ref], dry_run: bool = False, after_limit: AfterLimit = AfterLimit.BEST
    ) -> RecoverResult:
        from fleetview.engine.recovery.once import recover

        with self._current(needs_history=True, acts=not dry_run):
            return recover(self._monitor, [self._worker(ref) for ref in workers], dry_run, after_limit)

    # Acting on workers

    def start(self, request: StartRequest) -> WorkerResult:
        from fleetview.engine.workers.start import start

        with self._current(acts=True):
            return start(self._monitor, request)

    def restart(
        self, worker: Ref, credential: str | None = None, continues: bool = True, force: bool = False
    ) -> WorkerResult:
        from fleetview.engine.workers.restart import restart

        with self._current(acts=True):
            return restart(self._monitor, self._worker(worker), credential, continues, force)

    def restore(self, workers: Sequence[Ref], confirmed: bool = False, continues: bool = True) -> RestoreResult:
        from fleetview.engine.workers.restart import restore

        with self._current(needs_history=True, acts=confirmed):
            return restore(self._monitor, [self._worker(ref) for ref in workers], confirmed, continues)

    def close_worker(self, worker: Ref, force: bool = False) -> Worker:
        from fleetview.engine.workers.close import close

        with self._current(acts=True):
            return close(self._monitor, self._worker(worker), force)

    def rename(self, worker: Ref, name: str) -> Worker:
        from fleetview.engine.workers.names import rename

        with self._current(acts=True):
            return rename(self._monitor, self._worker(worker), name)

    # Acting on panes

    def type(self, pane: Ref, keys: str) -> None:
        """The operator sees where these go, so a suspended agent's shell may get them: that is how `fg` is typed."""
        with self._current(acts=True):
            self._input(self._pane(pane)).keyboard.press(keys)

    def answer(self, pane: Ref, choice: str, dialog: str | None = None) -> AnswerResult:
        from fleetview.engine.orders.answer import answer_dialog

        with self._current(needs_server=True, acts=True):
            return answer_dialog(self._monitor, self._pane(pane), choice, dialog)

    def interrupt(self, pane: Ref) -> InterruptResult:
        from fleetview.engine.orders import operator

        with self._current(needs_server=True, acts=True):
            found = self._pane(pane)
            was_planned = False
            with suppress(LedgerError):  # an interrupt needs no ledger
                was_planned = operator.call_off_recovery(self._monitor, found.worker, "interrupted it")
            if was_planned and found.state is State.DEAD:
                return InterruptResult(found.name, was_pressed=False, was_planned=True)
            was_pressed = self._input(found).interrupt(has_open_turn=found.open_turn is not None)
            return InterruptResult(found.name, was_pressed, was_planned)

    def send(self, request: SendRequest) -> WaitResult:
        from fleetview.engine.orders.send import send

        if request.pane:
            self._name(request.pane)
        # A repeated key is answered from the ledger, even when its server has gone.
        with self._current(needs_server=request.key is None, acts=True):
            return send(self._monitor, request)

    def plan_launch(
        self, agent: str, arguments: Sequence[str], continues: Ref | None = None, timeout: float | None = 0
    ) -> LaunchPlan:
        from fleetview.engine.credentials import placement
        from fleetview.engine.orders import launch
        from fleetview.engine.paneless.note import note_run
        from fleetview.engine.workers.handover import hand_over

        monitor = self._monitor
        with self._current(acts=True):
            stopped = self._turn(continues) if continues else None
            plan = placement.retry_until_healthy(
                monitor, lambda: launch.plan_launch(monitor, agent, arguments, stopped), timeout
            )
            if stopped:
                hand_over(monitor, stopped)
            note_run(self._context, monitor.ledgers.writer(), self._context.agent(agent), plan)
            return plan

    def go_to(self, pane: Ref) -> Sequence[str] | None:
        server = self._context.server
        with self._current(acts=True):
            target = self._pane(pane).id
        if server.own_pane:
            with suppress(TmuxError):
                server.run("switch-client", "-Z", "-t", target)
                return None
        # tmux refuses to attach from inside another server unless TMUX is unset. Detaching is the way back.
        prefix = ["env", "-u", "TMUX"] if os.environ.get("TMUX") else []
        return [*prefix, *server.command("attach-session", "-t", target)]
