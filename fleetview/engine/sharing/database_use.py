"""When this host talks to the shared database. Its processes leave each other notes, so that a command seldom waits."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from fleetview.core.model.errors import FleetviewError, TimedOutError
from fleetview.engine.sharing.background import Background, attempt
from fleetview.engine.sharing.exchange import Exchange
from fleetview.engine.sharing.ledger_peer import LedgerPeer
from fleetview.engine.sharing.once import exchange_with_all
from fleetview.engine.sharing.peer import Peer
from fleetview.host.clock import Clock
from fleetview.host.processes import Process

if TYPE_CHECKING:
    from fleetview.engine.sharing.postgres import DatabasePeer

_READ_WAIT = 5.0
_ALIVE_FOR = 2.5 * _READ_WAIT  # after its last read, a process that is exchanging counts as stopped
_AFTER_FAILURE = 2.0
_AVOIDED_FOR = 30.0  # by commands, after it has kept one waiting in vain
_SLOW_FAILURE = 1.0
_MOMENT = 1.0


class DatabaseUse:
    """Trouble is a warning, and the host goes on alone."""

    def __init__(self, address: str, ledger: LedgerPeer, warn: Callable[[str], object]) -> None:
        self._address = address
        self._ledger = ledger
        self._warn = warn
        self._clock = Clock()
        # The address may hold a password.
        self._digest = hashlib.sha256(address.encode(errors="replace")).hexdigest()[:4]
        self._lasting: DatabasePeer | None = None
        self._has_warned = False
        self._next_sign_of_life = self._clock.deadline(0)

    def exchange_once(self, hosts: Sequence[Peer], patience: float) -> None:
        database = None if self._is_left_to_another() or self._is_avoided(warns=True) else self._open()
        if database is None:
            exchange_with_all(self._ledger, hosts, patience)
            return
        last_fact = self._last_fact()
        slow = self._clock.deadline(_SLOW_FAILURE)
        *_, failure = exchange_with_all(self._ledger, [*hosts, database], patience)
        _in_a_moment(database.close)
        if failure is None:
            self._note("sent", last_fact)
            return
        self._warn_once(failure)
        # With hosts, the time may have gone to one of those.
        if isinstance(failure, TimedOutError) or (slow.has_passed and not hosts):
            self._note("timed out", self._clock.now())

    def keep_exchanging(self, background: Background) -> None:
        """The driver is slow to import, so even that is left to a thread."""
        threading.Thread(target=self._begin, args=(background,), name="sharing", daemon=True).start()

    def close(self) -> None:
        if self._lasting:
            _in_a_moment(self._lasting.close)
            if self._read_note("exchanging", "").startswith(f"{os.getpid()} "):
                self._note("exchanging", "")
        last_fact = self._last_fact()
        is_unsent = last_fact != self._read_note("sent", "")
        if is_unsent and not self._is_left_to_another() and not self._is_avoided(warns=False):
            database = self._open()
            if database and not _in_a_moment(lambda: self._send(database, last_fact)):
                self._note("timed out", self._clock.now())

    def _send(self, database: "DatabasePeer", last_fact: str) -> None:
        try:
            Exchange(self._ledger, database).push_all()
            self._note("sent", last_fact)
        finally:
            database.close()

    def _begin(self, background: Background) -> None:
        self._lasting = self._open()
        if self._lasting:
            exchange = Exchange(self._ledger, self._lasting)
            background.keep_pulling(exchange, _READ_WAIT, _AFTER_FAILURE, self._after_read)
            background.keep_pushing(exchange, _AFTER_FAILURE, self._after_write)

    def _after_read(self, failure: FleetviewError | None) -> None:
        if failure:
            self._after_write(failure)
        elif self._next_sign_of_life.has_passed:
            self._next_sign_of_life = self._clock.deadline(_READ_WAIT)
            self._note("exchanging", f"{os.getpid()} {self._clock.now()}")

    def _after_write(self, failure: FleetviewError | None) -> None:
        if failure:
            self._warn_once(failure)

    def _open(self) -> "DatabasePeer | None":
        from fleetview.engine.sharing.postgres import open_database

        try:
            return open_database(self._address)
        except FleetviewError as error:
            self._warn_once(error)
            return None

    def _is_left_to_another(self) -> bool:
        pid, _, seen_at = self._read_note("exchanging", "").partition(" ")
        with suppress(ValueError, FleetviewError):
            process = Process.find(int(pid))
            return bool(process and process.is_alive()) and 0 <= self._clock.now() - float(seen_at) < _ALIVE_FOR
        return False

    def _is_avoided(self, warns: bool) -> bool:
        is_avoided = False
        with suppress(ValueError):
            is_avoided = 0 <= self._clock.now() - float(self._read_note("timed out", "")) < _AVOIDED_FOR
        if is_avoided and warns:
            self._warn_once(TimedOutError("the shared database did not answer a moment ago"))
        return is_avoided

    def _warn_once(self, failure: FleetviewError) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._warn(f"this host goes on without the shared database: {failure}")

    def _last_fact(self) -> str:
        with suppress(FleetviewError):
            return self._ledger.last_fact()
        return ""

    def _read_note(self, subject: str, default: str) -> str:
        with suppress(FleetviewError):
            return str(self._ledger.get_note(f"database {self._digest} {subject}") or default)
        return default

    def _note(self, subject: str, value: float | str) -> None:
        with suppress(FleetviewError):
            self._ledger.set_note(f"database {self._digest} {subject}", value)


def _in_a_moment(work: Callable[[], object]) -> bool:
    """Whether it ended by then. If not, it is left to go on."""
    thread = threading.Thread(target=attempt, args=(work,), name="sharing", daemon=True)
    thread.start()
    thread.join(_MOMENT)
    return not thread.is_alive()
