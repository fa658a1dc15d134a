"""Compresses the texts and events of turns, and adds the tables for searching and explaining them."""

from collections.abc import Iterator
from typing import Any

from fleetview.ledger.database import Database
from fleetview.ledger.packing import pack

_ROWS_AT_ONCE = 500

_TABLES = """
-- The trigrams of each settled turn's texts, by the turn's id. It keeps neither the texts nor positions in them.
CREATE VIRTUAL TABLE search_index USING fts5(
    text, content = '', columnsize = 0, detail = none, tokenize = 'trigram case_sensitive 1'
);
ALTER TABLE turns ADD COLUMN is_indexed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX turns_unindexed ON turns (id) WHERE NOT is_indexed;
CREATE INDEX turns_by_end ON turns (settled_at);
CREATE INDEX turns_continuing ON turns (continues) WHERE continues IS NOT NULL;
CREATE INDEX orders_of_recovery ON orders (id) WHERE attempt > 0;

-- The verdict and the screen on which a turn failed.
CREATE TABLE failure_screens (turn INTEGER PRIMARY KEY, packed BLOB NOT NULL);
"""

# A process of the release before may be reading. It reports a column that is missing, and would crash on a packed one.
_RENAMES = """
ALTER TABLE texts RENAME COLUMN text TO packed;
ALTER TABLE turn_versions RENAME COLUMN details TO packed;
"""


def migrate(database: Database) -> None:
    database.run_script(_TABLES)
    for row_id, text in _each_row(database, "SELECT id, text FROM texts WHERE id > ?1 ORDER BY id"):
        database.run("UPDATE texts SET text = ? WHERE id = ?", pack(str(text)), row_id)

    # A turn's events and later versions are packed against its first version, so that one must be read before it is.
    first_version = "(SELECT details FROM turn_versions AS first WHERE first.turn = {0}.turn ORDER BY id LIMIT 1)"
    events = f"""SELECT seq, details, {first_version.format("events")} FROM events
        WHERE seq > ?1 AND turn_version IS NOT NULL ORDER BY seq"""
    for seq, details, first in _each_row(database, events):
        database.run("UPDATE events SET details = ? WHERE seq = ?", pack(str(details), first or ""), seq)

    is_first = "id = (SELECT min(id) FROM turn_versions AS first WHERE first.turn = turn_versions.turn)"
    later = f"""SELECT id, details, {first_version.format("turn_versions")} FROM turn_versions
        WHERE id > ?1 AND NOT {is_first} ORDER BY id"""
    firsts = f"SELECT id, details, '' FROM turn_versions WHERE id > ?1 AND {is_first} ORDER BY id"
    for query in (later, firsts):
        for row_id, details, first in _each_row(database, query):
            database.run("UPDATE turn_versions SET details = ? WHERE id = ?", pack(str(details), first), row_id)
    database.run_script(_RENAMES)


def _each_row(database: Database, query: str) -> Iterator[Any]:
    """A few at a time, because their table is written meanwhile. The query goes on after its first column."""
    last = 0
    while rows := database.rows(f"{query} LIMIT {_ROWS_AT_ONCE}", last):
        yield from rows
        last = rows[-1][0]
