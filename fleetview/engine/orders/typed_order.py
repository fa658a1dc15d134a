"""Carrying out a prompt or a continuation, so that it arrives once whatever happens to its carrier."""

from contextlib import suppress

from msgspec.structs import replace

from fleetview.core.model.checkpoint import Run
from fleetview.core.model.enums import Activity, State
from fleetview.core.model.errors import FleetviewError, LedgerError, NoNewsError, TmuxError, UsageError
from fleetview.core.model.order import Carrier, Order, OrderState, Stage
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.orders.lifecycle import was_taken
from fleetview.core.orders.queue import holds_prompts
from fleetview.engine.credentials.placement import known_credentials
from fleetview.engine.fleet import SendRequest
from fleetview.engine.monitor import Monitor
from fleetview.engine.orders.delivery import COMMAND_WAIT, BusyError, Delivery, record_sent_turn
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.orders.job import Job
from fleetview.engine.orders.known_dialogs import close_limit_menu, keep_whole_conversation
from fleetview.engine.orders.obstacles import NotYetError, require_free, require_its_turn
from fleetview.engine.orders.prompts import as_prompt
from fleetview.engine.orders.receipt import ENTER_AGAIN_AFTER
from fleetview.host.clock import Deadline
from fleetview.host.processes import is_same_process
from fleetview.ledger.database import RefusedWriteError

_DOUBT = 3.5  # seconds in which keys that were on their way must have shown. A call to tmux takes 3 at most
_MAY_HAVE_ARRIVED = "it may have been typed when its carrier stopped, and was not typed again"


class TypedOrder(Job):
    """Its stages are `TYPING` and `TYPED`. It is done when the agent has taken its text."""

    def __init__(self, monitor: Monitor, order: Order, carrier: Carrier) -> None:
        super().__init__(monitor, order, carrier)
        self._input: PaneInput | None = None  # if this job has pasted the text
        self._enters_due = list(ENTER_AGAIN_AFTER)
        self._empty_until: Deadline | None = None

    def start(self, pane: Pane | None) -> None:
        order = self.order
        now = self.context.clock.now()
        pane = require_free(pane, known_credentials(self.monitor), now)
        follows_reset = require_its_turn(order, self.ledger, self.context.settings.recovery.stagger, now)
        if follows_reset:
            self.monitor.carrier().require_turn_among_hosts(order)
        request = SendRequest(
            self._text(),
            max_steps=self._step_budget(),
            allow_command=order.allow_command,
            leave_copy_mode=order.leave_copy_mode,
        )
        delivery = Delivery(self.monitor, request, request.text, pane, order.continues)
        try:
            self._deal_with_known_dialog(pane)
            delivery.type_in(lambda turn: self._claim(pane, turn))
        except BusyError:
            raise NotYetError from None
        except (UsageError, LedgerError, NoNewsError, RefusedWriteError):
            raise
        except FleetviewError as error:
            raise NotYetError(str(error), needs_operator=not isinstance(error, TmuxError)) from error
        self._input = delivery.input
        self.enter(Stage.TYPED)

    def go_on(self, pane: Pane | None) -> None:
        turn = self.ledger.turns.get(self.order.turn)
        if turn and was_taken(turn):
            self._finish()
        elif self.order.stage is Stage.TYPING:
            self._resolve_doubt(pane, turn)
        elif turn is None:
            self._await_command(pane)
        elif not turn.is_open:
            self.fail(turn.error or "the agent did not take it")
        elif pane:
            self._press_enter_again(pane)

    def fail(self, error: str) -> None:
        with self.writing() as writer:
            self.order = writer.end(self.order, OrderState.FAILED, error)
            worker = writer.worker(self.order.worker)
            # Where it has a turn that the worker knows of, that turn holds the queue, and recovery may yet finish it.
            if self.order.turn is None or self.order.turn != worker.latest_turn:
                if self.order.is_prompt:
                    writer.hold_queue(worker.id)
                else:
                    writer.dismiss(worker.id, error)

    def _finish(self) -> None:
        with self.writing() as writer:
            self.order = writer.end(self.order, OrderState.DONE)

    def _text(self) -> str:
        """The view has only its beginning."""
        whole = self.ledger.orders.get(self.order.id)
        if whole is None or whole.revision != self.order.revision:
            raise NotYetError
        return as_prompt(whole.text or "")

    def _step_budget(self) -> int | None:
        """A continuation has what the stopped turn has left."""
        stopped = self.ledger.turns.get(self.order.continues)
        if stopped and stopped.max_steps:
            return max(stopped.max_steps - stopped.steps, 1)
        return self.order.max_steps

    def _input_of(self, pane: Pane) -> PaneInput:
        return PaneInput(self.context, self._run_of(pane), pane.name)

    def _run_of(self, pane: Pane) -> Run:
        return self.monitor.checkpoint(pane).run

    def _deal_with_known_dialog(self, pane: Pane) -> None:
        if self.order.is_prompt or pane.dialog is None:
            return
        pane_input = self._input_of(pane)
        pane_input.require_listener()
        with pane_input.exclusively() as is_alone:
            parsed = pane_input.parse_now()
            if not is_alone or close_limit_menu(pane_input, parsed):
                raise BusyError
            if self.order.follows_restart and keep_whole_conversation(pane_input, parsed):
                raise BusyError

    def _claim(self, pane: Pane, turn: Turn | None) -> None:
        """Inside the transaction that stores its turn. The view may be behind, so the ledger is asked again."""
        order = self.order
        worker = self.ledger.workers.get(order.worker)
        if worker is None or worker.is_restarting or worker.is_closed_by_order:
            raise BusyError
        if order.is_prompt and holds_prompts(worker, self.ledger.turns.get(worker.latest_turn)):
            raise BusyError
        if not order.is_prompt and order.continues != worker.latest_turn:
            raise UsageError("its work has gone on without it")
        if any(other.state is OrderState.RUNNING for other in self.ledger.orders.live_of_worker(worker.id)):
            raise BusyError
        turn_id = turn.id if turn else None
        self.enter(Stage.TYPING, turn=turn_id, process=self._run_of(pane).process, credential=pane.credential)

    def _await_command(self, pane: Pane | None) -> None:
        """A command may open a turn, as one that stands for a prompt does."""
        latest = pane.turn if pane else None
        if latest and latest.started_at >= (self.order.started_at or 0) - 1 and not latest.sent:
            self.order = replace(self.order, turn=latest.id)
            self._finish()
        elif not 0 <= self.time_in_stage < COMMAND_WAIT:
            self._finish()

    def _press_enter_again(self, pane: Pane) -> None:
        if not self._enters_due or self.time_in_stage < self._enters_due[0]:
            return
        del self._enters_due[0]
        with suppress(TmuxError):
            if self._input:
                self._input.submit_again()
            elif self._is_same_agent(pane) and self._is_in_box(self._input_of(pane).parse_now()):
                self._input_of(pane).submit()

    # After a carrier has stopped between storing the order as running and pressing Enter

    def _resolve_doubt(self, pane: Pane | None, turn: Turn | None) -> None:
        if pane is None or not self._is_same_agent(pane):
            if turn is None or not turn.is_open:
                self.fail("its agent ended before it had taken it")
            return
        pane_input = self._input_of(pane)
        with pane_input.exclusively() as is_alone:
            if is_alone:
                self._look_and_type(pane, turn, pane_input)

    def _look_and_type(self, pane: Pane, turn: Turn | None, pane_input: PaneInput) -> None:
        try:
            pane_input.require_listener()
            found = pane_input.capture()
        except FleetviewError as error:
            raise NotYetError(str(error)) from error
        parsed = pane_input.parse(found)
        is_in_box = self._is_in_box(parsed)
        if not is_in_box and (turn is None or not self._has_not_arrived(pane, parsed)):
            self._empty_until = None
            self._wait_or_fail(turn, parsed)
            return
        self._empty_until = self._empty_until or self.context.clock.deadline(_DOUBT)
        if found.is_in_mode:
            raise NotYetError(f"{pane.name} is in copy mode", needs_operator=True)
        if not (is_in_box or self._empty_until.has_passed):
            return
        require_free(replace(pane, open_turn=None, state=State.IDLE), known_credentials(self.monitor), self._now)
        text = self._text()
        with self.writing():
            if turn and not turn.is_open:
                turn = record_sent_turn(self.monitor, pane, text, turn.max_steps, turn.continues)
            self.enter(Stage.TYPING, turn=turn.id if turn else None)
        self._empty_until = None
        try:
            if not is_in_box:
                pane_input.paste(text)
            pane_input.submit(is_command=turn is None)
        except FleetviewError as error:
            raise NotYetError(str(error)) from error
        self._input = pane_input
        self.enter(Stage.TYPED)

    def _wait_or_fail(self, turn: Turn | None, parsed: ParsedScreen) -> None:
        """While its turn is open, the transcript may yet show that it has arrived."""
        if parsed.activity is Activity.DIALOG and turn:
            raise NotYetError("its pane shows a dialog", needs_operator=True)
        is_over = not turn.is_open if turn else self.time_in_stage > _DOUBT
        if is_over:
            self.fail(_MAY_HAVE_ARRIVED)

    @property
    def _now(self) -> float:
        return self.context.clock.now()

    def _is_same_agent(self, pane: Pane) -> bool:
        typed_into = self.order.process
        present = self._run_of(pane).process
        is_same = typed_into is not None and present is not None and is_same_process(typed_into, present)
        return is_same and pane.state is not State.DEAD

    def _is_in_box(self, parsed: ParsedScreen) -> bool:
        """The box wraps its text, so white space cannot be compared."""
        is_its_text = "".join(parsed.draft.split()) == "".join(self._text().split())
        return is_its_text and parsed.activity is Activity.READY

    def _has_not_arrived(self, pane: Pane, parsed: ParsedScreen) -> bool:
        """Only a transcript that has been read to its end can show that, or a conversation that has not begun."""
        if parsed.activity is not Activity.READY or parsed.draft or parsed.queued or parsed.view:
            return False
        if pane.transcript is None:
            return parsed.is_empty and pane.agent != "generic"
        watcher = self.monitor.leadership.watcher
        return not pane.diagnostics and not (watcher and watcher.is_behind)
