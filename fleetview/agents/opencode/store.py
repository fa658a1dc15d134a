"""The queries on opencode's database, which all the processes of one data folder share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fleetview.agents.base import TranscriptError
from fleetview.agents.toolkit.fields import Fields
from fleetview.host.databases import snapshot
from fleetview.host.tail import LONGEST_LINE

Key = tuple[int, str]  # orders the messages of a session
FIRST: Key = (-1, "")
LAST: Key = (2**62, "")

_DEEPEST = 16
_DATA = f"CASE WHEN length(data) <= {LONGEST_LINE} THEN CAST(data AS TEXT) END"
_MESSAGES = f"SELECT CAST(time_created AS INTEGER), CAST(id AS TEXT), {_DATA} FROM message WHERE session_id = ?"


class Message(NamedTuple):
    key: Key
    data: Fields
    size: int


class Part(NamedTuple):
    id: str
    data: Fields
    size: int


def address(path: str, session_id: str) -> str:
    """Names one conversation, where others would give a file's path."""
    return f"{path}#{session_id}"


def locate(conversation: str) -> tuple[str, str]:
    path, _, session_id = conversation.rpartition("#")
    return path, session_id


class Store:
    def __init__(self, path: str, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database

    def is_opencode(self) -> bool:
        tables = {name for (name,) in self._database.execute("SELECT name FROM sqlite_master")}
        return {"session", "message", "part"} <= tables

    def sessions(self, limit: int, directory: str | None = None) -> list[str]:
        """Those that users began, the latest first."""
        query = """SELECT id FROM session WHERE parent_id IS NULL AND directory = coalesce(?, directory)
                   ORDER BY time_updated DESC LIMIT ?"""
        return [str(session_id) for (session_id,) in self._database.execute(query, (directory, limit))]

    def root_of(self, session_id: str) -> str | None:
        """The conversation that a subagent's session belongs to, or the session itself."""
        for _ in range(_DEEPEST):
            row = self._database.execute("SELECT parent_id FROM session WHERE id = ?", (session_id,)).fetchone()
            if row is None or not row[0]:
                return session_id if row else None
            session_id = str(row[0])
        return None

    def created_at(self, session_id: str) -> float | None:
        row = self._database.execute("SELECT time_created / 1e3 FROM session WHERE id = ?", (session_id,)).fetchone()
        return row[0] if row else None

    def messages_from(self, session_id: str, key: Key) -> Iterator[Message]:
        return self._messages("AND (time_created, id) >= (?, ?) ORDER BY time_created, id", session_id, key)

    def messages_before(self, session_id: str, key: Key) -> Iterator[Message]:
        return self._messages("AND (time_created, id) < (?, ?) ORDER BY time_created DESC, id DESC", session_id, key)

    def _messages(self, clause: str, session_id: str, key: Key) -> Iterator[Message]:
        for created, message_id, data in self._database.execute(f"{_MESSAGES} {clause}", (session_id, *key)):
            yield Message((created, message_id), Fields.parse(data), len(data or ""))

    def has_message(self, message_id: str) -> bool:
        return self._database.execute("SELECT 1 FROM message WHERE id = ?", (message_id,)).fetchone() is not None

    def original_id(self, message: Message) -> str:
        """A fork gives its copies new ids and keeps their times, so they are older than their own session."""
        is_copy = """SELECT 1 FROM message JOIN session ON session.id = session_id
                     WHERE message.id = ? AND message.time_created < session.time_created"""
        if self._database.execute(is_copy, message.key[1:]).fetchone() is None:
            return message.key[1]
        first = self._database.execute("SELECT min(id) FROM message WHERE time_created = ?", message.key[:1])
        return str(first.fetchone()[0])

    def dump(self, session_id: str, key: Key) -> str:
        """SQL that rebuilds one session from a message on, and nothing of any other."""
        messages = "SELECT id FROM message WHERE session_id = ?1 AND (time_created, id) >= (?2, ?3)"
        wanted = {
            "session": ("id, parent_id, directory, title, time_created, time_updated", "id = ?1 AND ?3 NOT NULL"),
            "message": ("id, session_id, time_created, time_updated, data", f"id IN ({messages})"),
            "part": ("id, message_id, session_id, time_created, time_updated, data", f"message_id IN ({messages})"),
        }
        lines = []
        for table, (columns, condition) in wanted.items():
            values = " || ', ' || ".join(f"quote({column})" for column in columns.split(", "))
            rows = self._database.execute(f"SELECT {values} FROM {table} WHERE {condition}", (session_id, *key))
            lines += [
                f"CREATE TABLE {table} ({columns});",
                *(f"INSERT INTO {table} VALUES ({row});" for (row,) in rows),
            ]
        return "\n".join(lines) + "\n"

    def parts(self, message: Message) -> list[Part]:
        rows = self._database.execute(f"SELECT id, {_DATA} FROM part WHERE message_id = ? ORDER BY id", message.key[1:])
        return [Part(str(part_id), Fields.parse(data), len(data or "")) for part_id, data in rows]


@contextmanager
def opened(path: str) -> Iterator[Store]:
    try:
        with snapshot(path) as database:
            yield Store(path, database)
    except sqlite3.Error as error:
        raise TranscriptError(f"cannot read {path}: {error}") from error
