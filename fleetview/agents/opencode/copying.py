"""Copies a session, with its subagents', into the database of another data folder, in one transaction.

opencode's own `import` takes no subagents along, and cannot replace the copy that a conversation left behind. Both
generations key a session's rows in the same ways, so the tables are found by their columns.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fleetview.agents.base import TranscriptError
from fleetview.host.databases import snapshot

_BUSY_SECONDS = 10.0
_IN_FAMILY = "IN (SELECT value FROM json_each(:family))"
_SESSION_TABLES = ("session", "session_v2")
_KEY_COLUMNS = ("session_id", "aggregate_id")
# These would have the other account act by itself, or publish the conversation.
_LEFT_TABLES = ("job", "schedule", "session_inbox", "session_share")
# Rows that sessions share. Those that the target lacks are added.
_SHARED_ROWS = {
    "project": "id IN (SELECT project_id FROM {sessions} WHERE id " + _IN_FAMILY + ")",
    "blob": f"hash IN (SELECT hash FROM blob_ref WHERE session_id {_IN_FAMILY})",
    "instruction_blob": f"""EXISTS (SELECT 1 FROM instruction_state
        WHERE session_id {_IN_FAMILY} AND instr(initial_values || current_values, instruction_blob.hash))""",
}

_Columns = dict[str, list[str]]


def require_same_tables(source: Path, target: Path, sessions: str) -> None:
    if not target.is_file():
        raise TranscriptError(f"there is no database at {target} yet: start opencode once with that data folder")
    with _explained(target), snapshot(str(source)) as original, snapshot(str(target)) as copy:
        theirs = _columns_of(copy)
        for table, columns in _own_tables(_columns_of(original), sessions).items():
            if set(columns) != set(theirs.get(table, ())):
                raise TranscriptError(f"{target} is from another release of opencode: start this one once with it")


def copy_session(source: Path, target: Path, sessions: str, session_id: str) -> None:
    """`sessions` is the table of the generation that has it."""
    with _explained(target), snapshot(str(source)) as original, _writing(target) as copy:
        columns = _columns_of(original)
        family = {"family": json.dumps(_family_of(original, sessions, session_id))}
        for table, condition in _SHARED_ROWS.items():
            if table in columns:
                rows = original.execute(f"SELECT * FROM {table} WHERE {condition.format(sessions=sessions)}", family)
                _insert(copy, "INSERT OR IGNORE", table, rows)
        for table, names in _own_tables(columns, sessions).items():
            key = "id" if table == sessions else next(name for name in _KEY_COLUMNS if name in names)
            copy.execute(f"DELETE FROM {_quoted(table)} WHERE {key} {_IN_FAMILY}", family)
            rows = original.execute(f"SELECT * FROM {_quoted(table)} WHERE {key} {_IN_FAMILY}", family)
            _insert(copy, "INSERT", table, rows)


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise TranscriptError(f"cannot copy the conversation to {target}: {error}") from error


@contextmanager
def _writing(path: Path) -> Iterator[sqlite3.Connection]:
    address = f"{path.absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield database
        database.execute("COMMIT")


def _columns_of(database: sqlite3.Connection) -> _Columns:
    query = """SELECT master.name, info.name FROM sqlite_master AS master, pragma_table_info(master.name) AS info
               WHERE master.type = 'table'"""
    columns: _Columns = {}
    for table, column in database.execute(query):
        columns.setdefault(table, []).append(column)
    return columns


def _own_tables(columns: _Columns, sessions: str) -> _Columns:
    """Those whose rows each belong to one session."""
    own = {sessions: columns.get(sessions, [])}
    for table, names in columns.items():
        if table not in (*_LEFT_TABLES, *_SESSION_TABLES) and any(key in names for key in _KEY_COLUMNS):
            own[table] = names
    return own


def _family_of(database: sqlite3.Connection, sessions: str, session_id: str) -> list[str]:
    query = f"""WITH RECURSIVE family(id) AS (
                    SELECT ? UNION SELECT child.id FROM {sessions} AS child JOIN family ON child.parent_id = family.id
                ) SELECT id FROM family"""
    return [member for (member,) in database.execute(query, (session_id,))]


def _insert(database: sqlite3.Connection, verb: str, table: str, rows: sqlite3.Cursor) -> None:
    names = [_quoted(column[0]) for column in rows.description]
    places = ", ".join("?" for _ in names)
    database.executemany(f"{verb} INTO {_quoted(table)} ({', '.join(names)}) VALUES ({places})", rows)


def _quoted(name: str) -> str:
    escaped = name.replace('"', '""')
    return f'"{escaped}"'
