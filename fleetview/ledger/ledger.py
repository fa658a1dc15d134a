"""The ledger's tables, behind one handle."""

import hashlib
import hmac
from functools import cached_property
from pathlib import Path
from typing import Any

from fleetview.core.credentials.health import Standing
from fleetview.ledger.database import Database, decode_all, encode
from fleetview.ledger.events import EventTable
from fleetview.ledger.leases import LeaseTable
from fleetview.ledger.seats import SeatTable
from fleetview.ledger.turns import TurnTable


class Ledger:
    def __init__(self, path: Path | None = None, read_only: bool = False) -> None:
        self.database = database = Database(path, read_only)
        self.transaction = database.transaction
        self.turns, self.seats = TurnTable(database), SeatTable(database)
        self.events, self.leases = EventTable(database), LeaseTable(database)

    def close(self) -> None:
        self.database.close()

    def recall(self, key: str) -> Any:
        return self.database.value("SELECT value FROM meta WHERE key = ?", key)

    def note(self, key: str, value: float | str) -> None:
        self.database.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    @cached_property
    def _salt(self) -> bytes:
        return str(self.recall("salt")).encode()

    def fingerprint(self, secret: str) -> str:
        """Tells keys apart within this ledger, and matches nothing outside it."""
        return hmac.new(self._salt, secret.encode(errors="replace"), hashlib.sha256).hexdigest()[:12]

    def standings(self) -> dict[str, Standing]:
        rows = self.database.rows("SELECT body FROM credentials ORDER BY name")
        return {standing.name: standing for standing in decode_all(rows, Standing)}

    def save_standing(self, standing: Standing) -> None:
        self.database.run("INSERT OR REPLACE INTO credentials VALUES (?, ?)", standing.name, encode(standing))

    def remove_standing(self, name: str) -> None:
        self.database.run("DELETE FROM credentials WHERE name = ?", name)

    def copy_present(self, stored: "Ledger", socket: str) -> None:
        """Take over what a watcher needs from a ledger that cannot be written, and leave its history there."""
        seats = "SELECT id FROM seats WHERE socket = ?1"
        named = """SELECT substr(json_extract(body, '$.place.' || which), 2) FROM dossiers,
            (SELECT 'current' AS which UNION SELECT 'latest') WHERE json_valid(body)"""
        wanted = {
            "meta": "?1 NOT NULL",
            "credentials": "?1 NOT NULL",
            "seats": "socket = ?1",
            "dossiers": f"seat IN ({seats})",
            "turns": f"id IN (SELECT id FROM turns WHERE live AND seat IN ({seats}) UNION {named} "
            "UNION SELECT max(id) FROM turns)",
        }
        with stored.transaction(writes=False), self.transaction():
            for table, condition in wanted.items():
                for row in stored.database.rows(f"SELECT * FROM {table} WHERE {condition}", socket):
                    self.database.run(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
            self.events.skip_to(stored.events.last_seq)
