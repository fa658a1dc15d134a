"""Choosing among very many turns. These queries give numbers, and `TurnTable` gives the turns themselves."""

import json
from collections.abc import Iterable

from msgspec import Struct

from fleetview.core.model.enums import Outcome
from fleetview.core.model.history import TurnFilter
from fleetview.core.model.ids import worker_number
from fleetview.ledger.database import Database

Position = tuple[float, int]
"""A turn's start and its number, by which turns are listed."""

_SETTLED = "turns INDEXED BY turns_by_end WHERE settled_at >= ?2 AND socket = ?1"
_LAST_CONTINUATIONS = f"""WITH RECURSIVE chain(first, id, outcome) AS (
        SELECT id, id, outcome FROM {_SETTLED} AND outcome != 'completed'
        UNION ALL
        SELECT first, turns.id, turns.outcome FROM chain
        JOIN turns ON turns.continues = chain.id AND +turns.id > chain.id
    )
    SELECT first, max(id), outcome FROM chain GROUP BY first ORDER BY first DESC"""


class Subject(Struct, frozen=True):
    """Whose turns: those of a pane and of a worker or, with neither, all of the server's."""

    socket: str
    place: tuple[str, str] | None = None  # a server's identity, and a pane's id
    worker: str | None = None


class HistoryTable:
    """It only reads."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def first(self, subject: Subject, wanted: TurnFilter, start: Position, count: int) -> list[Position]:
        """Oldest first, from `start` on."""
        condition, values = _condition(subject, wanted)
        query = f"""SELECT started_at, id FROM turns WHERE {condition} AND (started_at, id) >= (?, ?)
            ORDER BY started_at, id LIMIT ?"""
        return self._database.rows(query, *values, *start, count)

    def last(self, subject: Subject, wanted: TurnFilter, count: int) -> list[Position]:
        """Newest first."""
        condition, values = _condition(subject, wanted)
        query = f"SELECT started_at, id FROM turns WHERE {condition} ORDER BY started_at DESC, id DESC LIMIT ?"
        return self._database.rows(query, *values, count)

    def completed_since(self, socket: str, since: float) -> list[int]:
        """The last to end comes first."""
        query = f"SELECT id FROM {_SETTLED} AND outcome = 'completed' ORDER BY settled_at DESC"
        return [number for (number,) in self._database.rows(query, socket, since)]

    def failed_since(self, socket: str, since: float) -> list[tuple[int, int, str]]:
        """Newest first, each with the number and the outcome of the last turn of its work, which may be itself."""
        return self._database.rows(_LAST_CONTINUATIONS, socket, since)


def _condition(subject: Subject, wanted: TurnFilter) -> tuple[str, list[object]]:
    if subject.place or subject.worker:
        server, pane = subject.place or (None, None)
        of_pane = "SELECT id FROM turns WHERE socket = ? AND pane = ? AND server = ?"
        conditions = [f"id IN ({of_pane} UNION ALL SELECT id FROM turns WHERE worker = ?)"]
        values: list[object] = [subject.socket, pane, server, worker_number(subject.worker)]
    else:
        conditions = ["socket = ?" if wanted.extended else "socket = ? AND +pane != ''"]
        values = [subject.socket]

    if wanted.since is not None:
        conditions.append("started_at >= ?")
        values.append(wanted.since)
    if wanted.outcomes:
        conditions.append("outcome IN (SELECT value FROM json_each(?))")
        values.append(_listed(wanted.outcomes))
    if wanted.credential is not None:
        conditions.append("credential = ? COLLATE NOCASE")
        values.append(wanted.credential)
    return " AND ".join(conditions), values


def _listed(outcomes: Iterable[Outcome]) -> str:
    return json.dumps([outcome.value for outcome in outcomes])
