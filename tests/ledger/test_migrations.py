"""What an earlier release stored opens whole, whatever happens during the upgrade."""

import signal
import sqlite3
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.worker import WorkerState
from fleetview.host.machine import this_machine
from fleetview.ledger import opening
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.migrations import MIGRATIONS
from fleetview.public.serialize import export_event
from tests.ledger.released import dump, printed_events, printed_turns, restore, sql

FORMATS = range(1, len(MIGRATIONS) + 1)


def comparable(turn, fields):
    return {name: datetime.fromisoformat(turn[name]) if name.endswith("_at") else turn[name] for name in fields}


def replayed(ledger):
    return [export_event(event) for event in ledger.events.after("SOCKET", 0)[0]]


@pytest.mark.parametrize("version", FORMATS)
def test_a_ledger_of_every_released_format_opens_whole(tmp_path, version, caplog):
    with closing(Ledger.open(restore(version, tmp_path / "ledger.sqlite"))) as ledger:
        assert replayed(ledger) == printed_events(version)
        agents = {pane.name: checkpoint.run.agent for checkpoint, pane in ledger.runs.shown_anywhere()}
        assert agents == {"api": "claude", "web": "codex", "docs": "claude"}
        assert ledger.send_keys.get("job-1").turn == "t1"
        assert [len(state.quarantines) for state in ledger.credentials.all().values()] == [1, 1, 0]
        assert ledger.turns.next_number() == 6
    assert caplog.records == []


@pytest.mark.parametrize("version", FORMATS)
def test_its_turns_and_quarantines_are_there_for_the_commands(fleetview, version):
    restore(version, fleetview.ledger, str(Path(fleetview.tmux.socket).resolve()))
    if version > 1:
        # As if this machine had written it before a reboot.
        sql(fleetview.ledger, "UPDATE machines SET name = ?", this_machine().name)

    *settled, _ = printed_turns(version)
    *found, was_open = fleetview.json("turns")
    assert [comparable(now, then) for now, then in zip(found, settled, strict=True)] == [
        comparable(then, then) for then in settled
    ]
    assert (was_open["outcome"], "claude-c" in fleetview.quarantined()) == ("worker_exited", True)


def test_what_a_watcher_of_format_1_remembered_keeps_its_meaning(tmp_path):
    with closing(Ledger.open(restore(1, tmp_path / "ledger.sqlite"))) as ledger:
        api = ledger.runs.checkpoint(1)
        running = ledger.turns.get("t5")
        spent = ledger.credentials.all()["claude-a"]
        worker = ledger.workers.get("w1")
    assert (api.position.cursor["offset"], api.position.stats.records, api.position.is_bound) == (7657, 26, True)
    assert (api.pointers.current, api.history.checksum, api.history.has_looked) == ("t2", 3179342226, True)
    assert (api.history.idle_since, api.history.error.fault.reset_at) == (1798233964.828316, 1798239600.0)
    assert (api.position.ref.session_id, api.credential) == (worker.session_id, "claude-a")
    assert (running.is_open, worker.name, worker.state) == (True, "api", WorkerState.RUNNING)
    assert spent.account_keys == ("claude:folder:/tmp/example/claude-a",)
    assert spent.last_success == {"claude-opus-5-6": 1798233964.1246612}


def test_an_upgrade_leaves_a_private_backup_of_the_file_as_it_was(tmp_path):
    path = restore(1, tmp_path / "ledger.sqlite")
    before = dump(path)
    Ledger.open(path).close()
    backup = tmp_path / "ledger.format-1.sqlite"
    assert (dump(backup), sql(backup, "PRAGMA user_version")) == (before, [(1,)])
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert sorted(file.name for file in tmp_path.glob("ledger*")) == ["ledger.format-1.sqlite", "ledger.sqlite"]


KILLED_AT_A_STATEMENT = """
import itertools, os, signal, sys
from pathlib import Path
from types import SimpleNamespace
from fleetview.ledger.database import Database
from fleetview.ledger.ledger import Ledger

execute, statements = Database._execute, itertools.count()

def execute_or_die(*arguments):
    if next(statements) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return execute(*arguments)

Database._execute = execute_or_die
Ledger.open(Path(sys.argv[1]))
print(next(statements))
"""


def test_an_upgrade_that_is_killed_at_any_point_loses_nothing(tmp_path):
    def upgrade(path, killed_at):
        command = [sys.executable, "-c", KILLED_AT_A_STATEMENT, path, str(killed_at)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    total = int(upgrade(restore(1, tmp_path / "whole/ledger.sqlite"), -1).stdout)
    formats_left = set()
    for killed_at in (6, 7, 12, total // 3, total // 2, total - 8, total - 4, total - 3, total - 1):
        path = restore(1, tmp_path / f"{killed_at}/ledger.sqlite")
        assert upgrade(path, killed_at).returncode == -signal.SIGKILL
        formats_left.update(*sql(path, "PRAGMA user_version"))
        with closing(Ledger.open(path)) as ledger:
            assert (replayed(ledger), ledger.damage()) == (printed_events(1), None)
        assert sql(opening.backup_path(path, 1), "SELECT count(*) FROM turns") == [(5,)]
    assert formats_left == {1, len(MIGRATIONS)}


def test_many_may_upgrade_it_at_once(tmp_path):
    path = restore(1, tmp_path / "ledger.sqlite")

    def events(_):
        with closing(Ledger.open(path)) as ledger:
            return replayed(ledger)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(events, range(4))) == [printed_events(1)] * 4


def test_others_wait_for_a_long_upgrade_and_say_why(tmp_path, monkeypatch):
    path = tmp_path / "ledger.sqlite"
    restore(1, path)
    monkeypatch.setattr(opening, "_LONG_UPGRADE", 0)
    monkeypatch.setattr("fleetview.ledger.database.BUSY_TIMEOUT", 0)
    announced = threading.Event()
    with ThreadPoolExecutor() as pool:
        # These are the two locks that an upgrading process holds.
        with opening._locked(tmp_path), closing(sqlite3.connect(path, isolation_level=None)) as upgrader:
            upgrader.execute("PRAGMA journal_mode = WAL")
            upgrader.execute("BEGIN IMMEDIATE")
            waiter = pool.submit(Ledger.open, path, on_long_upgrade=announced.set)
            assert announced.wait(30)
            with pytest.raises(TimeoutError):
                waiter.result(timeout=0.2)
        with closing(waiter.result()) as ledger:
            assert ledger.turns.get("t1")


def test_a_step_runs_once_and_one_that_fails_changes_nothing(tmp_path, monkeypatch):
    def fail(database):
        database.run("DELETE FROM turns")
        database.run("DROP TABLE missing")

    path = restore(1, tmp_path / "ledger.sqlite")
    before = dump(path)
    monkeypatch.setattr(opening, "MIGRATIONS", (*MIGRATIONS, fail))
    with pytest.raises(LedgerError, match="missing"):
        Ledger.open(path)
    assert dump(path) == before

    add_column = lambda database: database.run("ALTER TABLE turns ADD COLUMN note")  # noqa: E731
    monkeypatch.setattr(opening, "MIGRATIONS", (*MIGRATIONS, add_column))
    for _ in range(2):
        with closing(Ledger.open(path)) as ledger:
            assert len(ledger.turns.of_server("SOCKET")) == 5


# A transaction of format 1 begins with one of the first three. The others it can run on their own.
FORMAT_1_STATEMENTS = [
    "SELECT body FROM leases WHERE socket = 'SOCKET'",
    "SELECT body FROM credentials ORDER BY name",
    "SELECT body FROM turns WHERE body != '' AND id = 5",
    "SELECT value FROM meta WHERE key = 'salt'",
    "SELECT id, revision FROM seats WHERE socket = 'SOCKET' AND shown = 1",
    "INSERT OR REPLACE INTO leases VALUES ('SOCKET', '{}')",
    "INSERT OR REPLACE INTO credentials VALUES ('claude-c', '{}')",
    "INSERT OR REPLACE INTO meta VALUES ('salt', '')",
    "INSERT OR REPLACE INTO orders VALUES ('key', 1)",
    "INSERT OR REPLACE INTO dossiers VALUES (1, '{}')",
    "INSERT INTO turns (socket, server, seat, pane) VALUES ('SOCKET', '', 1, '%0')",
    "UPDATE turns SET name = '', key = NULL, live = 0, started_at = 0, body = '' WHERE id = 5",
    "INSERT INTO events (socket, at, body) VALUES ('SOCKET', 0, '{}')",
    "INSERT INTO events VALUES (99, '', 0, '')",
    "UPDATE seats SET acknowledged = 0, revision = revision + 1 WHERE id = 1",
]


@pytest.mark.parametrize("statement", FORMAT_1_STATEMENTS)
def test_a_process_of_format_1_that_has_the_file_open_can_do_nothing_after_the_upgrade(tmp_path, statement):
    path = restore(1, tmp_path / "ledger.sqlite")
    with closing(sqlite3.connect(path, isolation_level=None)) as old:
        old.execute("BEGIN")
        old.execute(statement).fetchall()
        old.execute("ROLLBACK")
        Ledger.open(path).close()
        with pytest.raises(sqlite3.OperationalError):
            old.execute(statement).fetchall()


def test_read_only_reads_an_earlier_format_and_leaves_it_as_it_is(fleetview):
    restore(1, fleetview.ledger, str(Path(fleetview.tmux.socket).resolve()))
    before = fleetview.ledger.read_bytes()
    assert fleetview("--read-only", "wait", "t1").stdout == printed_turns(1)[0]["answer"] + "\n"
    assert fleetview("--read-only", "pick", "--agent", "codex").stdout == "codex-b\n"
    assert fleetview.ledger.read_bytes() == before


@pytest.mark.parametrize("damage", ["'['", "'[]'", "'{}'", "''", "'null'"])
def test_damaged_rows_of_format_1_stop_no_others(tmp_path, damage):
    path = restore(1, tmp_path / "ledger.sqlite")
    sql(path, f"UPDATE turns SET body = {damage} WHERE id = 1")
    sql(path, f"UPDATE events SET body = {damage} WHERE seq = 1")
    sql(path, f"UPDATE dossiers SET body = {damage}")
    sql(path, f"UPDATE seats SET pane = {damage} WHERE id = 1")
    sql(path, f"UPDATE leases SET body = {damage}")
    sql(path, f"UPDATE credentials SET body = {damage} WHERE name = 'claude-c'")
    with closing(Ledger.open(path)) as ledger:
        assert [turn.id for turn in ledger.turns.of_server("SOCKET")] == ["t2", "t3", "t4", "t5"]
        assert replayed(ledger) == printed_events(1)[1:]
        assert ledger.credentials.all()["claude-c"].quarantines
        open_run = ledger.turns.origin_of("t5").run
        assert open_run in [run.id for run in ledger.runs.of_unknown_machine("SOCKET")]


def test_numbers_and_the_knowledge_of_pruned_events_survive_an_upgrade(tmp_path):
    path = restore(1, tmp_path / "ledger.sqlite")
    [(last_seq,)] = sql(path, "SELECT max(seq) FROM events")
    sql(path, "DELETE FROM events WHERE seq <= 4 OR seq = ?", last_seq)
    sql(path, "DELETE FROM turns WHERE id IN (1, 5)")
    with closing(Ledger.open(path)) as ledger:
        assert (ledger.events.last_pruned("SOCKET"), ledger.events.last_seq) == (4, last_seq)
        assert ledger.turns.next_number() == 6
        assert replayed(ledger) == [event for event in printed_events(1) if 4 < event["seq"] < last_seq]


@pytest.mark.parametrize(("namespace_is_older", "outcome"), [(False, "open"), (True, "worker_exited")])
def test_a_container_does_not_take_over_the_runs_that_format_1_recorded_outside_it(
    fleetview, monkeypatch, namespace_is_older, outcome
):
    restore(1, fleetview.ledger, str(Path(fleetview.tmux.socket).resolve()))
    [(recorded_at,)] = sql(fleetview.ledger, "SELECT min(started_at) FROM turns")
    namespace_started_at = recorded_at - 100 if namespace_is_older else recorded_at + 100
    first_process = SimpleNamespace(create_time=lambda: namespace_started_at)
    find_process = psutil.Process
    monkeypatch.setattr(psutil, "boot_time", lambda: recorded_at - 1000)
    monkeypatch.setattr(psutil, "Process", lambda pid: first_process if pid == 1 else find_process(pid))
    assert fleetview.json("turns")[-1]["outcome"] == outcome


@pytest.mark.parametrize("query", ["SELECT text FROM texts", "SELECT details FROM turn_versions"])
def test_a_reader_of_format_3_gets_an_error_and_never_a_packed_value(tmp_path, query):
    path = restore(3, tmp_path / "ledger.sqlite")
    assert sql(path, query)
    Ledger.open(path).close()
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sql(path, query)
