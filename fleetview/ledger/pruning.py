"""Removing old history. Use it inside a transaction. One call removes few enough rows to delay no other writer."""

import json

from fleetview.ledger.database import LISTED, Database
from fleetview.ledger.events import pruned_key
from fleetview.ledger.orders import RECOVERIES_KEPT
from fleetview.ledger.search_index import SearchIndex
from fleetview.ledger.secrets import SecretTable

_MOST_TURNS = 200
_MOST_EVENTS = 2000
# A pane's latest turn stays, or its transcript would bring it back as a new one. So does a lost worker's.
_OLD_TURNS = """turns INDEXED BY turns_by_time
    WHERE socket IN (SELECT DISTINCT socket FROM turns) AND started_at < ? AND NOT live
    AND id NOT IN (SELECT latest_turn FROM runs WHERE latest_turn IS NOT NULL)
    AND id NOT IN (SELECT max(turns.id) FROM workers JOIN turns ON worker = workers.id
        WHERE state = 'lost' GROUP BY worker)"""


def prune(database: Database, before: float) -> bool:
    """Returns whether there may be more to remove."""
    has_more_turns = prune_turns(database, before)
    has_more_events = prune_events(database, before)
    if has_more_turns or has_more_events:
        return True
    prune_workers(database, before)
    return False


def count_old(database: Database, before: float) -> tuple[int, int]:
    """How many turns and events there are to remove."""
    turns = database.value(f"SELECT count(*) FROM {_OLD_TURNS}", before)
    events = database.value("SELECT count(*) FROM events WHERE at < ?", before)
    return turns, events


def prune_turns(database: Database, before: float, last_kept: int = 0) -> bool:
    """The turns up to the number `last_kept` stay, however old they are."""
    query = f"SELECT id FROM {_OLD_TURNS} AND +id > ? LIMIT ?"
    numbers = [number for (number,) in database.rows(query, before, last_kept, _MOST_TURNS)]
    SearchIndex(database).remove(numbers)
    database.run(f"DELETE FROM turns WHERE id IN {LISTED}", json.dumps(numbers))
    database.run(f"DELETE FROM failure_screens WHERE turn IN {LISTED}", json.dumps(numbers))
    _prune_texts(database, set(numbers))
    return len(numbers) == _MOST_TURNS


def prune_events(database: Database, before: float) -> bool:
    """The last number of each server is noted, for `watch --after`."""
    query = "SELECT seq, socket, turn FROM (SELECT seq, socket, turn, at FROM events ORDER BY seq LIMIT ?) WHERE at < ?"
    rows = database.rows(query, _MOST_EVENTS, before)
    database.run(f"DELETE FROM events WHERE seq IN {LISTED}", json.dumps([seq for seq, _, _ in rows]))

    last_of_server = {socket: seq for seq, socket, _ in sorted(rows)}
    note = "INSERT INTO properties VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = max(value, ?2)"
    for socket, seq in last_of_server.items():
        database.run(note, pruned_key(socket), seq)
    _prune_texts(database, {turn for _, _, turn in rows if turn is not None})
    return bool(rows)


def prune_workers(database: Database, before: float) -> None:
    """With their orders, and the fingerprints of their secrets."""
    _prune_orders(database, before)
    statement = """DELETE FROM workers WHERE ended_at < ? AND state = 'closed'
        AND id NOT IN (SELECT worker FROM runs)
        AND NOT EXISTS (SELECT 1 FROM orders WHERE worker = workers.id)
        AND NOT EXISTS (SELECT 1 FROM turns WHERE worker = workers.id)"""
    database.run(statement, before)
    SecretTable(database).remove_retired(before)


def _prune_orders(database: Database, before: float) -> None:
    """A worker's last recoveries stay until it is closed, because they hold the count of its attempts.

    The key of a prompt that was never typed is kept too, so that a repeat is still known as one.
    """
    old = """given_at < ?1 AND state NOT IN ('waiting', 'running') AND (
        kind = 'prompt'
        OR (SELECT state FROM workers WHERE id = worker) = 'closed'
        OR (SELECT count(*) FROM orders AS later
            WHERE later.worker = orders.worker AND later.id > orders.id AND later.kind != 'prompt') >= ?2)"""
    keys = f"INSERT OR IGNORE INTO send_keys SELECT key, 0 FROM orders WHERE key IS NOT NULL AND {old}"
    database.run(keys, before, RECOVERIES_KEPT)
    database.run(f"DELETE FROM orders WHERE {old}", before, RECOVERIES_KEPT)


def _prune_texts(database: Database, turns: set[int]) -> None:
    """A text stays for as long as its turn does, or an event that shows that turn."""
    unused = """SELECT value FROM json_each(?)
        WHERE NOT EXISTS (SELECT 1 FROM turns WHERE turns.id = value)
        AND NOT EXISTS (SELECT 1 FROM events WHERE events.turn = value)"""
    for table in ("texts", "turn_versions"):
        database.run(f"DELETE FROM {table} WHERE turn IN ({unused})", json.dumps(list(turns)))
