"""The tables, and bringing them up to date. Add a migration at the end, and never change one that has been released."""

from typing import TYPE_CHECKING

from fleetview.engine.sharing.postgres.errors import DROP_ADVICE, DatabaseError

if TYPE_CHECKING:
    from fleetview.engine.sharing.postgres.connection import Connection

_VERSION_1 = """
CREATE TABLE fleetview_state (
    is_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_only_row),
    version integer NOT NULL,
    id text NOT NULL DEFAULT md5(random()::text || clock_timestamp()::text),
    last_number bigint NOT NULL DEFAULT 0
);
INSERT INTO fleetview_state (version) VALUES (0);

CREATE TABLE fleetview_facts (
    id text PRIMARY KEY,
    number bigint NOT NULL UNIQUE,
    account text NOT NULL,
    kind text NOT NULL,
    keep_until double precision,
    details json NOT NULL
);
CREATE INDEX ON fleetview_facts (keep_until);

CREATE TABLE fleetview_loads (
    host_id text PRIMARY KEY,
    number bigint NOT NULL,
    serial bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    accounts json NOT NULL
);

CREATE TABLE fleetview_tries (
    account text PRIMARY KEY,
    holder text NOT NULL,
    host text NOT NULL,
    state text NOT NULL,
    after_number bigint NOT NULL,
    expires_at timestamptz NOT NULL
);
"""

MIGRATIONS: tuple[str, ...] = (_VERSION_1,)
TABLES = ("fleetview_state", "fleetview_facts", "fleetview_loads", "fleetview_tries")

_LOCK = int.from_bytes(b"fleetvw")  # any number will do that no other program locks
# `to_regclass` would answer from a cache, which may not know of a table that was made while this one waited.
_HAS_TABLES = "SELECT 1 FROM pg_class WHERE relname = 'fleetview_state' AND pg_table_is_visible(oid)"


def present_version() -> int:
    return len(MIGRATIONS)


def migrate(connection: "Connection") -> None:
    """Tables that are up to date are only read, so that needs no right to create any."""
    if _stored_version(connection) == present_version():
        return
    connection.run("BEGIN; SELECT pg_advisory_xact_lock(%(lock)s)", {"lock": _LOCK})
    missing = MIGRATIONS[_stored_version(connection) :]
    if missing:
        connection.run(";".join([*missing, f"UPDATE fleetview_state SET version = {present_version()}"]))
    connection.run("COMMIT")


def require_known(version: int | None) -> int:
    """Each statement reads the version too, because a newer release may upgrade the tables at any time."""
    if version is None:
        raise DatabaseError(f"the database's table fleetview_state is empty: {DROP_ADVICE}")
    if version > present_version():
        raise DatabaseError(
            f"the database's tables have version {version}, and this fleetview knows only up to {present_version()}: "
            "upgrade fleetview on this host"
        )
    return version


def _stored_version(connection: "Connection") -> int:
    if not connection.run(_HAS_TABLES):
        return 0
    return require_known(connection.run("SELECT max(version) FROM fleetview_state")[0][0])
