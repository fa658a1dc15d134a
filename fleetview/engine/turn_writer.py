"""The one way in which the changes of a step reach the ledger, for the watcher and for operators alike."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from fleetview.core.model.enums import Outcome
from fleetview.core.model.inputs import Changes, TurnEvent
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Event, EventType
from fleetview.engine.credentials.store import CredentialStore
from fleetview.ledger.database import RefusedWriteError
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.turns import Origin


class _Charge(Struct, frozen=True):
    turn: Turn
    run_credential: str | None
    historic: bool


class TurnWriter:
    """Stores turns, announces them, and lets their credentials hear of them. Get one from `writing_turns`."""

    def __init__(self, ledger: Ledger, credentials: CredentialStore, now: float) -> None:
        self._ledger = ledger
        self._credentials = credentials
        self._now = now
        self._charges: list[_Charge] = []

    def write(
        self, changes: Changes, origin: Origin, run_credential: str | None = None, news_since: float = 0.0
    ) -> list[Turn]:
        """Returns the turns with their new revisions. It writes all of the changes, or none.

        `run_credential` is charged for a turn that has no known one. What ended before `news_since` notifies nobody.
        """
        if not changes.turns:
            return []
        with self._ledger.database.savepoint():
            stored = [self._store(turn, origin) for turn in changes.turns]
            for event in changes.events:
                historic = _is_historic(event, news_since)
                announced = Event(0, self._now, event.type, turn=event.turn, historic=historic)
                self._ledger.events.add(origin.socket, announced)

        late = [TurnEvent(EventType.TURN_SETTLED, turn) for turn in changes.late_faults]
        for event in (*changes.events, *late):
            if event.type is EventType.TURN_SETTLED and not event.predates_process:
                self._charges.append(_Charge(event.turn, run_credential, _is_historic(event, news_since)))
        return stored

    def _store(self, turn: Turn, origin: Origin) -> Turn:
        turns = self._ledger.turns
        try:
            return turns.write(turn, origin)
        except RefusedWriteError:
            if turn.key is None:
                raise
            turns.free_damaged_key(turn.key, for_turn=turn.id)
            return turns.write(turn, origin)

    def charge_credentials(self) -> None:
        """Good turns go first, so that a limit which they have outdated never quarantines at all."""
        known = self._credentials.known
        for charge in sorted(self._charges, key=lambda charge: charge.turn.outcome is not Outcome.COMPLETED):
            state = known.get(charge.turn.credential) or known.get(charge.run_credential)
            if state:
                self._credentials.apply_turn(state.name, charge.turn, self._now, charge.historic)


@contextmanager
def writing_turns(ledger: Ledger, credentials: CredentialStore, now: float) -> Iterator[TurnWriter]:
    """Use it inside a transaction."""
    writer = TurnWriter(ledger, credentials, now)
    yield writer
    writer.charge_credentials()


def _is_historic(event: TurnEvent, news_since: float) -> bool:
    return event.predates_process or (event.turn.settled_at or event.turn.started_at) < news_since
