"""Reading one server's events once each, while the ledger under them may fail, recover or be replaced."""

from collections import deque
from contextlib import suppress

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import WATCHER, Event, EventType
from fleetview.engine.context import Context
from fleetview.engine.ledgers import Ledgers
from fleetview.ledger.fallback import FallbackLedger
from fleetview.ledger.ledger import Ledger

_MOST_REMEMBERED = 10_000
_OVERLAP = 2.0  # an event is dated a little before it is committed


class EventReader:
    """Each event has the number that its own ledger gave it."""

    def __init__(self, context: Context, ledgers: Ledgers, after: int | None) -> None:
        """`after` is a number in the ledgers that are open at the start. With None, it begins at their ends."""
        self._context = context
        self._ledgers = ledgers
        self._first_position = after
        self._positions: dict[object, int] = {}  # by each ledger's generation
        self._stored_read_at = context.clock.now()
        self._read_from_memory: deque[object] = deque(maxlen=_MOST_REMEMBERED)
        self._open_in_memory: dict[object, str] = {}  # the provisional id of each turn that has only started there

    def start(self) -> None:
        """Note where reading begins in the ledgers that are open now. The first `read` does so by itself."""
        if not self._positions:
            self._positions = {ledger.generation: self._first_position_in(ledger) for ledger in self._ledgers.both}

    def read(self, limit: int = 1000, newest: bool = False) -> list[Event]:
        """The next events or, with `newest`, the last of them."""
        self.start()
        stored = self._ledgers.stored
        fallback = self._ledgers.fallback
        if fallback is None:
            return self._read_stored(self._ledgers.current, limit, newest)

        events: list[Event] = []
        if stored:
            with suppress(LedgerError):  # that it cannot be used is known already
                events = self._read_stored(stored, limit, newest)
        if newest or len(events) < limit:
            from_memory = self._read_from(fallback, limit, newest)
            for event in from_memory:
                self._remember(event)
            events += from_memory
        return events

    def has_missed_pruned(self) -> bool:
        """Whether events that have yet to be read are gone."""
        stored = self._ledgers.stored
        if stored is None or stored.generation not in self._positions:
            return False
        last_pruned = stored.events.last_pruned(self._context.socket)
        if self._positions[stored.generation] >= last_pruned:
            return False
        self._positions[stored.generation] = last_pruned
        return True

    def _first_position_in(self, ledger: Ledger) -> int:
        last_seq = ledger.events.last_seq
        return last_seq if self._first_position is None else min(self._first_position, last_seq)

    def _read_stored(self, stored: Ledger, limit: int, newest: bool) -> list[Event]:
        """When it catches up after trouble, it comes again to what was read from memory meanwhile."""
        events = []
        for event in self._read_from(stored, limit, newest):
            identity = _identity(event)
            was_read = identity in self._read_from_memory
            if was_read:
                self._read_from_memory.remove(identity)
            if not was_read or self._starts_under_new_id(event):
                events.append(event)
        self._stored_read_at = self._context.clock.now()
        return events

    def _starts_under_new_id(self, event: Event) -> bool:
        """A turn whose end is still to come is announced again, so that its start and its end have one id."""
        if event.type is not EventType.TURN_STARTED or event.turn is None:
            return False
        return self._open_in_memory.pop(_turn_identity(event.turn), event.turn.id) != event.turn.id

    def _remember(self, event: Event) -> None:
        identity = _identity(event)
        if identity:
            self._read_from_memory.append(identity)
        if event.turn and event.type is EventType.TURN_STARTED:
            self._open_in_memory[_turn_identity(event.turn)] = event.turn.id
        elif event.turn and not event.turn.is_open:
            self._open_in_memory.pop(_turn_identity(event.turn), None)

    def _read_from(self, ledger: Ledger, limit: int, newest: bool) -> list[Event]:
        position = self._positions.get(ledger.generation)
        if position is None and isinstance(ledger, FallbackLedger):
            position = ledger.first_seq
        elif position is None:
            position = ledger.events.last_seq_before(self._stored_read_at - _OVERLAP)
        events, self._positions[ledger.generation] = ledger.events.after(self._context.socket, position, limit, newest)
        return events


def _identity(event: Event) -> object:
    """What is the same about an event in two ledgers. None for one that only one of them can have."""
    if event.turn:
        return event.type, _turn_identity(event.turn)
    if event.credential and event.by == WATCHER:
        return event.type, event.credential.name, event.reason
    return None


def _turn_identity(turn: Turn) -> object:
    return turn.key or (turn.pane, turn.prompt)
