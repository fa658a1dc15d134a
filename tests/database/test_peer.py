"""The database as a keeper of facts and load."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.fact import AccountLoad, Fact, HostLoad, News, Reset
from tests.support.waiting import wait_for

FOR_EVER = 600


def fact(name, **fields):
    return Fact(name, "account", "limit", **fields)


def tell(peer, *names):
    peer.write(News(facts=tuple(map(fact, names))))


def ids(news):
    return [known.id for known in news.facts]


def until_listening(database):
    query = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND state = 'idle' AND query LIKE '%%page AS%%'"
    wait_for(lambda: database.execute(query, [database.name]))


def test_a_fact_comes_back_whole_and_once_whatever_its_text(peer):
    cause = "'); DROP TABLE fleetview_facts; -- %s %(count)s \\ \0 é 🙂"
    whole = fact("a", cause=cause, until=1.25, ends=("x",), resets=(Reset(5.0, "opus"),), keep_until=time.time() + 99)
    peer.write(News(facts=(whole, whole)))
    first = peer.read("", 0)
    assert (first.facts, first.is_from_start) == ((whole,), True)
    peer.write(News(facts=(replace(whole, cause="changed"),)))
    later = peer.read(first.cursor, 0)
    assert (later.facts, later.is_from_start) == ((), False)
    assert peer.read("", 0).facts == (whole,)


@pytest.mark.parametrize("cursor", ["nonsense", "a:b", "a:-1", "\0:1", "a:²", f"a:{10**30}"])
def test_an_unknown_cursor_gives_everything(peer, cursor):
    tell(peer, "a")
    news = peer.read(cursor, 0)
    assert (ids(news), news.is_from_start) == (["a"], True)


def test_facts_that_do_not_fit_follow_and_a_damaged_one_stops_nothing(peer, database, monkeypatch):
    monkeypatch.setattr("fleetview.engine.sharing.postgres.peer.MOST_FACTS", 2)
    tell(peer, *"abcde")
    database.execute("UPDATE fleetview_facts SET details = '[1]' WHERE id IN ('c', 'd')")
    pages = [peer.read("", 0)]
    while pages[-1].has_more:
        pages.append(peer.read(pages[-1].cursor, 0))
    assert list(map(ids, pages)) == [["a", "b"], [], ["e"]]


def test_a_read_that_waits_is_woken_by_a_write(peer, peer_of, database, monkeypatch):
    monkeypatch.setattr("fleetview.engine.sharing.postgres.peer._LONGEST_SILENCE", FOR_EVER)
    cursor = peer.read("", 0).cursor
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(peer.read, cursor, FOR_EVER)
        try:
            for name in "ab":
                until_listening(database)
                tell(peer_of(database.address), name)
                news = reading.result(30)
                assert ids(news) == [name]
                reading = threads.submit(peer.read, news.cursor, FOR_EVER)
        finally:
            peer.close()
        with pytest.raises(FleetviewError, match="closed"):
            reading.result(30)


def test_a_cursor_does_not_pass_a_fact_that_commits_late(peer, peer_of, database):
    cursor = peer.read("", 0).cursor
    database.execute("""
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
        CREATE TRIGGER hold AFTER INSERT ON fleetview_facts FOR EACH ROW WHEN (NEW.id = 'late') EXECUTE FUNCTION hold()
    """)

    def waiting():
        return len(database.execute("SELECT 1 FROM pg_locks WHERE NOT granted"))

    with ThreadPoolExecutor() as threads, psycopg.connect(database.address) as holder:
        holder.execute("SELECT pg_advisory_xact_lock(1)")
        late = threads.submit(tell, peer_of(database.address), "late")
        wait_for(waiting)
        early = threads.submit(tell, peer_of(database.address), "early")
        wait_for(lambda: early.done() or waiting() == 2)
        between = peer.read(cursor, 0)
    assert (late.result(), early.result()) == (None, None)
    assert sorted(ids(between) + ids(peer.read(between.cursor, 0))) == ["early", "late"]


def test_a_reader_gets_each_fact_once_while_ten_hosts_start_and_write_at_once(peer, peer_of, database):
    def write(seed):
        dice = random.Random(seed)
        writer = peer_of(database.address)
        names = [f"fact-{dice.randrange(300)}" for _ in range(40)]
        for start in range(0, 40, 4):
            tell(writer, *names[start : start + 4])
        return names

    seen = []
    news = News()
    with ThreadPoolExecutor(10) as threads:
        writers = [threads.submit(write, seed) for seed in range(10)]
        while not all(writer.done() for writer in writers):
            news = peer.read(news.cursor, 0)
            seen += ids(news)
    seen += ids(peer.read(news.cursor, 0))
    assert sorted(seen) == sorted({name for writer in writers for name in writer.result()})


@pytest.mark.parametrize("loss", ["database", "tables", "rows"])
def test_after_a_loss_an_old_cursor_gives_everything(peer, database, loss):
    tell(peer, "old")
    cursor = peer.read("", 0).cursor
    if loss == "database":
        database.drop()
        database.create()
    elif loss == "tables":
        database.execute("DROP TABLE fleetview_state, fleetview_facts, fleetview_loads, fleetview_tries")
    else:
        database.execute("TRUNCATE fleetview_facts; UPDATE fleetview_state SET last_number = 0")
    tell(peer, *"abcde")
    news = peer.read(cursor, 0)
    assert (ids(news), news.is_from_start) == (list("abcde"), True)


def test_old_facts_are_pruned(peer, database):
    peer.write(News(facts=(fact("over", keep_until=1.0), fact("soon", keep_until=time.time() + 99), fact("never"))))
    assert ids(peer.read("", 0)) == ["soon", "never"]
    database.execute("UPDATE fleetview_facts SET keep_until = 1 WHERE id = 'soon'")
    assert ids(peer.read("", 0)) == ["never"]
    tell(peer, "new")
    assert database.execute("SELECT id FROM fleetview_facts ORDER BY number") == [("never",), ("new",)]


def test_a_report_of_load_gives_way_to_a_later_one_runs_out_and_is_pruned(peer, database):
    def report(*serials):
        cursor = peer.read("", 0).cursor
        peer.write(
            News(loads=tuple(HostLoad("h", serial, 60, (AccountLoad("account", serial),)) for serial in serials))
        )
        return [(load.serial, load.accounts[0].agents) for load in peer.read(cursor, 0).loads]

    assert [report(5), report(5), report(4), report(7, 6)] == [[(5, 5)], [], [], [(7, 7)]]
    assert 0 < peer.read("", 0).loads[0].seconds_left <= 60
    database.execute("UPDATE fleetview_loads SET expires_at = now()")
    assert peer.read("", 0).loads == ()
    assert [report(7), report(3)] == [[], [(3, 3)]]
    database.execute("UPDATE fleetview_loads SET expires_at = now() - interval '1 hour'")
    tell(peer, "a")
    assert database.execute("SELECT * FROM fleetview_loads") == []
