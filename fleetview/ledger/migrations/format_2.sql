-- The tables of format 2. Each `details` is JSON, in the shape that `ledger/schema.py` gives.
-- Each `machine` is where the row was written, and is NULL in a row from format 1. Times are Unix times.

CREATE TABLE properties (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;

-- A place in which process ids mean one thing: see `Machine`.
CREATE TABLE machines (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    boot TEXT NOT NULL,
    namespace TEXT NOT NULL,
    arrived_after INTEGER NOT NULL DEFAULT 0,  -- the last event from before its first write
    clock_base REAL,  -- the wall clock less the monotonic one; it falls when the clock is set back
    UNIQUE (name, boot, namespace)
);

-- Who watches each tmux server.
CREATE TABLE leases (
    socket TEXT NOT NULL,
    machine INTEGER,
    details TEXT NOT NULL
);

CREATE TABLE credentials (
    name TEXT PRIMARY KEY,
    agent TEXT,
    account TEXT,  -- for an id that is the same on every host
    machine INTEGER,
    revision INTEGER NOT NULL DEFAULT 1,
    details TEXT NOT NULL
);

-- One job's agent. Its row outlives its process, its pane and its tmux server.
CREATE TABLE workers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    machine INTEGER,
    revision INTEGER NOT NULL DEFAULT 1,
    socket TEXT,
    pane TEXT,
    target TEXT NOT NULL DEFAULT '',
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    state TEXT NOT NULL,
    cwd TEXT NOT NULL DEFAULT '',
    credential TEXT,
    model TEXT,
    session_id TEXT,
    transcript TEXT,
    started_at REAL NOT NULL,
    ended_at REAL,
    details TEXT NOT NULL DEFAULT '{}'  -- for how it was launched
);
CREATE INDEX workers_by_state ON workers (state, socket);

-- One process of a worker, for as long as it is watched, with the verdict on its pane.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    worker INTEGER NOT NULL,
    machine INTEGER,
    revision INTEGER NOT NULL DEFAULT 0,
    socket TEXT NOT NULL,
    server TEXT NOT NULL,
    pane TEXT NOT NULL,
    agent TEXT NOT NULL,
    shown INTEGER NOT NULL DEFAULT 0,
    latest_turn INTEGER,
    acknowledged REAL,  -- the `since` of the state that an operator has acknowledged
    read_turn TEXT,
    details TEXT
);
CREATE INDEX runs_shown ON runs (socket, shown, machine, revision, latest_turn);

-- What a run's next watcher needs.
CREATE TABLE checkpoints (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    details TEXT NOT NULL
);

-- Salted digests by which the keys of a pane's agents are still recognised, and masked, once those agents are dead.
CREATE TABLE secret_fingerprints (
    socket TEXT NOT NULL,
    server TEXT NOT NULL,
    pane TEXT NOT NULL,
    length INTEGER NOT NULL,
    digest TEXT NOT NULL,
    retired_at REAL,  -- since when its pane has had no agent; `server` and `pane` are then empty
    PRIMARY KEY (socket, server, pane, length, digest)
) WITHOUT ROWID;

CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL,
    machine INTEGER,
    worker INTEGER,
    run INTEGER NOT NULL,
    socket TEXT NOT NULL,
    server TEXT NOT NULL,
    pane TEXT NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL,
    key TEXT UNIQUE,
    credential TEXT,
    model TEXT,
    cwd TEXT NOT NULL,
    outcome TEXT NOT NULL,
    live INTEGER NOT NULL,  -- it is open, or a subagent of it still runs
    started_at REAL NOT NULL,
    settled_at REAL,
    tokens INTEGER NOT NULL,
    continues INTEGER,  -- for the turn whose work it takes up
    -- These five are numbers in `texts`.
    prompt INTEGER,
    answer INTEGER,
    late_answer INTEGER,
    partial INTEGER,
    error INTEGER,
    details TEXT NOT NULL
);
CREATE INDEX turns_by_time ON turns (socket, started_at);
CREATE INDEX turns_of_pane ON turns (socket, pane, server);
CREATE INDEX turns_by_name ON turns (socket, name);
CREATE INDEX turns_of_worker ON turns (worker);
CREATE INDEX turns_live ON turns (run) WHERE live;
CREATE INDEX turns_keyless ON turns (run) WHERE key IS NULL;

CREATE TRIGGER outcomes_never_change BEFORE UPDATE ON turns
WHEN old.outcome != 'open' AND (
    new.outcome != old.outcome
    OR new.settled_at IS NOT old.settled_at
    OR new.answer IS NOT old.answer
    OR new.error IS NOT old.error
)
BEGIN
    SELECT RAISE(ABORT, 'the outcome of a settled turn cannot be changed');
END;

-- Each text of a turn, once. The turn and its events refer to it by its number, and it never changes.
CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    number INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (turn, number)
);

-- A turn as it was at the time of one or more events.
CREATE TABLE turn_versions (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX versions_of_turn ON turn_versions (turn);

-- The keys of `send --key`. They are never pruned. `turn` is NULL for a command that started none.
CREATE TABLE send_keys (key TEXT PRIMARY KEY, turn INTEGER) WITHOUT ROWID;

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    machine INTEGER,
    socket TEXT NOT NULL,  -- empty for an event about a credential, which every server's readers get
    at REAL NOT NULL,
    type TEXT NOT NULL,
    turn INTEGER,
    turn_version INTEGER,
    details TEXT NOT NULL
);
CREATE INDEX events_of_server ON events (socket, seq);
CREATE INDEX events_of_turn ON events (turn) WHERE turn IS NOT NULL;

-- For what is to be done to a worker: a queued prompt, a continuation or a restart.
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    revision INTEGER NOT NULL DEFAULT 1,
    machine INTEGER,
    worker INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    given_by TEXT NOT NULL,
    given_at REAL NOT NULL,
    due_at REAL,
    attempt INTEGER NOT NULL DEFAULT 0,
    key TEXT UNIQUE,
    turn INTEGER,
    text TEXT,
    details TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX orders_of_worker ON orders (worker, id);
CREATE INDEX orders_due ON orders (state, due_at);

-- For the tokens of each model response, by kind. No count includes another. Nothing writes it yet.
CREATE TABLE usage (
    response TEXT PRIMARY KEY,  -- the same in every copy of a conversation, so that it is charged once
    machine INTEGER,
    turn INTEGER,
    worker INTEGER,
    credential TEXT,
    model TEXT,
    at REAL NOT NULL,
    input INTEGER NOT NULL DEFAULT 0,
    output INTEGER NOT NULL DEFAULT 0,
    cache_read INTEGER NOT NULL DEFAULT 0,
    cache_write INTEGER NOT NULL DEFAULT 0,
    cache_write_1h INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX usage_of_turn ON usage (turn);
CREATE INDEX usage_by_time ON usage (at);
