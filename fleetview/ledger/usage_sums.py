"""Reading the sums of tokens. Their order on disk is by line and then by time, so no query here sorts many rows."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fleetview.core.model.ids import worker_id
from fleetview.core.model.usage import Grouping
from fleetview.ledger.database import LISTED, Database
from fleetview.ledger.usage import AMOUNTS, KINDS, QUARTER

_LABELS = {
    Grouping.CREDENTIAL: "credential",
    Grouping.WORKER: "worker",
    Grouping.MODEL: "model",
    Grouping.FOLDER: "folder",
    Grouping.DAY: "''",
}


class TurnSum(NamedTuple):
    """Tokens of one turn that all have one price."""

    turn: int
    provider: str
    model: str
    context: int
    at: float
    counts: list[int]


class GroupSum(NamedTuple):
    """Tokens with one label that all have one price."""

    label: str  # a worker's is its id
    provider: str
    model: str
    context: int
    turns: int
    counts: list[int]


def of_turns(database: Database, numbers: Collection[int]) -> list[TurnSum]:
    query = f"""SELECT turn, provider, model, context, at, {", ".join(KINDS)}
        FROM usage_sums JOIN usage_lines ON id = line WHERE turn IN {LISTED}"""
    rows = database.rows(query, json.dumps(list(numbers)))
    return [TurnSum(turn, provider, model, context, at, counts) for turn, provider, model, context, at, *counts in rows]


class ServerSums:
    """The usage of one tmux server since a time, less that of some inherited responses."""

    def __init__(self, database: Database, socket: str, since: float, without: Collection[int] = ()) -> None:
        self._database = database
        self._socket = socket
        self._since = since
        self._without = without

    def extents(self) -> list[tuple[str, str, int, int]]:
        """Each provider and model, with a time before its first response and one after its last."""
        query = f"""SELECT provider, model, min(first_quarter) * {QUARTER}, (max(last_quarter) + 1) * {QUARTER}
            FROM usage_lines WHERE socket = ? AND last_quarter >= ? GROUP BY provider, model"""
        return self._database.rows(query, self._socket, self._since // QUARTER)

    def next_use(self, start: float) -> float | None:
        """The beginning of the first quarter of an hour, from a time on, that has any tokens."""
        query = f"""SELECT {QUARTER} * min(CASE WHEN first_quarter >= ?2 THEN first_quarter
                ELSE (SELECT min(quarter) FROM usage_sums WHERE line = id AND quarter >= ?2) END)
            FROM usage_lines WHERE socket = ?1 AND last_quarter >= ?2"""
        found: float | None = self._database.value(query, self._socket, start // QUARTER)
        return found

    def between(self, start: float, end: float, by: Grouping) -> Iterator[GroupSum]:
        """Both times are taken back to a quarter of an hour."""
        values = (self._socket, start // QUARTER, end // QUARTER, self._since)
        within = "quarter >= ?2 AND quarter < ?3 AND at >= ?4"
        columns = f"{_LABELS[by]} AS label, provider, model, context"
        shares = f"""SELECT {columns}, {", ".join(f"sum({name}) AS {name}" for name in AMOUNTS)}
            FROM usage_lines CROSS JOIN usage_sums ON line = id
            WHERE socket = ?1 AND last_quarter >= ?2 AND first_quarter < ?3 AND {within} GROUP BY id"""
        left_out = f"""SELECT {columns}, {", ".join(f"-{name}" for name in AMOUNTS)}
            FROM usage_inherited CROSS JOIN usage_lines ON line = id
            WHERE socket = ?1 AND {within} AND response IN (SELECT value FROM json_each(?5))"""
        turns = "model_turns" if by is Grouping.MODEL else "turns"
        query = f"""SELECT label, provider, model, context, {", ".join(f"sum({name})" for name in (turns, *KINDS))}
            FROM ({shares} UNION ALL {left_out}) GROUP BY label, provider, model, context"""
        rows = self._database.rows(query, *values, json.dumps(list(self._without)))
        for label, provider, model, context, turn_count, *counts in rows:
            if any(counts):
                name = worker_id(label) if by is Grouping.WORKER else label
                yield GroupSum(name, provider, model, context, turn_count, counts)

    def worker_names(self) -> dict[str, str]:
        """A worker that has been pruned has the name under which it last used anything."""
        query = """SELECT worker, coalesce(workers.name, usage_lines.name)
            FROM usage_lines LEFT JOIN workers ON workers.id = worker
            WHERE usage_lines.socket = ? AND last_quarter >= ? ORDER BY last_quarter, usage_lines.id"""
        rows = self._database.rows(query, self._socket, self._since // QUARTER)
        return {worker_id(number): name for number, name in rows}

    def inherited(self) -> list[int]:
        query = "SELECT response FROM usage_inherited CROSS JOIN usage_lines ON line = id WHERE socket = ? AND at >= ?"
        return [key for (key,) in self._database.rows(query, self._socket, self._since)]
