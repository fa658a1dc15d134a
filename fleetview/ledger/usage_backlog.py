"""The stretches of conversations whose tokens have yet to be counted."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from fleetview.core.model.ids import TranscriptRef, worker_id, worker_number
from fleetview.core.usage.charges import Spender
from fleetview.ledger.codec import skipping_damage
from fleetview.ledger.database import Database

_UNLISTED = "usage_unlisted"


class Stretch(Struct, frozen=True):
    """A part of one conversation, which ends at its spender's `until`."""

    spender: Spender
    ref: TranscriptRef
    since: float
    cursor: dict[str, Any] | None = None
    id: int = 0


class BacklogTable:
    """After an upgrade, the turns from before it are listed here first."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def has_any(self) -> bool:
        query = "SELECT EXISTS (SELECT 1 FROM usage_backlog) OR EXISTS (SELECT 1 FROM properties WHERE key = ?)"
        return self._database.path is not None and bool(self._database.value(query, _UNLISTED))

    def size(self) -> int:
        return int(self._database.value("SELECT count(*) FROM usage_backlog"))

    def unlisted_turns(self, limit: int) -> list[int]:
        """The numbers of the newest turns whose conversations have yet to be added."""
        query = "SELECT id FROM turns WHERE id <= (SELECT value FROM properties WHERE key = ?) ORDER BY id DESC LIMIT ?"
        return [number for (number,) in self._database.rows(query, _UNLISTED, limit)]

    def note_listed(self, down_to: int) -> None:
        self._database.run("UPDATE properties SET value = min(value, ?) WHERE key = ?", down_to - 1, _UNLISTED)

    def end_listing(self) -> None:
        self._database.run("DELETE FROM properties WHERE key = ?", _UNLISTED)

    def life_of(self, worker: str, transcript: str) -> tuple[float | None, float | None]:
        """When a worker was first seen, and when it ended if that was in this transcript."""
        query = "SELECT started_at, CASE transcript WHEN ? THEN ended_at END FROM workers WHERE id = ?"
        rows = self._database.rows(query, transcript, worker_number(worker))
        return rows[0] if rows else (None, None)

    def add(self, stretch: Stretch) -> None:
        """Two of one agent and one conversation become one."""
        statement = """INSERT INTO usage_backlog VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)
            ON CONFLICT (worker, transcript, session_id, running_since) DO UPDATE
            SET since = min(since, excluded.since), until = max(until, excluded.until), cursor = NULL"""
        spender = stretch.spender
        who = (spender.socket, worker_number(spender.worker), spender.name, spender.agent, spender.folder)
        paying = (spender.since, json.dumps(spender.credentials))
        what = (stretch.ref.path, stretch.ref.session_id or "", stretch.since, spender.until)
        self._database.run(statement, *who, *paying, *what)

    def next(self) -> Stretch | None:
        """Those of recorded turns come first, so that a stretch with no turns takes nothing that is theirs."""
        query = "SELECT * FROM usage_backlog ORDER BY credentials != '{}', id LIMIT 1"
        for row in self._database.rows(query):
            with skipping_damage("stretch of the usage backlog"):
                return _stretch_from(row)
            self._database.run("DELETE FROM usage_backlog WHERE id = ?", row[0])
        return None

    def advance(self, stretch: Stretch, cursor: dict[str, Any]) -> None:
        self._database.run("UPDATE usage_backlog SET cursor = ? WHERE id = ?", json.dumps(cursor), stretch.id)

    def remove(self, stretch: Stretch) -> None:
        self._database.run("DELETE FROM usage_backlog WHERE id = ?", stretch.id)


def _stretch_from(row: Sequence[Any]) -> Stretch:
    number, socket, worker, name, agent, folder, running_since, credentials = row[:8]
    transcript, session_id, since, until, cursor = row[8:]
    paying = dict(json.loads(credentials))
    spender = Spender(socket, worker_id(worker), name, agent, folder, float(running_since), float(until), paying)
    ref = TranscriptRef(transcript, session_id or None)
    return Stretch(spender, ref, float(since), json.loads(cursor) if cursor else None, number)
