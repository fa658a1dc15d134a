"""A database that is wrongly named, not ours to change, newer, slow or down."""

import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.sharing.postgres import migrations
from tests.database.test_peer import FOR_EVER, ids, tell, until_listening
from tests.support.postgres import GUEST
from tests.support.waiting import wait_for


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("fleetview.engine.sharing.postgres.session.TIME_LIMIT", 1.0)
    monkeypatch.setattr("fleetview.engine.sharing.postgres.peer._LONGEST_SILENCE", 0.1)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("postgresql://me:hunter2@{at}/db", ".pgpass"),
        ("postgresql://me:hunter2/x@{at}/db", ".pgpass"),
        ("postgresql://me:x@hunter2@{at}/db", ".pgpass"),
        ("postgres://{at}/db?password=hunter2", ".pgpass"),
        ("postgresql://{at}/db?%70assword=hunter2", ".pgpass"),
        ("postgresql://{at}/db?sslpassword=hunter2", ".pgpass"),
        ("host=127.0.0.1 port={port} password = 'hunter2'", ".pgpass"),
        ("host=127.0.0.1 port={port} password='hunter2", "not a PostgreSQL address"),
        ("postgresql://{at}/db?password=hunter2%", "not a PostgreSQL address"),
        ("postgresql://127.0.0.1:hunter2", "not a PostgreSQL address"),
        ("me:hunter2@{at}/db", "not a PostgreSQL address"),
    ],
)
def test_a_password_in_the_address_is_refused_and_not_repeated(peer_of, proxy, address, words):
    peer = peer_of(address.format(at=f"127.0.0.1:{proxy.port}", port=proxy.port))
    with pytest.raises(FleetviewError, match=words) as raised:
        peer.read("", 0)
    assert "hunter2" not in "".join([peer.check(), peer.name, *traceback.format_exception(raised.value)])
    assert proxy.connections == 0


def test_libpq_finds_the_password(peer_of, database, home):
    database.execute("CREATE ROLE ada LOGIN SUPERUSER PASSWORD 'hunter2'")
    peer = peer_of(database.address_for("ada"))
    assert "~/.pgpass" in peer.check()
    (home / ".pgpass").touch(0o600)
    (home / ".pgpass").write_text("*:*:*:ada:hunter2\n")
    assert peer.check() is None


def test_a_missing_database_and_a_read_only_one_say_what_to_do(peer, peer_of, database):
    assert "createdb" in peer_of(database.server.address("missing")).check()
    assert peer.check() is None
    database.execute(f"ALTER DATABASE {database.name} SET default_transaction_read_only = on")
    assert "can be written to" in peer.check()


def test_a_user_who_may_not_create_tables_can_use_them(peer, peer_of, database):
    database.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    guest = peer_of(database.address_for(GUEST))
    assert "the database's owner" in guest.check()
    assert peer.check() is None
    database.execute(f"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO {GUEST}")
    assert "lacks DELETE on fleetview_" in guest.check()
    database.execute(f"GRANT DELETE ON ALL TABLES IN SCHEMA public TO {GUEST}")
    assert guest.check() is None
    tell(guest, "a")
    assert ids(guest.read("", 0)) == ["a"]


def test_an_upgrade_runs_once_keeps_the_facts_and_stops_older_releases(peer, peer_of, database, monkeypatch):
    tell(peer, "a")
    peer.read("", 0)
    with monkeypatch.context() as newer, ThreadPoolExecutor(10) as threads:
        newer.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, "ALTER TABLE fleetview_facts ADD later text"))
        read = threads.map(lambda _: ids(peer_of(database.address).read("", 0)), range(10))
        assert list(read) == [["a"]] * 10
    for call in (lambda: tell(peer, "b"), lambda: peer.read("", 0)):
        with pytest.raises(FleetviewError, match="upgrade fleetview on this host"):
            call()
    assert "have version 2" in peer.check()
    assert database.execute("SELECT id FROM fleetview_facts") == [("a",)]


def test_a_migration_that_fails_leaves_nothing(peer, database):
    database.execute("CREATE TABLE fleetview_tries ()")
    assert "already exists" in peer.check()
    assert database.execute("SELECT to_regclass('fleetview_state')") == [(None,)]


def test_a_missing_psycopg_gives_the_command_and_opening_needs_none(database):
    program = (
        "import sys; sys.modules['psycopg'] = None; from fleetview.engine.sharing.postgres import open_database;"
        "print(open_database(sys.argv[1]).check())"
    )
    assert "pip install '.[postgres]'" in subprocess.check_output(
        [sys.executable, "-c", program, database.address], text=True
    )


def test_doctor_says_whether_the_database_can_be_used(sim, fleetview, database, proxy, tmp_path):
    sim.start("codex", "api")
    settings = tmp_path / "config.toml"
    settings.write_text(f"[shared]\ndatabase = '{database.address_through(proxy)}'")
    working = fleetview("--config", settings, "doctor")
    assert (working.exit_code, "the shared database can be used" in working.stdout) == (0, True)
    proxy.refuse()
    down = fleetview("--config", settings, "doctor")
    assert (down.exit_code, "FAIL  host local: the database" in down.stdout) == (1, True)


def test_with_no_settings_nothing_imports_psycopg(sim, fleetview):
    sim.start("codex", "api")
    for command in ("status", "doctor", "credentials"):
        imports = fleetview.start(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).communicate()[1]
        assert "fleetview.engine" in imports
        assert "psycopg" not in imports


@pytest.mark.parametrize("direction", [None, "up", "down"])
def test_a_half_open_link_fails_each_call_and_nothing_is_lost(peer_of, database, proxy, impatient, direction):
    peer = peer_of(database.address_through(proxy))
    tell(peer, "a")
    cursor = peer.read("", 0).cursor
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(peer.read, cursor, 30)
        proxy.stall(direction)
        writing = threads.submit(tell, peer, "b")
        for call in (reading, writing):
            with pytest.raises(FleetviewError, match="did not answer within 1 s"):
                call.result(20)
    # The stalled writer holds no lock.
    tell(peer_of(database.address), "c")
    proxy.resume()
    tell(peer, "b")
    assert sorted(ids(peer.read(cursor, 0))) == ["b", "c"]


def test_connecting_has_a_time_limit_and_closing_ends_it(peer_of, database, proxy, impatient, monkeypatch):
    proxy.stall()
    peer = peer_of(database.address_through(proxy))
    assert proxy.connections == 0
    assert "check that its server runs" in peer.check()
    monkeypatch.setattr("fleetview.engine.sharing.postgres.session.TIME_LIMIT", FOR_EVER)
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(peer.read, "", 0)
        wait_for(lambda: proxy.connections == 2)
        peer.close()
        with pytest.raises(FleetviewError, match="has been closed"):
            reading.result(30)
    proxy.resume()
    wait_for(lambda: proxy.open_connections == 0)


def test_a_write_does_not_wait_for_ever_behind_a_lock(peer, database, impatient):
    tell(peer, "a")
    with psycopg.connect(database.address) as holder:
        holder.execute("SELECT * FROM fleetview_state FOR UPDATE")
        with pytest.raises(FleetviewError, match="did not answer"):
            tell(peer, "b")
        assert ids(peer.read("", 0)) == ["a"]
        wait_for(lambda: not database.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))


def test_a_slow_link_that_is_cut_is_made_again(peer, peer_of, database, proxy):
    proxy.delay(0.02)
    distant = peer_of(database.address_through(proxy))
    tell(distant, "a")
    cursor = distant.read("", 0).cursor
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(distant.read, cursor, 30)
        until_listening(database)
        proxy.cut()
        tell(distant, "b")
        assert ids(reading.result(30)) == ["b"]


def test_a_server_that_was_stopped_is_used_again(peer, database):
    tell(peer, "a")
    cursor = peer.read("", 0).cursor
    database.server.stop()
    for call in (lambda: tell(peer, "b"), lambda: peer.read(cursor, 0)):
        with pytest.raises(FleetviewError, match="check that its server runs"):
            call()
    database.server.start()
    tell(peer, "b")
    assert "b" in ids(peer.read(cursor, 0))
