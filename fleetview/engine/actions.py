"""An operator's direct writes to the ledger. None of them touches a pane."""

import time
from functools import partial

from fleetview.core.credentials.health import WATCHER, quarantined_by, released
from fleetview.core.lifecycle import Signal
from fleetview.core.model.enums import Outcome, Witness
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.turn import ForcedBy, Turn
from fleetview.core.model.view import Credential, Event, EventType, Pane, Quarantine
from fleetview.core.settlement import Grounds, apply
from fleetview.core.text.format import one_line
from fleetview.core.text.match import no_such_name
from fleetview.engine.bank import Bank, describe
from fleetview.engine.desk import Desk
from fleetview.host.environment import operator
from fleetview.ledger.ledger import Ledger


def _operator() -> str:
    login = operator()
    return f"{login} (operator)" if login == WATCHER else login


def _credential_called(bank: Bank, name: str) -> str:
    alike = [known for known in bank.standings if known.casefold() == name.strip().casefold()]
    if name not in bank.standings and len(alike) != 1:
        raise no_such_name("credential", name, bank.standings)
    return name if name in bank.standings else alike[0]


def quarantine(desk: Desk, name: str, seconds: float | None, reason: str) -> Credential:
    ledger, now, by = desk.pen(), time.time(), _operator()
    order = Quarantine(by, one_line(reason, 1000) or "no reason given", now, None if seconds is None else now + seconds)
    with ledger.transaction():
        bank = Bank(ledger, desk.kit.settings, desk.socket)
        name = _credential_called(bank, name)
        bank.change(name, partial(quarantined_by, order=order), now, by)
    return describe(bank.standings[name], desk.viewer.view.panes, now)


def release(desk: Desk, name: str, reason: str) -> Credential:
    """It also counts against evidence that the watcher has yet to read."""
    ledger, now = desk.pen(), time.time()
    with ledger.transaction():
        bank = Bank(ledger, desk.kit.settings, desk.socket)
        name = _credential_called(bank, name)
        bank.change(name, partial(released, now=now), now, _operator(), one_line(reason, 1000) or "no reason given")
    return describe(bank.standings[name], desk.viewer.view.panes, now)


def force_settle(desk: Desk, turn_id: str, outcome: Outcome, reason: str) -> Turn:
    grounds = Grounds(
        time.time(), Witness.OPERATOR, order=ForcedBy(_operator(), one_line(reason, 1000)), ordered=outcome
    )
    return close_turn(desk.pen(), turn_id, Signal.FORCED, grounds)


def close_turn(ledger: Ledger, turn_id: str, signal: Signal, grounds: Grounds) -> Turn:
    with ledger.transaction():
        turn = ledger.turns.get(turn_id)
        if turn is None:
            raise FleetviewError(f"the ledger has no turn {turn_id}")
        if not turn.is_open:
            raise FleetviewError(f"turn {turn.id} of {turn.name} has already settled as {turn.outcome}")
        turn = apply(turn, signal, grounds)
        ledger.turns.save(turn)
        ledger.seats.retell(ledger.turns.seat_of(turn.id), turn)
        ledger.events.add(
            ledger.turns.socket_of(turn.id) or "", Event(0, grounds.at, EventType.TURN_SETTLED, turn=turn)
        )
    return turn


def acknowledge(desk: Desk, pane: Pane) -> None:
    desk.pen().seats.acknowledge(desk.seat(pane), pane)


def mark_read(desk: Desk, pane: Pane) -> None:
    if pane.turn and pane.unread:
        desk.pen().seats.mark_read(desk.seat(pane), pane.turn.id)
