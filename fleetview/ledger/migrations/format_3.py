"""Format 3 adds what hosts share. It changes nothing that was stored."""

from fleetview.ledger.database import Database

_TABLES = """
-- What has happened to each account, on any host. `details` is what hosts tell each other, and the rest stays here.
CREATE TABLE facts (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- for cursors
    id TEXT NOT NULL UNIQUE,
    account TEXT NOT NULL,
    keep_until REAL,
    learnt_at REAL NOT NULL,
    sender TEXT,  -- the peer that it came from, which need not be told; NULL if it happened here
    text TEXT NOT NULL DEFAULT '',  -- the provider's, for a limit that was met here
    details TEXT NOT NULL
);
CREATE INDEX facts_of_account ON facts (account);
CREATE INDEX facts_by_age ON facts (keep_until);

-- The last report of load from each other host. Both times are by this host's clock.
CREATE TABLE loads (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    host_id TEXT NOT NULL UNIQUE,
    serial INTEGER NOT NULL,
    learnt_at REAL NOT NULL,
    expires_at REAL NOT NULL,
    sender TEXT NOT NULL,
    details TEXT NOT NULL
);

-- The result of each slow hash, by a salted fingerprint of what was hashed.
CREATE TABLE account_ids (fingerprint TEXT PRIMARY KEY, account TEXT NOT NULL) WITHOUT ROWID;
"""


def migrate(database: Database) -> None:
    database.run_script(_TABLES)
