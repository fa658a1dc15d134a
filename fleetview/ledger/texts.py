"""A turn's texts: its prompt, answers and errors. Each is packed and stored once, however many events show the turn."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from fleetview.core.model.turn import Turn
from fleetview.ledger.codec import Json, from_fields, skipping_damage, to_fields
from fleetview.ledger.database import Database
from fleetview.ledger.packing import pack, unpack
from fleetview.ledger.schema import SUBAGENT_TEXTS, TURN_TEXTS, StoredTurn

Texts = dict[int, str]
"""The texts of one turn, by their numbers."""


class TextWriter:
    """Gives each text of one turn its number, and stores those that are new."""

    def __init__(self, database: Database, turn_number: int) -> None:
        self._database = database
        self._turn_number = turn_number
        self._numbers: dict[str, int] = {}
        self._last_number = 0
        for number, packed in database.packed_rows("SELECT number, packed FROM texts WHERE turn = ?", turn_number):
            self._last_number = max(self._last_number, number)
            with skipping_damage("text"):
                self._numbers[unpack(packed)] = number

    def number_of(self, text: str) -> int:
        if text not in self._numbers:
            self._last_number += 1
            self._database.insert("texts", turn=self._turn_number, number=self._last_number, packed=pack(text))
            self._numbers[text] = self._last_number
        return self._numbers[text]

    def turn_fields(self, turn: Turn) -> Json:
        """The turn as it is stored, with numbers in place of its texts."""
        fields = to_fields(turn, StoredTurn)
        _replace_texts(fields, self.number_of)
        return fields


def read_texts(database: Database, turn_numbers: Iterable[int]) -> defaultdict[int, Texts]:
    query = "SELECT turn, number, packed FROM texts WHERE turn IN (SELECT value FROM json_each(?))"
    texts: defaultdict[int, Texts] = defaultdict(dict)
    for turn_number, number, packed in database.packed_rows(query, json.dumps(list(turn_numbers))):
        with skipping_damage("text"):
            texts[turn_number][number] = unpack(packed)
    return texts


def turn_from_fields(fields: Json, texts: Texts) -> Turn:
    _replace_texts(fields, texts.__getitem__)
    return from_fields(fields, StoredTurn, Turn)


def _replace_texts(turn: Json, replacement: Callable[[Any], Any]) -> None:
    """An empty text stays as it is."""
    places = [(turn, name) for name in TURN_TEXTS]
    for child in turn.get("subagents", ()):
        places += [(child, name) for name in SUBAGENT_TEXTS]
    if turn.get("fault"):
        places.append((turn["fault"], "text"))
    for holder, name in places:
        if holder.get(name):
            holder[name] = replacement(holder[name])
