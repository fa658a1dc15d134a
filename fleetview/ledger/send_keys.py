"""The keys of `send --key`. A key outlives its turn, so that a repeat is known as one for ever."""

from collections.abc import Iterable

from msgspec import Struct

from fleetview.core.model.ids import turn_id, turn_number
from fleetview.ledger.database import Database


class UsedKey(Struct, frozen=True):
    """What was sent under a key."""

    turn: str | None  # None for a command that started no turn


class SendKeyTable:
    """A key is stored before anything is typed for it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, key: str) -> UsedKey | None:
        rows = self._database.rows("SELECT turn FROM send_keys WHERE key = ?", key)
        if not rows:
            return None
        number = rows[0][0]
        return UsedKey(None if number is None else turn_id(number))

    def all(self) -> list[str]:
        return [key for (key,) in self._database.rows("SELECT key FROM send_keys")]

    def add_without_turns(self, keys: Iterable[str]) -> None:
        """For keys from another ledger, whose ids mean nothing here. No turn has the number 0."""
        for key in keys:
            self._database.run("INSERT OR IGNORE INTO send_keys VALUES (?, 0)", key)

    def put(self, key: str, turn: str | None) -> None:
        self._database.run("INSERT OR REPLACE INTO send_keys VALUES (?, ?)", key, turn_number(turn))
