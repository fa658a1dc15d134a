"""The tables of usage. They replace one that no release has written."""

from fleetview.ledger.database import Database

_TABLES = """
DROP TABLE usage;

-- A 64-bit hash of each response that has been charged. It is never pruned, so that none is charged again.
CREATE TABLE usage_responses (response INTEGER PRIMARY KEY);

-- What the latest responses were charged, because a CLI may write one again with higher counts.
CREATE TABLE usage_recent (
    number INTEGER PRIMARY KEY,
    response INTEGER NOT NULL UNIQUE,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL
);

-- Who paid for what. A text that is not known is empty.
CREATE TABLE usage_lines (
    id INTEGER PRIMARY KEY,
    socket TEXT NOT NULL,
    worker INTEGER NOT NULL,
    name TEXT NOT NULL,
    credential TEXT NOT NULL,
    folder TEXT NOT NULL,
    model TEXT NOT NULL,
    provider TEXT NOT NULL,
    context INTEGER NOT NULL,  -- a size that the input of each of its responses exceeds
    first_quarter INTEGER NOT NULL,
    last_quarter INTEGER NOT NULL
);
CREATE INDEX usage_lines_of_worker ON usage_lines (worker);

-- The tokens of one line and one turn in one quarter of an hour. Days begin, and prices change, only between those.
CREATE TABLE usage_sums (
    line INTEGER NOT NULL,
    quarter INTEGER NOT NULL,  -- Unix time, divided by 900
    turn INTEGER NOT NULL,  -- 0 for none; the turn itself may have been pruned
    at REAL NOT NULL,  -- of its last response
    turns INTEGER NOT NULL,  -- 1 if it has its turn's first response
    model_turns INTEGER NOT NULL,  -- 1 if it has its turn's first response from this model
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    PRIMARY KEY (line, quarter, turn)
) WITHOUT ROWID;
CREATE INDEX usage_of_turn ON usage_sums (turn);

-- The share in `usage_sums` of each response that is older than its agent. Its maker may yet claim it.
CREATE TABLE usage_inherited (
    response INTEGER PRIMARY KEY,
    line INTEGER NOT NULL,
    quarter INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    at REAL NOT NULL,
    turns INTEGER NOT NULL,
    model_turns INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL
);

-- Stretches of conversations that have yet to be counted.
CREATE TABLE usage_backlog (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    socket TEXT NOT NULL,
    worker INTEGER NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    folder TEXT NOT NULL,
    running_since REAL NOT NULL,
    credentials TEXT NOT NULL,  -- JSON: a name for each provider, or for ""
    transcript TEXT NOT NULL,
    session_id TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL NOT NULL,
    cursor TEXT,  -- JSON, which belongs to its agent
    UNIQUE (worker, transcript, session_id, running_since)
);
CREATE INDEX usage_backlog_in_order ON usage_backlog (credentials != '{}', id);

-- The conversations of the turns up to this one have yet to be put in the backlog.
INSERT INTO properties SELECT 'usage_unlisted', id FROM turns ORDER BY id DESC LIMIT 1;
"""


def migrate(database: Database) -> None:
    database.run_script(_TABLES)
