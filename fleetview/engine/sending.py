"""Delivering a prompt whole and once, with a receipt. On any doubt it stops and says so, and never sends again."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from fleetview.core.lifecycle import Signal
from fleetview.core.model.enums import Activity, State, Witness
from fleetview.core.model.errors import FleetviewError, LedgerError, TimedOutError, TmuxError, UsageError
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.view import Event, EventType, Pane
from fleetview.core.settlement import Grounds
from fleetview.core.text.match import same_text
from fleetview.engine.actions import close_turn
from fleetview.engine.desk import Desk
from fleetview.engine.dossier import Dossier
from fleetview.engine.placement import require_healthy
from fleetview.engine.typist import Typist
from fleetview.ledger.ledger import Ledger

LONGEST_PROMPT = 2_000_000  # characters
_HARMLESS = {code: 0x2400 + code for code in range(0x20) if code not in b"\n\t"} | {0x7F: 0x2421}
_HARMLESS |= dict.fromkeys([*range(0x80, 0xA0), *range(0xD800, 0xE000)], 0xFFFD)
_ENTER_AGAIN = (1.5, 4.0, 8.0)  # seconds after which a prompt that still sits in the input box gets another Enter
_COMMAND_WAIT = 3.0


@dataclass(frozen=True, slots=True)
class Request:
    text: str
    key: str | None = None
    max_steps: int | None = None
    steer: bool = False
    leave_copy_mode: bool = False
    allow_command: bool = False
    timeout: float = 600.0


def as_prompt(text: str) -> str:
    """Control characters become their visible symbols, so that none can end the paste or act as a key."""
    if len(text) > LONGEST_PROMPT:
        raise UsageError(f"the prompt has {len(text):,} characters, and the limit is {LONGEST_PROMPT:,}")
    prompt = text.replace("\r\n", "\n").replace("\r", "\n").translate(_HARMLESS).strip("\n")
    if not prompt.strip():
        raise UsageError("the prompt is empty")
    return prompt


def require_taken(turn: Turn) -> Turn:
    """A sent turn can end without the agent having taken its prompt, and that is no receipt."""
    if "PROMPT_NOT_TAKEN" in turn.diagnostics:
        raise FleetviewError(f"{turn.name} did not take turn {turn.id}: {turn.error}")
    return turn


class BusyError(FleetviewError):
    """The pane has a turn running, or another sender has it."""


class Sending:
    def __init__(self, desk: Desk, request: Request) -> None:
        self._desk, self._request, self._ledger = desk, request, desk.pen()
        self._prompt = as_prompt(request.text)
        self._deadline = time.monotonic() + request.timeout
        self._typist: Typist | None = None

    def repeated(self) -> Turn | None:
        """The turn that this request's key has made before."""
        known = self._known()
        if known and known.phase is Phase.SENT:
            self._desk.fresh()
        return known and self._receipt(known)

    def to_first_free(self, candidates: Callable[[], list[Pane]], passes_over: bool = False) -> Turn | None:
        """None for a command that started no turn. With `passes_over`, a pane that refuses is left for the next."""
        while True:
            if known := self.repeated():
                return known
            for pane in (panes := candidates()):
                try:
                    return self._offer(pane)
                except BusyError:
                    self._typist = None
                except FleetviewError as error:
                    if not passes_over or self._typist or isinstance(error, UsageError | LedgerError):
                        raise
            if not self._desk.rest_until(self._deadline):
                names = ", ".join(pane.name for pane in panes[:5]) or "every matching pane"
                raise TimedOutError(f"{names} stayed busy until the timeout, so nothing was sent")
            self._desk.look()

    def _known(self) -> Turn | None:
        return self._ledger.turns.ordered_as(self._request.key) if self._request.key else None

    def _offer(self, pane: Pane) -> Turn | None:
        desk, request = self._desk, self._request
        dossier = desk.dossier(pane)
        typist = Typist(desk.kit, dossier, pane.name)
        is_command = self._prompt.lstrip().startswith(typist.spec.command_prefixes)
        self._check(pane, typist, is_command, can_count_steps=dossier.is_bound or dossier.recognised)
        is_busy = pane.open_turn is not None or pane.state in (State.WORKING, State.STALLED)
        if is_busy and not request.steer and pane.state is not State.NEEDS_INPUT:
            raise BusyError
        with typist.alone() as is_alone:
            if not is_alone:
                raise BusyError
            is_running = self._is_running(typist, pane, dossier)
            running = self._ledger.turns.get(pane.open_turn) if is_running else None
            self._typist = typist  # from here on keys may have gone, so no other pane is tried
            if is_command or running:
                self._note_order(running)
                typist.paste(self._prompt)
                typist.submit(may_be_asked=is_running)
                turn = None
            else:
                turn = self._record_and_type(pane, typist, dossier.server)
        return self._receipt(turn) if turn else self._effect(pane, running)

    def _check(self, pane: Pane, typist: Typist, is_command: bool, can_count_steps: bool) -> None:
        request = self._request
        if is_command and not request.allow_command:
            raise UsageError(f"{pane.agent} would take this text as a command; `send --allow-command` sends it anyway")
        if request.max_steps and (request.steer or is_command or not can_count_steps or not typist.spec.interrupt):
            raise UsageError(
                f"a step budget needs a turn of its own, and a transcript to count from: {pane.name} gives none"
            )
        if pane.state is State.DEAD:
            raise typist.refusal(f"is dead: {pane.reason}")
        typist.require_listener()
        require_healthy(self._desk, pane)

    def _is_running(self, typist: Typist, pane: Pane, dossier: Dossier) -> bool:
        """By a look of its own, because the view may be a second old."""
        if typist.keyboard.is_in_mode():
            if not self._request.leave_copy_mode:
                raise typist.refusal("is in copy mode; `send --leave-copy-mode` ends that")
            typist.keyboard.leave_mode()
        reading = typist.look()
        # Until the watcher has seen the agent's screen, the credential that was checked may be a wrapper's.
        is_unseen = dossier.provisional and pane.state is State.UNKNOWN and reading.activity is not Activity.UNKNOWN
        if is_unseen or pane.credential != dossier.credential:
            raise BusyError
        if self._has_open_turn(pane) and not self._request.steer and reading.activity is not Activity.DIALOG:
            raise BusyError
        if typist.take_back_nudge(reading):
            raise BusyError
        typist.require_room_for_a_prompt(reading)
        if reading.activity is Activity.UNKNOWN and pane.agent != "generic":
            if time.time() - pane.since < 20:
                raise BusyError  # it may still be starting
            raise typist.refusal("shows no input box that fleetview recognises")
        if reading.activity is Activity.BUSY and not (self._request.steer and pane.open_turn):
            raise BusyError
        if reading.activity is Activity.BUSY and not typist.spec.steerable:
            raise typist.refusal(f"runs {pane.agent}, which cannot be steered")
        return reading.activity is Activity.BUSY

    def _has_open_turn(self, pane: Pane) -> bool:
        return any(turn.is_open for turn in self._ledger.turns.on_docket(self._desk.seat(pane)))

    def _note_order(self, turn: Turn | None) -> None:
        if turn and self._request.key:
            with self._ledger.transaction():
                if self._known():
                    raise BusyError
                self._ledger.turns.note_order(self._request.key, turn.id)

    def _record_and_type(self, pane: Pane, typist: Typist, server: str) -> Turn:
        ledger = self._ledger
        with ledger.transaction():
            if self._known() or self._has_open_turn(pane):
                raise BusyError
            turn = self._record(ledger, pane, server)
        try:
            typist.paste(self._prompt)
        except TmuxError:
            close_turn(ledger, turn.id, Signal.TIMED_OUT, Grounds(time.time(), Witness.SCREEN))
            raise
        typist.submit(may_be_asked=False)
        return turn

    def _record(self, ledger: Ledger, pane: Pane, server: str) -> Turn:
        desk, request = self._desk, self._request
        turn_id = ledger.turns.reserve(desk.socket, server, desk.seat(pane), pane.id)
        turn = Turn(turn_id, pane.id, pane.name, pane.agent, time.time(), desk.kit.secrets.mask(self._prompt))
        turn = replace(turn, credential=pane.credential, model=pane.model, cwd=pane.cwd, session_id=pane.session_id)
        turn = replace(turn, transcript=pane.transcript, phase=Phase.SENT, sent=True, max_steps=request.max_steps)
        ledger.turns.save(turn)
        ledger.events.add(desk.socket, Event(0, turn.started_at, EventType.TURN_STARTED, turn=turn))
        if request.key:
            ledger.turns.note_order(request.key, turn.id)
        return turn

    def _receipt(self, turn: Turn) -> Turn:
        """Waits until the agent's transcript or screen shows that it has the prompt."""
        began, again = time.monotonic(), list(_ENTER_AGAIN)
        deadline = began + self._desk.kit.settings.timers.grace + 10
        while (turn := self._ledger.turns.get(turn.id) or turn).phase is Phase.SENT:
            if again and time.monotonic() - began > again[0] and self._typist:
                del again[0]
                self._submit_again(self._typist)
            if not self._desk.rest_until(deadline):
                raise FleetviewError(f"{turn.name} shows no sign of turn {turn.id} yet; the prompt was not sent again")
        return turn

    def _submit_again(self, typist: Typist) -> None:
        """A CLI that is still taking in a long paste reads Enter as part of it. Another Enter sends nothing twice."""
        reading = typist.look()
        if reading.draft and reading.activity is Activity.READY:
            typist.keyboard.press("\r")

    def _effect(self, before: Pane, running: Turn | None) -> Turn | None:
        """A steering prompt joins the running turn or, if that ends first, opens or joins the next.

        A command may open none.
        """
        desk = self._desk
        deadline = self._deadline if running else time.monotonic() + _COMMAND_WAIT
        while desk.rest_until(deadline):
            desk.look()
            latest, joined = desk.pane(before.id).turn, running and self._ledger.turns.get(running.id)
            if running and joined and (joined.steers > running.steers or joined.key is None):
                return joined
            is_new = latest is not None and latest.id != (before.turn and before.turn.id)
            if latest and is_new and (running is None or latest.steers or same_text(latest.prompt, self._prompt)):
                if self._request.key:
                    self._ledger.turns.note_order(self._request.key, latest.id)
                return latest
        if running:
            raise TimedOutError(f"{before.name} has not taken up the steering prompt yet; it was not sent again")
        return None
