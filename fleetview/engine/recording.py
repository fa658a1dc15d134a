"""Deciding about agents and writing the result, inside the watcher's one transaction of a pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from fleetview.core.credentials.health import after_turn
from fleetview.core.docket import Change, Docket
from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.records import AutoResume, Meters, Prompt, Step, Stop
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Event, EventType, Pane
from fleetview.core.sight import Life, Timers
from fleetview.engine.bank import Bank
from fleetview.engine.containment import contained
from fleetview.engine.dossier import Watched
from fleetview.engine.judging import advance, blank_turn, judge, without_work
from fleetview.ledger.database import encode
from fleetview.ledger.ledger import Ledger
from fleetview.settings.rules import Rules
from fleetview.settings.schema import Settings


@dataclass(frozen=True, slots=True)
class SeatRegister:
    ledger: Ledger
    socket: str
    server: str
    seat: int
    pane: str

    def new_turn_id(self) -> str:
        return self.ledger.turns.reserve(self.socket, self.server, self.seat, self.pane)

    def turn_with_key(self, key: str) -> Turn | None:
        if (turn := self.ledger.turns.with_key(key)) is None:
            self.ledger.turns.free_key(key)
        return turn


class Recording:
    def __init__(self, ledger: Ledger, socket: str, settings: Settings, rules: Rules) -> None:
        self._ledger, self._socket, self._settings, self._rules = ledger, socket, settings, rules
        self._timers = Timers(settings.timers.grace, settings.timers.stall)
        self.bank = Bank(ledger, settings, socket)

    def take_in_others_writes(self, everyone: Sequence[Watched]) -> None:
        """An operator may have settled or sent a turn, or changed a credential."""
        self.bank = Bank(self._ledger, self._settings, self._socket)
        live = self._ledger.turns.live_by_seat(self._socket)
        for one in everyone:
            held = (
                {turn.id for turn in one.docket.turns.values() if turn.is_open or turn.running_subagents}
                if one.docket
                else set()
            )
            if one.docket and held != live.get(one.seat or 0, set()):
                self.load_docket(one)
                one.changed = True

    def load_docket(self, one: Watched) -> Docket:
        dossier, place = one.dossier, one.dossier.place
        one.seat = one.seat or self._ledger.seats.add(self._socket)
        register = SeatRegister(self._ledger, self._socket, dossier.server, one.seat, dossier.pane)
        turns = self._ledger.turns.on_docket(one.seat, place.current, place.latest)
        one.docket = docket = Docket(register, place, blank_turn(one), turns)
        if sent := [turn for turn in turns if turn.sent and turn.key is None and turn.is_open]:
            place.latest, dossier.memory.progress_at = sent[-1].id, max(dossier.memory.progress_at, sent[-1].started_at)
        return docket

    def record(self, due: Sequence[Watched], seated: Sequence[Watched], now: float) -> None:
        """Living agents go first: a turn that two have read is theirs."""
        changes = []
        for one in sorted(due, key=lambda one: one.life is Life.GONE or one.dossier.retired):
            docket = one.docket or self.load_docket(one)
            with contained(one, "verdict"):
                self._decide(one, docket, _taken_over_at(one, seated), now)
            changes += [(one, replace(change, turn=self._as_told(change, docket))) for change in docket.changes]
            changes += [(one, Change(EventType.TURN_SETTLED, turn)) for turn in docket.late_faults]
            self._write(one, docket, now)
        settled = [(one, change) for one, change in changes if change.type is EventType.TURN_SETTLED]
        # Good turns go first, so that a limit which they have outdated never quarantines at all.
        for one, change in sorted(settled, key=lambda pair: pair[1].turn.outcome is not Outcome.COMPLETED):
            self._charge(one, change, now)
        for one in due:
            while one.doubted_credentials:
                name = one.doubted_credentials.pop()
                if not any(name in other.dossier.credentials.values() for other in (one, *seated)):
                    self.bank.forget_if_unused(name)

    def _decide(self, one: Watched, docket: Docket, until: float | None, now: float) -> None:
        records = [record for delivery in one.deliveries for record in delivery.records]
        providers = {record.provider for record in records if isinstance(record, Step) and record.provider}
        is_known = one.is_account_known and not any(
            isinstance(record, Prompt | AutoResume | Stop) for record in records
        )
        for provider in {one.dossier.provider, *providers}:
            if not is_known or (provider or "") not in one.dossier.credentials:
                self._name_credential(one, provider, now)
        one.is_account_known = True
        if (
            docket.place.latest
            and docket.place.latest not in docket.turns
            and (not docket.latest or docket.latest.is_open)
        ):
            docket.borrowed = self._ledger.turns.get(docket.place.latest)
        if one.listed and one.listed.death:
            one.dossier.exit_status = one.listed.exit_status or one.dossier.exit_status
        docket.blank = blank_turn(one)
        advance(one, docket, self._rules, self._timers, now, until)
        for turn_id in docket.touched:
            turn = docket.turns[turn_id]
            if turn.provider and (turn.is_open or any(change.turn.id == turn_id for change in docket.changes)):
                docket.turns[turn_id] = replace(turn, credential=one.dossier.credentials.get(turn.provider))
        meters = [record for record in records if isinstance(record, Meters)]
        if (
            meters
            and not docket.place.inherited
            and (standing := self.bank.standings.get(one.dossier.credential or ""))
        ):
            self.bank.save(replace(standing, meters=meters[-1].meters))

    def _name_credential(self, one: Watched, provider: str | None, now: float) -> None:
        dossier, process, controls = one.dossier, one.process, one.agent.spec
        if one.listed and one.listed.credential_option.strip():
            dossier.credentials[provider or ""] = self.bank.enrol_name(one.listed.credential_option, dossier.agent)
        elif process and one.life is not Life.GONE and not dossier.retired:
            # An ssh client has a home folder too, and the login in it is not the remote agent's.
            variables = {controls.folder_variable, *controls.key_variables}
            is_local = dossier.recognised or dossier.is_bound or not variables.isdisjoint(process.environment)
            account = one.agent.account(process, provider, self._ledger.fingerprint) if is_local else None
            if account:
                dossier.credentials[provider or ""] = self.bank.enrol(account, dossier.agent, now)

    def _as_told(self, change: Change, docket: Docket) -> Turn:
        final = docket.turns[change.turn.id]
        is_start = change.type is EventType.TURN_STARTED
        return without_work(replace(change.turn, credential=final.credential) if is_start else final)

    def _write(self, one: Watched, docket: Docket, now: float) -> None:
        assert one.seat is not None
        ledger, dossier = self._ledger, one.dossier
        for turn_id in docket.touched:
            ledger.turns.save(docket.turns[turn_id])
        for change in docket.changes:
            event = Event(0, now, change.type, turn=self._as_told(change, docket), historic=_is_historic(one, change))
            ledger.events.add(self._socket, event)
        one.changed = False
        with contained(one, "badge"):
            self._show(one, judge(one, docket, self._timers, now), now)
        docket.forget_the_settled()
        if (body := encode(dossier)) != one.stored:
            ledger.seats.save_dossier(one.seat, body)
            one.stored = body

    def _show(self, one: Watched, pane: Pane, now: float) -> None:
        assert one.seat is not None
        before, is_new = one.pane, not one.stored
        if one.dossier.retired:
            if self._ledger.seats.hide(one.seat) and before and before.state is not State.DEAD:
                last = replace(pane, state=State.DEAD, reason="it has left the fleet", target=before.target, since=now)
                self._ledger.events.add(self._socket, Event(0, now, EventType.STATE, pane=last, historic=True))
        elif pane != before or is_new:
            self._ledger.seats.show(one.seat, pane)
            one.pane = pane
            if before is None or pane.state is not before.state:
                self._ledger.events.add(
                    self._socket, Event(0, now, EventType.STATE, pane=pane, historic=before is None)
                )

    def _charge(self, one: Watched, change: Change, now: float) -> None:
        turn, bank = change.turn, self.bank
        name = turn.credential if turn.credential in bank.standings else one.dossier.credential
        if change.inherited or name is None or name not in bank.standings:
            return
        bank.save(replace(bank.standings[name], tokens=bank.standings[name].tokens + turn.tokens))
        policy = partial(after_turn, turn=turn, now=now, guess=self._settings.timers.guessed_quarantine)
        bank.change(name, policy, now, why=f"a later turn of {turn.name} completed", historic=_is_historic(one, change))


def _is_historic(one: Watched, change: Change) -> bool:
    turn = change.turn
    return change.inherited or not one.stored or (turn.settled_at or turn.started_at) < one.dossier.first_seen


def _taken_over_at(one: Watched, seated: Sequence[Watched]) -> float | None:
    """When a dead agent's conversation was resumed by a living one, whose turns it must not claim."""
    if one.life is not Life.GONE or one.dossier.binding is None:
        return None
    heirs = (other.dossier for other in seated if other.life is not Life.GONE)
    births = (heir.process.started_at for heir in heirs if heir.process and heir.binding == one.dossier.binding)
    return min(births, default=None)
