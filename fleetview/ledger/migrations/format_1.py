"""Format 1. It is released, so this file never changes."""

from fleetview.ledger.database import Database

_TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES ('salt', lower(hex(randomblob(16))));
CREATE TABLE leases (socket TEXT PRIMARY KEY, body TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE credentials (name TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE seats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    socket TEXT NOT NULL,
    shown INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0,
    acknowledged REAL,
    read_turn TEXT,
    pane TEXT
);
CREATE INDEX seats_shown ON seats (socket, shown, revision);
CREATE TABLE dossiers (seat INTEGER PRIMARY KEY REFERENCES seats ON DELETE CASCADE, body TEXT NOT NULL);

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    socket TEXT NOT NULL,
    server TEXT NOT NULL,
    seat INTEGER NOT NULL,
    pane TEXT NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    key TEXT UNIQUE,
    live INTEGER NOT NULL DEFAULT 1,
    started_at REAL NOT NULL DEFAULT 0,
    body TEXT NOT NULL DEFAULT ''
);
CREATE INDEX turns_of_pane ON turns (socket, pane, server);
CREATE INDEX turns_by_name ON turns (socket, name);
CREATE INDEX turns_live ON turns (seat) WHERE live;
CREATE INDEX turns_keyless ON turns (seat) WHERE key IS NULL;
CREATE TABLE orders (key TEXT PRIMARY KEY, turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE);
CREATE INDEX orders_of_turn ON orders (turn);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    socket TEXT NOT NULL,
    at REAL NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX events_of_server ON events (socket, seq);
"""


def migrate(database: Database) -> None:
    database.run_script(_TABLES)
