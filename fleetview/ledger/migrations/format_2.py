"""From format 1 to format 2. Once that is released, this file never changes.

A row that is too damaged to read is left out. The backup still has it.
"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fleetview.ledger.database import Database
from fleetview.ledger.migrations import format_2_shapes as shapes
from fleetview.ledger.migrations.format_2_shapes import Json

_OLD_TABLES = ("dossiers", "orders", "meta", "leases", "credentials", "seats", "turns", "events")
_OLD_INDEXES = ("turns_of_pane", "turns_by_name", "turns_live", "turns_keyless", "events_of_server")
_TURN_COLUMNS = (
    *("pane", "name", "agent", "key", "credential", "model", "cwd", "outcome", "started_at", "settled_at", "tokens"),
    *("prompt", "answer", "late_answer", "partial", "error"),
)


def migrate(database: Database) -> None:
    for index in _OLD_INDEXES:
        database.run(f"DROP INDEX {index}")
    for table in _OLD_TABLES:
        database.run(f"ALTER TABLE {table} RENAME TO old_{table}")
    database.run_script(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))

    _keep_numbering(database)
    database.run("INSERT INTO properties SELECT key, value FROM old_meta")
    _move_leases(database)
    _move_credentials(database)
    _move_turns(database)
    _move_runs(database)
    _add_ended_workers(database)
    _move_send_keys(database)
    _move_events(database)
    _note_pruned_events(database)

    for table in _OLD_TABLES:
        database.run(f"DROP TABLE old_{table}")


@contextmanager
def _unless_damaged(table: str, row_id: object) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        logging.getLogger(__name__).warning("left out the damaged row %s of %s: %r", row_id, table, error)


def _as_json(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def _keep_numbering(database: Database) -> None:
    """The ids of pruned rows are not given out again. A run and its worker keep the number that the run had."""
    for new, old in (("turns", "turns"), ("events", "events"), ("runs", "seats"), ("workers", "seats")):
        database.run("INSERT INTO sqlite_sequence SELECT ?, seq FROM sqlite_sequence WHERE name = ?", new, f"old_{old}")


def _move_leases(database: Database) -> None:
    for socket, body in database.rows("SELECT socket, body FROM old_leases"):
        with _unless_damaged("leases", socket):
            database.insert("leases", socket=socket, details=_as_json(shapes.lease(json.loads(body))))


def _move_credentials(database: Database) -> None:
    """A damaged one is kept, because without it a quarantined credential would look healthy."""
    for name, body in database.rows("SELECT name, body FROM old_credentials"):
        agent = None
        with _unless_damaged("credentials", name):
            credential = shapes.credential(json.loads(body))
            agent = credential.get("agent")
            body = _as_json(credential)
        database.insert("credentials", name=name, agent=agent, details=body)


def _text_number(database: Database, turn: int, text: str) -> int:
    number = database.value("SELECT number FROM texts WHERE turn = ? AND text = ?", turn, text)
    if number is None:
        number = database.value("SELECT count(*) + 1 FROM texts WHERE turn = ?", turn)
        database.insert("texts", turn=turn, number=number, text=text)
    return int(number)


def _move_turns(database: Database) -> None:
    query = "SELECT id, socket, server, seat, key, live, body FROM old_turns ORDER BY id"
    for number, socket, server, run, key, live, body in database.each_row(query):
        with _unless_damaged("turns", number):
            turn = shapes.turn(json.loads(body), partial(_text_number, database, number))
            del turn["id"]
            required = {name: turn[name] for name in ("pane", "name", "agent", "started_at")}
            columns = {name: turn.pop(name, None) for name in _TURN_COLUMNS}
            columns |= required
            columns["key"] = key
            columns["cwd"] = columns["cwd"] or ""
            columns["outcome"] = columns["outcome"] or "open"
            columns["tokens"] = columns["tokens"] or 0
            columns["prompt"] = columns["prompt"] or None
            origin = {"worker": run, "run": run, "socket": socket, "server": server}
            database.insert("turns", id=number, revision=1, live=live, details=_as_json(turn), **origin, **columns)


def _move_runs(database: Database) -> None:
    query = """SELECT id, socket, shown, revision, acknowledged, read_turn, pane, body
        FROM old_seats LEFT JOIN old_dossiers ON seat = id"""
    for run, socket, shown, revision, acknowledged, read_turn, pane_body, body in database.rows(query):
        pane: Json = {}
        with _unless_damaged("seats", run):
            pane = dict(json.loads(pane_body or "{}"))
        checkpoint = None
        with _unless_damaged("dossiers", run):
            checkpoint = shapes.checkpoint(json.loads(body))

        with _unless_damaged("seats", run):
            server, pane_id, agent = _whereabouts(database, run, checkpoint)
            latest_turn = int(pane["turn"]["id"][1:]) if pane.get("turn") else None
            database.insert(
                "runs",
                id=run,
                worker=run,
                revision=revision,
                socket=socket,
                server=server,
                pane=pane_id,
                agent=agent,
                shown=shown,
                latest_turn=latest_turn,
                acknowledged=acknowledged,
                read_turn=read_turn,
                details=_as_json(shapes.pane(pane)) if pane else None,
            )
            if checkpoint:
                database.insert("checkpoints", run=run, details=_as_json(checkpoint))
            _add_running_worker(database, run, pane, checkpoint["run"]["first_seen"] if checkpoint else 0)


def _whereabouts(database: Database, run: int, checkpoint: Json | None) -> tuple[str, str, str]:
    """A run's server, pane and agent. Without its checkpoint its turns say, and without turns it has lost nothing."""
    if checkpoint:
        return checkpoint["run"]["server"], checkpoint["run"]["pane"], checkpoint["run"]["agent"]
    [(server, pane, agent)] = database.rows("SELECT server, pane, agent FROM turns WHERE worker = ? LIMIT 1", run)
    return server, pane, agent


def _add_running_worker(database: Database, run: int, pane: Json, started_at: float) -> None:
    known = [pane.get(name) for name in ("credential", "model", "session_id", "transcript")]
    statement = """INSERT INTO workers
        (id, socket, pane, agent, state, name, target, cwd, started_at, credential, model, session_id, transcript)
        SELECT id, socket, pane, agent, 'running', ?, ?, ?, ?, ?, ?, ?, ? FROM runs WHERE id = ?"""
    database.run(statement, pane.get("name", ""), pane.get("target", ""), pane.get("cwd", ""), started_at, *known, run)


def _add_ended_workers(database: Database) -> None:
    """Format 1 forgot an agent that had left. Its last turn says what it was."""
    database.run(
        """INSERT INTO workers
        (id, socket, name, agent, state, cwd, credential, model, session_id, transcript, started_at, ended_at)
        SELECT turns.worker, socket, name, agent, 'closed', cwd, credential, model,
            json_extract(details, '$.session_id'), json_extract(details, '$.transcript'),
            first_started_at, coalesce(settled_at, started_at)
        FROM turns
        JOIN (SELECT max(id) AS last, min(started_at) AS first_started_at FROM turns GROUP BY worker) ON id = last
        WHERE turns.worker NOT IN (SELECT id FROM workers)"""
    )
    # A turn that format 1 had left open without its run gets one, so that a watcher settles it.
    database.run(
        """INSERT OR IGNORE INTO runs (id, worker, socket, server, pane, agent)
        SELECT run, run, socket, server, pane, agent FROM turns WHERE live"""
    )


def _move_send_keys(database: Database) -> None:
    for quoted_key, turn in database.rows("SELECT key, turn FROM old_orders"):
        with _unless_damaged("orders", turn):
            database.insert("send_keys", key=json.loads(quoted_key), turn=turn)


def _move_events(database: Database) -> None:
    for seq, socket, at, body in database.each_row("SELECT seq, socket, at, body FROM old_events ORDER BY seq"):
        with _unless_damaged("events", seq):
            event = json.loads(body)
            turn = event.get("turn") or (event.get("pane") or {}).get("turn")
            number = None
            number_of = None
            version = None
            if turn:
                number = int(turn["id"][1:])
                number_of = partial(_text_number, database, number)
                version = _turn_version(database, number, shapes.turn({**turn, "work": {}}, number_of))
            details = _as_json(shapes.event(event, number_of))
            columns = {"seq": seq, "socket": socket, "at": at, "type": event["type"], "details": details}
            database.insert("events", turn=number, turn_version=version, **columns)


def _turn_version(database: Database, number: int, turn: Json) -> int:
    details = _as_json(turn)
    known = database.value("SELECT id FROM turn_versions WHERE turn = ? AND details = ?", number, details)
    return int(known or database.insert("turn_versions", turn=number, details=details))


def _note_pruned_events(database: Database) -> None:
    """Format 1 kept no note of what it pruned, but numbering began at 1."""
    first_kept = database.value("SELECT min(seq) FROM old_events")
    last_given = database.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0
    last_pruned = last_given if first_kept is None else first_kept - 1
    if last_pruned:
        database.insert("properties", key="pruned:", value=last_pruned)
