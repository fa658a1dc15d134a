"""When this host talks to the shared database."""

import threading
from collections.abc import Callable, Sequence

from fleetview.core.model.errors import FleetviewError, TimedOutError
from fleetview.engine.sharing.background import Background, in_thread
from fleetview.engine.sharing.database_notes import SIGN_OF_LIFE, DatabaseNotes
from fleetview.engine.sharing.exchange import Exchange
from fleetview.engine.sharing.ledger_peer import LedgerPeer
from fleetview.engine.sharing.once import exchange_with_all
from fleetview.engine.sharing.postgres import DatabasePeer, open_database
from fleetview.host.clock import Clock

_AFTER_FAILURE = 1.0
_MOMENT = 1.0
_READ = "read"
_WRITE = "write"
# The two tasks for which a command waits. The second has less time, so its failure says nothing about the first.
_EXCHANGE = "exchange"
_LAST_SEND = "last send"


class DatabaseUse:
    """Trouble is a warning, and the host goes on alone."""

    def __init__(self, address: str, ledger: LedgerPeer, warn: Callable[[str], object]) -> None:
        self._address = address
        self._ledger = ledger
        self._warn = warn
        self._clock = Clock()
        self._notes = DatabaseNotes(address, ledger)
        self._lasting: tuple[DatabasePeer, Exchange] | None = None
        self._failing: set[str] = set()
        self._lock = threading.Lock()
        self._next_sign_of_life = self._clock.deadline(0)

    def exchange_once(self, with_hosts: Sequence[Exchange], patience: float) -> list[FleetviewError | None]:
        """Returns how it went with each host."""
        if not self._is_worth_asking():
            return exchange_with_all(with_hosts, patience)
        database = open_database(self._address)
        exchange = Exchange(self._ledger, database)
        *of_hosts, failure = exchange_with_all([*with_hosts, exchange], patience)
        database.close()
        self._notes.note_sent(exchange.pushed)
        self._report(_EXCHANGE, failure)
        if isinstance(failure, TimedOutError):
            self._notes.note_timed_out(_EXCHANGE)
        return of_hosts

    def keep_exchanging(self, background: Background) -> None:
        database = open_database(self._address)
        exchange = Exchange(self._ledger, database)
        self._lasting = (database, exchange)
        background.keep_pulling(exchange, SIGN_OF_LIFE, _AFTER_FAILURE, self._after_read)
        background.keep_pushing(exchange, _AFTER_FAILURE, lambda failure: self._report(_WRITE, failure))

    def close(self) -> None:
        notes = self._notes
        if self._lasting:
            lasting, exchange = self._lasting
            lasting.close()
            notes.note_stopped()
            notes.note_sent(exchange.pushed)
        if not notes.has_unsent_facts() or notes.is_any_exchanging():
            return
        if self._failing or notes.has_timed_out(_EXCHANGE) or notes.has_timed_out(_LAST_SEND):
            return
        database = open_database(self._address)
        exchange = Exchange(self._ledger, database)
        sender = in_thread(exchange.push_all)
        sender.join(_MOMENT)
        if sender.is_alive():
            notes.note_timed_out(_LAST_SEND)
        notes.note_sent(exchange.pushed)
        database.close()

    def _after_read(self, failure: FleetviewError | None) -> None:
        self._report(_READ, failure)
        if not self._failing and self._next_sign_of_life.has_passed:
            self._next_sign_of_life = self._clock.deadline(SIGN_OF_LIFE)
            self._notes.note_exchanging()

    def _is_worth_asking(self) -> bool:
        if self._notes.is_any_exchanging():
            self._report(_EXCHANGE, None)
            return False
        if self._notes.has_timed_out(_EXCHANGE):
            self._report(_EXCHANGE, TimedOutError("it did not answer a moment ago"))
            return False
        return True

    def _report(self, task: str, failure: FleetviewError | None) -> None:
        """There is one warning for each stretch of trouble."""
        with self._lock:
            is_news = failure is not None and not self._failing
            if failure:
                self._failing.add(task)
            elif task == _READ:
                self._failing -= {task, _EXCHANGE}
            else:
                self._failing.discard(task)
        if is_news:
            self._warn(f"this host goes on without the shared database: {failure}")
