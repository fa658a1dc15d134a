"""Typing one prompt into one pane, whole and once. On any doubt it stops and says so, and never sends again."""

from collections.abc import Callable

from fleetview.core.model.enums import Activity, State, Witness
from fleetview.core.model.errors import FleetviewError, TmuxError, UsageError
from fleetview.core.model.inputs import AbandonPrompt, SendPrompt
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.view import Pane
from fleetview.core.text.redact import fingerprint_secrets
from fleetview.core.turns.step import step
from fleetview.engine.credentials.placement import known_credentials, require_healthy
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.fleet import SendRequest
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.orders.input import PaneInput
from fleetview.engine.orders.login import login
from fleetview.engine.orders.operator import close_turn
from fleetview.engine.orders.receipt import await_effect, await_receipt
from fleetview.engine.turn_writer import writing_turns
from fleetview.host.clock import Deadline
from fleetview.ledger.turns import Origin

_STARTING = 20.0  # seconds for which a screen that no rule knows may be an agent's start-up
COMMAND_WAIT = 3.0

BeforeTyping = Callable[[Turn | None], None]
"""Runs inside the transaction that records the turn. If it raises, nothing is recorded and nothing is typed."""


class BusyError(FleetviewError):
    """The pane cannot take the prompt just now, and nothing of it was typed. It is worth another try."""


class Delivery:
    """One attempt. What is typed is in the ledger first, so that a crash cannot lead to a second copy."""

    def __init__(
        self, monitor: Monitor, request: SendRequest, prompt: str, pane: Pane, continues: str | None = None
    ) -> None:
        self._monitor = monitor
        self._context = monitor.context
        self._ledger = monitor.ledgers.writer()
        self._request = request
        self._prompt = prompt
        self._pane = pane
        self._continues = continues
        self._steered: Turn | None = None
        self.may_have_typed = False  # after that, no other pane may be tried

    def carry_out(self, deadline: Deadline) -> Turn | None:
        """For a direct prompt. Returns once the agent has taken it. None for a command that started no turn."""
        sent = self.type_in(self._take_over_from_recovery)
        if sent:
            return await_receipt(self._monitor, sent, deadline, self.input)
        return self._await_effect(self._steered, deadline)

    def type_in(self, before_typing: BeforeTyping) -> Turn | None:
        """Returns the turn that it has recorded, without waiting. A command or a steering prompt has none."""
        pane = self._pane
        self._checkpoint = self._monitor.checkpoint(pane)
        self.input = PaneInput(self._context, self._checkpoint.run, pane.name)
        is_command = self._prompt.lstrip().startswith(self.input.spec.command_prefixes)
        self._check_request(is_command)
        self._check_verdict()

        with self.input.exclusively() as is_alone:
            if not is_alone:
                raise BusyError
            parsed = self._check_screen()
            self._steered = self._ledger.turns.get(pane.open_turn) if parsed.activity is Activity.BUSY else None
            if is_command or self._steered:
                self._type_without_new_turn(self._steered, is_command, before_typing)
                return None
            return self._type_as_new_turn(before_typing)

    def _take_over_from_recovery(self, _turn: Turn | None) -> None:
        worker = self._ledger.workers.get(self._pane.worker)
        if worker and worker.is_restarting:
            raise BusyError
        if worker and not self._steered:
            writer = OrderWriter(self._ledger, self._context.socket, self._context.clock.now())
            writer.dismiss(worker.id, f"{login()} has prompted it")

    # Checks

    def _check_request(self, is_command: bool) -> None:
        request = self._request
        pane = self._pane
        if is_command and not request.allow_command:
            raise UsageError(f"{pane.agent} would take this text as a command; `send --allow-command` sends it anyway")

        can_count_steps = self._checkpoint.position.is_bound or self._checkpoint.run.recognised
        has_own_turn = not request.steer and not is_command
        if request.max_steps and not (has_own_turn and can_count_steps and self.input.spec.interrupt):
            raise UsageError(
                f"a step budget needs a turn of its own, and a transcript to count from: {pane.name} gives none"
            )

    def _check_verdict(self) -> None:
        pane = self._pane
        if pane.state is State.DEAD:
            raise self.input.refusal(f"is dead: {pane.reason}")
        self.input.require_listener()

        credentials = known_credentials(self._monitor)
        require_healthy(credentials, pane, self._context.clock.now())
        is_renamed = pane.credential is not None and credentials.get(pane.credential) is None
        if is_renamed or pane.credential != credentials.present_name(self._checkpoint.credential):
            raise BusyError  # the view is behind, so the credential that was checked is not the pane's

        is_busy = pane.open_turn is not None or pane.state in (State.WORKING, State.STALLED)
        # A dialog is refused by the check of the screen, which can say what it asks.
        if is_busy and not self._request.steer and pane.state is not State.NEEDS_INPUT:
            raise BusyError

    def _check_screen(self) -> ParsedScreen:
        pane = self._pane
        found = self.input.capture()
        if found.is_in_mode:
            self._leave_copy_mode()
        parsed = self.input.parse(found)
        activity = parsed.activity

        # Until the watcher has seen the agent's screen, the credential that was checked may be a wrapper's.
        is_unseen = pane.state is State.UNKNOWN and activity is not Activity.UNKNOWN
        if is_unseen and self._checkpoint.run.may_be_wrapper:
            raise BusyError
        if self._has_open_turn() and not self._request.steer and activity is not Activity.DIALOG:
            raise BusyError
        if self.input.take_back_nudge(parsed):
            raise BusyError
        self.input.require_room_for_a_prompt(parsed)

        if activity is Activity.UNKNOWN and pane.agent != "generic" and not self._is_reported_idle(parsed):
            if self._context.clock.now() - pane.since < _STARTING:
                raise BusyError
            raise self.input.refusal("shows no input box that fleetview recognises")
        if activity is Activity.BUSY:
            self._check_steering()
        return parsed

    def _is_reported_idle(self, parsed: ParsedScreen) -> bool:
        """Whether a rule knows the input box but cannot tell if an answer streams, and the CLI's status file says no.

        That is how Claude Code comes back after a crash, with a last turn that has no closing line.
        """
        pane = self._pane
        goes_by_report = any(one.decided and one.witness is Witness.PROCESS for one in pane.evidence)
        return parsed.rule is not None and pane.state is State.IDLE and goes_by_report

    def _leave_copy_mode(self) -> None:
        if not self._request.leave_copy_mode:
            raise self.input.refusal("is in copy mode; `send --leave-copy-mode` ends that")
        self.input.keyboard.leave_mode()

    def _check_steering(self) -> None:
        if not self._request.steer or self._pane.open_turn is None:
            raise BusyError
        if not self.input.spec.steerable:
            raise self.input.refusal(f"runs {self._pane.agent}, which cannot be steered")

    def _has_open_turn(self) -> bool:
        return any(turn.is_open for turn in self._ledger.turns.changeable(self._monitor.runs[self._pane.id]))

    # Typing

    def _use_key(self, turn: Turn | None) -> None:
        """Call it inside a transaction."""
        key = self._request.key
        if key:
            if self._ledger.send_keys.get(key) or self._ledger.orders.with_key(key):
                raise BusyError
            self._ledger.send_keys.put(key, turn.id if turn else None)

    def _share_secrets(self) -> None:
        """The watcher is about to read this prompt on the screen and in the transcript, and must mask it there too."""
        secrets = self._context.intake.own_secrets_in(self._prompt)
        fingerprints = fingerprint_secrets(secrets, self._ledger.salt)
        self._ledger.secrets.add(self._context.socket, self._checkpoint.run, fingerprints)

    def _type_without_new_turn(self, running: Turn | None, is_command: bool, before_typing: BeforeTyping) -> None:
        with self._ledger.transaction():
            self._use_key(running)
            before_typing(None)
            self._share_secrets()
        self.may_have_typed = True
        self.input.paste(self._prompt)
        self.input.submit(is_command=is_command and running is None)

    def _type_as_new_turn(self, before_typing: BeforeTyping) -> Turn:
        with self._ledger.transaction():
            if self._has_open_turn():
                raise BusyError
            turn = record_sent_turn(self._monitor, self._pane, self._prompt, self._request.max_steps, self._continues)
            self._use_key(turn)
            before_typing(turn)
            self._share_secrets()
        self.may_have_typed = True
        try:
            self.input.paste(self._prompt)
        except TmuxError:
            close_turn(self._monitor, AbandonPrompt(self._context.clock.now(), turn.id))
            raise
        self.input.submit()
        return turn

    def _await_effect(self, running: Turn | None, timeout: Deadline) -> Turn | None:
        deadline = timeout if running else self._context.clock.deadline(COMMAND_WAIT)
        recorded_as = self._context.intake.text(self._prompt, self._checkpoint.run)
        turn = await_effect(self._monitor, self._pane, running, recorded_as, deadline)
        if turn and self._request.key:
            self._monitor.ledgers.writer().send_keys.put(self._request.key, turn.id)
        return turn


def record_sent_turn(monitor: Monitor, pane: Pane, prompt: str, max_steps: int | None, continues: str | None) -> Turn:
    """Call it inside a transaction."""
    context = monitor.context
    ledger = monitor.ledgers.writer()
    run = monitor.checkpoint(pane).run
    worker = ledger.workers.get(pane.worker)
    now = context.clock.now()
    template = Turn(
        id="",
        pane=pane.id,
        name=pane.name,
        agent=pane.agent,
        started_at=now,
        credential=pane.credential,
        model=pane.model,
        cwd=pane.cwd,
        session_id=pane.session_id,
        transcript=pane.transcript,
        worker=pane.worker,
        continues=continues or (worker.takes_up if worker else None),
    )
    order = SendPrompt(now, template, ledger.turns.next_number(), context.intake.text(prompt, run), max_steps)
    _, changes = step(TurnState(), order)
    origin = Origin(context.socket, run.server, monitor.runs[pane.id])
    with writing_turns(ledger, CredentialStore(ledger, context), now) as writer:
        [turn] = writer.write(changes, origin)
    return turn
