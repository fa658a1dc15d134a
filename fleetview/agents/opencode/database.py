"""opencode's database. After an upgrade it has the tables of both generations, and either may still be written."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fleetview.agents.base import TranscriptError
from fleetview.agents.opencode.reader import SessionReader
from fleetview.agents.opencode.store import Store
from fleetview.agents.opencode.tables import SessionTable, split_address
from fleetview.agents.opencode.v2 import reader as v2_reader
from fleetview.agents.opencode.v2 import store as v2_store
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.jsonl_reader import PAGE_TURNS, UNLIMITED
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.host.databases import database_stamp, snapshot


class Database:
    """One snapshot of the database. `v1` and `v2` are None where it lacks that generation's tables."""

    def __init__(self, path: str, connection: sqlite3.Connection) -> None:
        self._path = path
        tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        self.v1 = Store(path, connection) if {"session", "message", "part"} <= tables else None
        self.v2 = None
        if {"session_v2", "session_message"} <= tables:
            self.v2 = v2_store.Store(path, connection, has_parts="session_part" in tables)

    @property
    def stores(self) -> list[Store | v2_store.Store]:
        """The newer generation first."""
        return [store for store in (self.v2, self.v1) if store]

    def sessions(self, limit: int, directory: str | None = None) -> list[str]:
        """The ids of the sessions that users began, the latest first."""
        session_ids = dict.fromkeys(found for store in self.stores for found in store.sessions(limit, directory))
        return sorted(session_ids, key=lambda found: _last_written(self.store_of(found), found), reverse=True)[:limit]

    def store_of(self, session_id: str) -> Store | v2_store.Store:
        """opencode 2 copies the older sessions under the same ids. The copy that was written last counts."""
        if not self.stores:
            raise TranscriptError(f"{self._path} has none of the tables that opencode is known to keep")
        return max(self.stores, key=lambda store: _last_written(store, session_id))

    def reader_of(self, session_id: str) -> SessionReader | v2_reader.SessionReader:
        store = self.store_of(session_id)
        if isinstance(store, Store):
            return SessionReader(store, session_id)
        return v2_reader.SessionReader(store, session_id)


def _last_written(store: SessionTable, session_id: str) -> float:
    updated_at = store.updated_at(session_id)
    return -1.0 if updated_at is None else updated_at


@contextmanager
def open_database(path: str) -> Iterator[Database]:
    """Raises `TranscriptError` if the database cannot be read."""
    try:
        with snapshot(path) as connection:
            yield Database(path, connection)
    except sqlite3.Error as error:
        raise TranscriptError(f"cannot read {path}: {error}") from error


class SessionSummaries:
    """The summaries of sessions, by their addresses, each kept up to date by reading only what was added."""

    def __init__(self) -> None:
        self._summaries: LruCache[str, TranscriptSummary] = LruCache()

    def of(self, path: str) -> TranscriptSummary:
        file, session_id = split_address(path)
        summary = self._summaries.get_or_make(path, lambda: TranscriptSummary(path))
        change_token = database_stamp(file)
        if summary.change_token != change_token:
            with suppress(TranscriptError), open_database(file) as database:
                batch = database.reader_of(session_id).read(summary.cursor, UNLIMITED, PAGE_TURNS)
                summary.add(batch.records)
                summary.cursor = batch.cursor
                summary.change_token = change_token
        return summary
