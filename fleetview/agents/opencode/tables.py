"""What the tables of opencode 1 and opencode 2 have in common."""

import sqlite3
from collections.abc import Iterator, Mapping
from typing import ClassVar

from fleetview.host.tail import LONGEST_LINE

DATA = f"CASE WHEN length(data) <= {LONGEST_LINE} THEN CAST(data AS TEXT) END"

_DEEPEST_SUBAGENT = 16


def address_of(path: str, session_id: str) -> str:
    """Names one conversation, where other CLIs would give a file's path."""
    return f"{path}#{session_id}"


def split_address(address: str) -> tuple[str, str]:
    """The database's path and the session's id."""
    path, _, session_id = address.rpartition("#")
    return path, session_id


class SessionTable:
    """The list of sessions, in one snapshot of the database."""

    table: ClassVar[str]
    message_table: ClassVar[str]
    is_prompt: ClassVar[str]  # a condition on a row of that table

    def __init__(self, path: str, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database

    def sessions(self, limit: int, directory: str | None = None) -> list[str]:
        """The ids of the sessions that users began, the latest first."""
        query = f"""SELECT id FROM {self.table} WHERE parent_id IS NULL AND directory = coalesce(?, directory)
                    ORDER BY time_updated DESC LIMIT ?"""
        return [str(session_id) for (session_id,) in self._database.execute(query, (directory, limit))]

    def root_of(self, session_id: str) -> str | None:
        """The conversation that a subagent's session belongs to, or the session itself."""
        for _ in range(_DEEPEST_SUBAGENT):
            row = self._row_of(session_id, "parent_id")
            if row is None:
                return None
            if not row[0]:
                return session_id
            session_id = str(row[0])
        return None

    def is_subagent_of(self, session_id: str, child_id: str) -> bool:
        """Only a conversation's own subagents count, which rules out sessions that name each other."""
        return child_id != session_id and self.root_of(child_id) == session_id

    def family_of(self, session_id: str) -> list[str]:
        """A session, and those of its subagents and of theirs."""
        query = f"""WITH RECURSIVE family (id) AS (
                        VALUES (?) UNION SELECT child.id FROM {self.table} AS child JOIN family ON parent_id = family.id
                    ) SELECT id FROM family"""
        return [str(member) for (member,) in self._database.execute(query, (session_id,))]

    def data_since(self, session_id: str, since: int) -> Iterator[tuple[int, str | None]]:
        """The time and the data of each message, in order. Times are in epoch milliseconds."""
        query = f"""SELECT CAST(time_created AS INTEGER), {DATA} FROM {self.message_table}
                    WHERE session_id = ? AND time_created >= ? ORDER BY time_created"""
        return self._database.execute(query, (session_id, since))

    def data_before(self, session_id: str, before: int) -> Iterator[str | None]:
        """The latest first."""
        query = f"""SELECT {DATA} FROM {self.message_table}
                    WHERE session_id = ? AND time_created < ? ORDER BY time_created DESC"""
        return (data for (data,) in self._database.execute(query, (session_id, before)))

    def prompted_at(self, session_id: str, before: int) -> float | None:
        """The time of the last prompt up to a time in epoch milliseconds."""
        query = f"""SELECT time_created / 1e3 FROM {self.message_table}
                    WHERE session_id = ? AND time_created <= ? AND {self.is_prompt} ORDER BY time_created DESC"""
        row = self._database.execute(query, (session_id, before)).fetchone()
        return float(row[0]) if row else None

    def prompt_times(self, session_id: str, since: int) -> list[float]:
        """Those of the last prompt up to a time in epoch milliseconds, and of all later ones."""
        query = f"""SELECT time_created / 1e3 FROM {self.message_table}
                    WHERE session_id = ? AND time_created > ? AND {self.is_prompt} ORDER BY time_created"""
        later = [float(at) for (at,) in self._database.execute(query, (session_id, since))]
        last = self.prompted_at(session_id, since)
        return later if last is None else [last, *later]

    def created_at(self, session_id: str) -> float | None:
        return self._time_of(session_id, "time_created")

    def updated_at(self, session_id: str) -> float | None:
        return self._time_of(session_id, "time_updated")

    def title_of(self, session_id: str) -> str:
        row = self._row_of(session_id, "title")
        return str(row[0] or "") if row else ""

    def _time_of(self, session_id: str, column: str) -> float | None:
        row = self._row_of(session_id, f"coalesce({column}, 0) / 1e3")
        return float(row[0]) if row else None

    def _row_of(self, session_id: str, column: str) -> sqlite3.Row | None:
        query = f"SELECT {column} FROM {self.table} WHERE id = ?"
        row: sqlite3.Row | None = self._database.execute(query, (session_id,)).fetchone()
        return row


def dump_tables(
    database: sqlite3.Connection, tables: Mapping[str, tuple[str, str]], parameters: Mapping[str, object]
) -> str:
    """SQL that rebuilds a part of each table. `tables` gives the columns, and the condition on the rows."""
    lines = []
    for table, (columns, condition) in tables.items():
        lines.append(f"CREATE TABLE {table} ({columns});")
        quoted = " || ', ' || ".join(f"quote({column})" for column in columns.split(", "))
        for (values,) in database.execute(f"SELECT {quoted} FROM {table} WHERE {condition}", parameters):
            lines.append(f"INSERT INTO {table} VALUES ({values});")
    return "\n".join(lines) + "\n"
