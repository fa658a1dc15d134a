"""The ledger's tables, behind one handle."""

import hashlib
import hmac
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.turn import Turn
from fleetview.host.machine import this_machine
from fleetview.ledger.credentials import CredentialTable
from fleetview.ledger.database import Database
from fleetview.ledger.events import EventTable
from fleetview.ledger.facts import FactTable
from fleetview.ledger.failure_screens import FailureScreenTable
from fleetview.ledger.history import HistoryTable
from fleetview.ledger.leases import LeaseTable
from fleetview.ledger.loads import LoadTable
from fleetview.ledger.machines import MachineTable
from fleetview.ledger.opening import open_for_reading, open_for_writing
from fleetview.ledger.orders import OrderTable
from fleetview.ledger.paneless import PanelessTable
from fleetview.ledger.runs import RunTable
from fleetview.ledger.search_index import SearchIndex
from fleetview.ledger.secrets import SecretTable
from fleetview.ledger.send_keys import SendKeyTable
from fleetview.ledger.turns import TurnTable
from fleetview.ledger.usage import UsageTable
from fleetview.ledger.usage_backlog import BacklogTable
from fleetview.ledger.workers import WorkerTable


class Ledger:
    """One connection to the ledger. Any call may raise a `LedgerError`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.transaction = database.transaction
        self.machines = MachineTable(database, this_machine())
        self.leases = LeaseTable(database, self.machines)
        self.credentials = CredentialTable(database, self.machines)
        self.facts = FactTable(database)
        self.loads = LoadTable(database)
        self.workers = WorkerTable(database, self.machines)
        self.orders = OrderTable(database, self.machines)
        self.index = SearchIndex(database)
        self.turns = TurnTable(database, self.machines, self.index)
        self.history = HistoryTable(database)
        self.failure_screens = FailureScreenTable(database)
        self.runs = RunTable(database, self.machines, self.turns)
        self.paneless = PanelessTable(database, self.runs)
        self.events = EventTable(database, self.machines)
        self.send_keys = SendKeyTable(database)
        self.secrets = SecretTable(database)
        self.usage = UsageTable(database)
        self.usage_backlog = BacklogTable(database)
        self._file = _file_id(database.path)

    @classmethod
    def open(cls, path: Path, seed: Path | None = None, on_long_upgrade: Callable[[], object] | None = None) -> Self:
        """It is created, or upgraded, if need be. A new one starts as a copy of `seed`, if there is such a file."""
        return cls(open_for_writing(path, seed, on_long_upgrade))

    @classmethod
    def open_read_only(cls, path: Path) -> Self:
        return cls(open_for_reading(path))

    def close(self) -> None:
        with suppress(LedgerError):
            if self.is_replaced():
                # SQLite leaves a moved file without the commits that are still in its log.
                self.database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        self.database.close()

    def is_replaced(self) -> bool:
        """Whether the file that is open here has been moved or removed, so that no new process will see it."""
        original = self.database.original
        if original and original.value("PRAGMA user_version") == self.database.format:
            return True  # this is an upgraded copy, and the file itself has been upgraded since
        return _file_id(self.database.path) != self._file

    @cached_property
    def generation(self) -> object:
        """Equal for two connections to one file. Event numbers and turn ids mean nothing in another generation."""
        return self._file, self.salt

    @cached_property
    def salt(self) -> bytes:
        return str(self.get_property("salt")).encode()

    @cached_property
    def host_id(self) -> str:
        """Stands for the agents that this ledger knows and this process can see. A copy on another machine differs."""
        machine = this_machine()
        return self.fingerprint(f"host {machine.name} {machine.namespace} {self.database.path}")

    def fingerprint(self, secret: str) -> str:
        """Tells keys apart within this ledger, and matches nothing outside it."""
        return hmac.new(self.salt, secret.encode(errors="replace"), hashlib.sha256).hexdigest()[:12]

    def damage(self) -> str | None:
        """The first fault that SQLite's own check finds. It reads the whole file."""
        finding = str(self.database.value("PRAGMA quick_check(1)"))
        return None if finding == "ok" else finding

    def get_property(self, key: str) -> Any:
        return self.database.value("SELECT value FROM properties WHERE key = ?", key)

    def set_property(self, key: str, value: float | str) -> None:
        self.database.run("INSERT OR REPLACE INTO properties VALUES (?, ?)", key, value)

    def known_turns(self, keys: Collection[str]) -> dict[str, Turn]:
        """The turns that have any of these keys."""
        return self.turns.with_keys(keys)

    def number_from(self, table: str, last_given: int) -> None:
        """Let the ids of `turns` or `events` go on after a number that was given out elsewhere."""
        if not self.database.run("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", last_given, table):
            self.database.insert("sqlite_sequence", name=table, seq=last_given)


def _file_id(path: Path | None) -> tuple[int, int] | None:
    if path is None:
        return None
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
