"""This host's part in sharing: its ledger, the database if the settings name one, and the hosts that it is given."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.sharing.peer import Peer
from fleetview.settings.schema import Settings

if TYPE_CHECKING:
    from fleetview.engine.sharing.background import Background
    from fleetview.engine.sharing.database_use import DatabaseUse
    from fleetview.engine.sharing.ledger_peer import LedgerPeer

_READ_WAIT = 30.0
_AFTER_FAILURE = 0.5


class Sharing:
    """Any thread may use it. With `read_only` it carries nothing, and its own peer refuses to be written to."""

    def __init__(self, settings: Settings, read_only: bool, warn: Callable[[str], object]) -> None:
        self._settings = settings
        self._read_only = read_only
        self._warn = warn
        self._address = None if read_only else settings.shared.database
        self._lock = threading.RLock()
        self._ledger: LedgerPeer | None = None
        self._database: DatabaseUse | None = None
        self._background: Background | None = None
        self._is_closed = False

    @property
    def own_peer(self) -> Peer:
        """This host's ledger, for another host to read and write."""
        return self._ledger_peer()

    def exchange_once(self, hosts: Sequence[Peer], patience: float) -> dict[str, FleetviewError]:
        """Give each of them, the ledger and the database all that any of them knows.

        It returns within about `patience` seconds, with the hosts that were not told and why. A database that cannot
        be used is a warning.
        """
        if self._read_only or not (hosts or self._address):
            return {}
        from fleetview.engine.sharing.exchange import Exchange
        from fleetview.engine.sharing.once import exchange_with_all

        exchanges = [Exchange(self._ledger_peer(), host) for host in hosts]
        if self._address:
            failures = self._database_use(self._address).exchange_once(exchanges, patience)
        else:
            failures = exchange_with_all(exchanges, patience)
        return {host.name: failure for host, failure in zip(hosts, failures, strict=True) if failure}

    def keep_exchanging(self, hosts: Sequence[Peer]) -> None:
        """Do the same in the background, whenever any of them has news, until `close`. Call it once."""
        if self._read_only or not (hosts or self._address):
            return
        from fleetview.engine.sharing.background import Background
        from fleetview.engine.sharing.exchange import Exchange

        self._background = Background()
        for host in hosts:
            exchange = Exchange(self._ledger_peer(), host)
            self._background.keep_pulling(exchange, _READ_WAIT, _AFTER_FAILURE)
            self._background.keep_pushing(exchange, _AFTER_FAILURE)
        if self._address:
            self._database_use(self._address).keep_exchanging(self._background)

    def database_trouble(self) -> str | None:
        """Why the database cannot be used, with what to do about it. It is asked now."""
        address = self._settings.shared.database
        if address is None:
            return None
        from fleetview.engine.sharing.postgres import open_database

        with closing(open_database(address)) as database:
            return database.check()

    def close(self) -> None:
        """What the ledger has just learnt still goes to the database, if that takes no more than a moment."""
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
        if self._background:
            self._background.stop()
        if self._address:
            self._database_use(self._address).close()
        if self._ledger:
            self._ledger.close()

    def _ledger_peer(self) -> "LedgerPeer":
        from fleetview.engine.sharing.ledger_peer import LedgerPeer

        with self._lock:
            self._ledger = self._ledger or LedgerPeer(self._settings, self._read_only)
            return self._ledger

    def _database_use(self, address: str) -> "DatabaseUse":
        from fleetview.engine.sharing.database_use import DatabaseUse

        with self._lock:
            self._database = self._database or DatabaseUse(address, self._ledger_peer(), self._warn)
            return self._database
