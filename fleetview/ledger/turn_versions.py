"""A turn as it was at each of its events.

A turn's versions and events differ little, so each is packed against the turn's first version.
"""

import json
from collections.abc import Iterable

from fleetview.ledger.codec import skipping_damage
from fleetview.ledger.database import Database
from fleetview.ledger.packing import pack, unpack

_FIRSTS = """SELECT turn, min(id), packed FROM turn_versions
    WHERE turn IN (SELECT value FROM json_each(?)) GROUP BY turn"""


class Versions:
    """Those of some turns, each as JSON."""

    def __init__(self, database: Database, turns: Iterable[int | None]) -> None:
        self._database = database
        self._first_ids: dict[int, int] = {}
        self._firsts: dict[int, str] = {}
        for turn, version, packed in database.packed_rows(_FIRSTS, json.dumps(list(turns))):
            self._first_ids[turn] = version
            with skipping_damage("event"):
                self._firsts[turn] = unpack(packed)

    def add(self, turn: int, details: str) -> int:
        """Returns its id, which is that of an earlier one if nothing has changed."""
        if turn not in self._first_ids:
            self._first_ids[turn] = self._database.insert("turn_versions", turn=turn, packed=pack(details))
            self._firsts[turn] = details
        if details == self._firsts.get(turn):
            return self._first_ids[turn]
        packed = self.pack(turn, details)
        known = self._database.value("SELECT id FROM turn_versions WHERE turn = ? AND packed = ?", turn, packed)
        return int(known or self._database.insert("turn_versions", turn=turn, packed=packed))

    def version(self, turn: int, version: int, packed: bytes) -> str:
        return self._firsts[turn] if version == self._first_ids[turn] else self.unpack(turn, packed)

    def pack(self, turn: int, details: str) -> bytes:
        return pack(details, self._firsts.get(turn, ""))

    def unpack(self, turn: int, packed: bytes) -> str:
        return unpack(packed, self._firsts.get(turn, ""))
