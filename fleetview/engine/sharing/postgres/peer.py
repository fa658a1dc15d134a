"""The database as a place that keeps facts and load.

Each fact and each report of load gets a number from the one row of `fleetview_state`. A writer keeps that row locked
until it commits, so numbers become visible in their order, which a sequence would not ensure. A cursor is the last
number that was read, together with the identity of the data that it counts in.
"""

import json
from collections.abc import Iterable
from contextlib import closing, suppress

import msgspec

from fleetview.core.model.fact import LOAD_LIFETIME, MOST_FACTS, MOST_LOADS, AccountLoad, Fact, HostLoad, News
from fleetview.engine.sharing.postgres.errors import GRANT_ADVICE, DatabaseError
from fleetview.engine.sharing.postgres.migrations import TABLES, present_version, require_known
from fleetview.engine.sharing.postgres.session import Session
from fleetview.host.clock import Clock

_LONGEST_SILENCE = 5.0  # a read that waits asks again so often, or it could not tell a half-open link from no news

# A backup that has been restored has the old id, and numbers that readers have passed. It also has a new file for
# its table, or a server that has been started again. Either makes every cursor unknown.
_READ = """
WITH state AS (
    SELECT version, last_number, md5(concat_ws(
        ' ', id, pg_relation_filenode('fleetview_facts'), extract(epoch FROM pg_postmaster_start_time())
    )) AS identity
    FROM fleetview_state
), start AS (
    SELECT *, identity = %(identity)s AND %(number)s <= last_number AS is_known FROM state
), page AS (
    SELECT number, details FROM fleetview_facts
    WHERE number > (SELECT CASE WHEN is_known THEN %(number)s ELSE 0 END FROM start)
        AND (keep_until IS NULL OR keep_until > extract(epoch FROM now()))
    ORDER BY number LIMIT %(most_facts)s
), loads AS (
    SELECT host_id, serial, extract(epoch FROM expires_at - now()) AS seconds_left, accounts FROM fleetview_loads
    WHERE number > (SELECT CASE WHEN is_known THEN %(number)s ELSE 0 END FROM start) AND expires_at > now()
    ORDER BY number DESC LIMIT %(most_loads)s
)
SELECT version, identity, is_known, last_number,
    (SELECT max(number) FROM page),
    ARRAY(SELECT details::text FROM page ORDER BY number),
    ARRAY(SELECT json_build_array(host_id, serial, seconds_left, accounts)::text FROM loads)
FROM start
"""

# Of each window only the newest reading stays, unless that is dated by a clock which is minutes ahead.
# `core/credentials/readings.py` has the form of their ids.
_WRITE = """
UPDATE fleetview_state SET last_number = last_number + %(count)s WHERE version = %(version)s;

WITH state AS (
    SELECT last_number FROM fleetview_state WHERE version = %(version)s
), pruned_facts AS (
    DELETE FROM fleetview_facts USING state WHERE keep_until < extract(epoch FROM now())::float8
), new_facts AS (
    INSERT INTO fleetview_facts (id, number, account, kind, keep_until, details)
    SELECT id, last_number - %(count)s + position, account, kind, keep_until, details::json
    FROM state, json_to_recordset(%(facts)s)
        AS given (position integer, id text, account text, kind text, keep_until float8, details text)
    WHERE keep_until IS NULL OR keep_until > extract(epoch FROM now())
    ON CONFLICT (id) DO NOTHING
    RETURNING 1
), new_loads AS (
    INSERT INTO fleetview_loads AS known (host_id, number, serial, expires_at, accounts)
    SELECT host_id, last_number, serial, now() + seconds_left * interval '1 second', accounts::json
    FROM state, json_to_recordset(%(loads)s) AS given (host_id text, serial bigint, seconds_left float8, accounts text)
    ON CONFLICT (host_id) DO UPDATE
    SET number = excluded.number, serial = excluded.serial, expires_at = excluded.expires_at,
        accounts = excluded.accounts
    WHERE known.serial < excluded.serial OR (known.serial > excluded.serial AND known.expires_at <= now())
    RETURNING 1
)
SELECT pg_notify('fleetview', '') WHERE EXISTS (TABLE new_facts) OR EXISTS (TABLE new_loads);

DELETE FROM fleetview_facts AS older USING fleetview_facts AS newer, fleetview_state
WHERE version = %(version)s AND older.kind = 'reading' AND newer.kind = 'reading'
    AND split_part(older.id, '-', 1) = split_part(newer.id, '-', 1)
    AND split_part(older.id, '-', 2) < split_part(newer.id, '-', 2)
    AND split_part(newer.id, '-', 2) <= lpad(floor(extract(epoch FROM now()) * 1000 + 300000)::text, 15, '0');
DELETE FROM fleetview_loads USING fleetview_state
WHERE version = %(version)s AND expires_at < now() - %(kept_for)s * interval '1 second';
DELETE FROM fleetview_tries USING fleetview_state WHERE version = %(version)s AND expires_at < now();

SELECT max(version) FROM fleetview_state
"""

_MISSING_RIGHTS = """
SELECT wanted || ' on ' || name
FROM unnest(%(tables)s::text[]) AS name, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS wanted
WHERE NOT has_table_privilege(name, wanted)
"""


class DatabasePeer:
    """A `Peer`. It has one connection for reading and one for writing, each made at its first use."""

    name = "the database"

    def __init__(self, address: str) -> None:
        self._address = address
        self._clock = Clock()
        self._reader = Session(address, on_connect="LISTEN fleetview")
        self._writer = Session(address)

    def read(self, cursor: str, wait: float) -> News:
        deadline = self._clock.deadline(wait)
        while True:
            news = self._read_now(cursor)
            if news.facts or news.loads or news.has_more or news.is_from_start or deadline.has_passed:
                return news
            cursor = news.cursor
            self._reader.wait_for_notification(max(0.0, min(deadline.seconds_left, _LONGEST_SILENCE)))

    def write(self, news: News) -> None:
        if not news.facts and not news.loads:
            return
        values = {
            "version": present_version(),
            "count": len(news.facts) + 1,  # the loads share the last number
            "facts": _json([_fact_row(position, fact) for position, fact in enumerate(news.facts, 1)]),
            "loads": _json([_load_row(load) for load in _newest(news.loads)]),
            # While its row stays, a report that has run out is not taken again.
            "kept_for": 2 * LOAD_LIFETIME,
        }
        require_known(self._writer.run(_WRITE, values)[0][0])

    def check(self) -> str | None:
        """Why it cannot be used, with what to do. It connects anew, and makes the tables if there are none."""
        try:
            with closing(Session(self._address)) as session:
                missing = session.run(_MISSING_RIGHTS, {"tables": list(TABLES)})
                is_read_only = session.run("SHOW transaction_read_only") == [("on",)]
        except DatabaseError as error:
            return str(error)
        if missing:
            return f"the database's user lacks {missing[0][0]}: {GRANT_ADVICE}"
        if is_read_only:
            return "the database is read-only: name a server that can be written to in `shared.database`"
        return None

    def close(self) -> None:
        """A call that is under way fails at once, and so does every later one."""
        self._reader.close()
        self._writer.close()

    def _read_now(self, cursor: str) -> News:
        identity, number = _parse_cursor(cursor)
        values = {"identity": identity, "number": number, "most_facts": MOST_FACTS, "most_loads": MOST_LOADS}
        rows = self._reader.run(_READ, values)
        require_known(rows[0][0] if rows else None)
        _, identity, is_known, last_number, last_of_page, facts, loads = rows[0]
        has_more = len(facts) == MOST_FACTS
        return News(
            cursor=f"{identity}:{last_of_page if has_more else last_number}",
            facts=_decode_facts(facts),
            loads=_decode_loads(loads),
            has_more=has_more,
            is_from_start=not is_known,
        )


def _parse_cursor(cursor: str) -> tuple[str, int]:
    identity, _, number = cursor.partition(":")
    if identity.isalnum() and number.isdecimal() and cursor.isascii() and len(number) < 19:
        return identity, int(number)
    return "", 0


def _json(value: object) -> str:
    """In ASCII, which a database of any encoding can store."""
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))


def _fact_row(position: int, fact: Fact) -> dict[str, object]:
    columns = {"id": fact.id, "account": fact.account, "kind": fact.kind, "keep_until": fact.keep_until}
    return {"position": position, **columns, "details": _json(fact)}


def _load_row(load: HostLoad) -> dict[str, object]:
    seconds_left = min(load.seconds_left, LOAD_LIFETIME)
    return {
        "host_id": load.host_id,
        "serial": load.serial,
        "seconds_left": seconds_left,
        "accounts": _json(load.accounts),
    }


def _newest(loads: Iterable[HostLoad]) -> Iterable[HostLoad]:
    """One statement may change a row only once."""
    return {load.host_id: load for load in sorted(loads, key=lambda load: load.serial)}.values()


def _decode_facts(texts: Iterable[str]) -> tuple[Fact, ...]:
    facts = []
    for text in texts:
        with suppress(msgspec.DecodeError):
            facts.append(msgspec.json.decode(text, type=Fact))
    return tuple(facts)


def _decode_loads(texts: Iterable[str]) -> tuple[HostLoad, ...]:
    loads = []
    for text in texts:
        with suppress(msgspec.DecodeError):
            loads.append(HostLoad(*msgspec.json.decode(text, type=tuple[str, int, float, tuple[AccountLoad, ...]])))
    return tuple(loads)
