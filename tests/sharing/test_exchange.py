"""Real ledgers and threads, with peers that hang, fail, flood and refuse."""

import threading
import time
from collections import Counter

import pytest
from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.fact import LOAD_LIFETIME, AccountLoad, Fact, HostLoad, News
from fleetview.engine.credentials.load import load_elsewhere
from fleetview.engine.sharing import ledger_peer
from fleetview.engine.sharing.sharing import Sharing
from fleetview.host.clock import Clock
from fleetview.settings.schema import Settings
from tests.support.waiting import wait_for

LOAD = HostLoad("elsewhere", 5, LOAD_LIFETIME, (AccountLoad("account", 3, 1),))


class Watched:
    """A peer that notes what passes, and can be made to fail."""

    def __init__(self, peer):
        self.peer, self.name = peer, peer.name
        self.calls = Counter()
        self.facts_read, self.facts_written = [], []
        self.is_down = False

    def _call(self, kind):
        self.calls[kind] += 1
        if self.is_down:
            raise FleetviewError("the link is down")

    def read(self, cursor, wait):
        self._call("read")
        news = self.peer.read(cursor, min(wait, 0.3))
        self.facts_read += news.facts
        return news

    def write(self, news):
        self._call("write")
        self.peer.write(news)
        self.facts_written += news.facts


class Hung:
    name = "hung"

    def __init__(self):
        self.released = threading.Event()

    def read(self, cursor, wait):
        self.released.wait()
        raise FleetviewError("the link is down")

    def write(self, news):
        self.read("", 0)


class Flooding:
    name = "flooding"

    def read(self, cursor, wait):
        facts = [Fact(f"f{cursor}-{number}", "unknown", "release", by="ops") for number in range(3000)]
        return News(str(int(cursor or 0) + 1), tuple(facts), has_more=True)

    def write(self, news):
        raise RuntimeError("a fault of its own")


@pytest.fixture
def hung():
    peer = Hung()
    yield peer
    peer.released.set()


def test_a_process_that_is_connected_to_two_hosts_carries_facts_between_them(live_host, hung):
    laptop, one, two = live_host("laptop"), live_host("one"), live_host("two")
    laptop.sharing.keep_exchanging([hung, Flooding(), one.peer, two.peer])
    one.limit_now()
    wait_for(lambda: two.quarantines and laptop.quarantines)
    two.release()
    wait_for(lambda: not one.quarantines and not laptop.quarantines)


def test_no_fact_goes_back_to_where_it_came_from(live_host):
    laptop, one = live_host("laptop"), live_host("one")
    link = Watched(one.peer)
    laptop.sharing.keep_exchanging([link])
    wait_for(lambda: link.calls["read"] > 2 and link.calls["write"])
    one.limit_now()
    wait_for(lambda: laptop.quarantines)
    laptop.release()
    wait_for(lambda: not one.quarantines)
    reads = link.calls["read"]
    wait_for(lambda: link.calls["read"] > reads + 2)
    assert [[fact.kind for fact in facts] for facts in (link.facts_read, link.facts_written)] == [
        ["limit"],
        ["release"],
    ]


def test_a_peer_that_was_down_catches_up_in_both_directions(live_host):
    laptop, one = live_host("laptop"), live_host("one")
    link = Watched(one.peer)
    link.is_down = True
    laptop.quarantine()
    one.limit_now()
    laptop.sharing.keep_exchanging([link])
    wait_for(lambda: link.calls["read"] > 1 and link.calls["write"] > 1)
    link.is_down = False
    wait_for(lambda: len(one.quarantines) == len(laptop.quarantines) == 2)


@pytest.mark.parametrize("loser", ["laptop", "one"])
def test_a_host_that_has_lost_its_ledger_is_told_everything_again(live_host, loser):
    hosts = {name: live_host(name) for name in ("laptop", "one")}
    hosts["laptop"].sharing.keep_exchanging([Watched(hosts["one"].peer)])
    hosts[loser].quarantine()
    wait_for(lambda: all(host.quarantines for host in hosts.values()))
    path = hosts[loser].ledger.database.path
    path.rename(path.with_name("moved"))
    wait_for(lambda: hosts[loser].peer.read("", 0).facts)


def test_a_read_only_host_is_read_and_is_not_asked_again_and_again(live_host):
    laptop, one = live_host("laptop"), live_host("one", read_only=True)
    link = Watched(one.peer)
    laptop.quarantine()
    laptop.sharing.keep_exchanging([link])
    one.limit_now()
    wait_for(lambda: len(laptop.quarantines) == 2 and link.calls["read"] > 5)
    assert (link.calls["write"], len(one.quarantines)) == (1, 1)


@pytest.mark.parametrize("read_only", [True, False])
def test_no_ledger_is_made_with_read_only_or_with_nobody_to_share_with(home, hung, read_only):
    sharing = Sharing(Settings(), read_only, pytest.fail)
    hosts = [hung] if read_only else []
    sharing.exchange_once(hosts, 600)
    sharing.keep_exchanging(hosts)
    if read_only:
        assert sharing.own_peer.read("", 0).facts == ()
        with pytest.raises(UsageError):
            sharing.own_peer.write(News(loads=(LOAD,)))
    sharing.close()
    assert list(home.iterdir()) == []


def test_one_exchange_gives_each_host_all_although_another_hangs(live_host, hung, monkeypatch):
    monkeypatch.setattr(ledger_peer, "MOST_FACTS", 2)
    laptop, one, two = live_host("laptop"), live_host("one"), live_host("two")
    for _ in range(5):
        one.quarantine()
    two.limit_now()
    laptop.sharing.exchange_once([hung, one.peer, two.peer], 2)
    assert [(len(host.facts), len(host.quarantines)) for host in (laptop, one, two)] == [(6, 2)] * 3


def test_a_flood_cannot_fill_the_ledger(live_host, monkeypatch):
    monkeypatch.setattr(ledger_peer, "_MOST_KEPT", 2500)
    one = live_host("one")
    for cursor in "123":
        one.peer.write(Flooding().read(cursor, 0))
    assert one.ledger.facts.count == 2500


@pytest.mark.parametrize("cursor", ["nonsense", "a.b.1.2.3", "a..99999999999999999999999.0.0", "\ud800"])
def test_an_unknown_cursor_gives_everything(live_host, cursor):
    one = live_host("one")
    one.quarantine()
    news = one.peer.read(cursor, 0)
    assert (len(news.facts), news.is_from_start) == (1, True)


def test_closing_ends_a_read_that_waits(live_host):
    one = live_host("one")
    cursor = one.peer.read("", 0).cursor
    threading.Timer(0.05, one.sharing.close).start()
    with pytest.raises(FleetviewError, match="stopped"):
        one.peer.read(cursor, 600)


def test_relaying_neither_doubles_a_load_nor_keeps_it_alive(live_host, monkeypatch):
    now = time.time()
    monkeypatch.setattr(Clock, "now", lambda _: now)
    hosts = [live_host(name) for name in ("one", "two", "three")]
    hosts[0].peer.write(News(loads=(LOAD,)))
    counted = []
    for _ in range(4):
        now += 25
        for host in hosts:
            host.sharing.exchange_once([other.peer for other in hosts if other is not host], 30)
        counted.append([load_elsewhere(host.ledger, now) for host in hosts])
    assert counted == [[list(LOAD.accounts)] * 3] * 3 + [[[]] * 3]
    hosts[0].peer.write(News(loads=(LOAD,)))
    assert load_elsewhere(hosts[0].ledger, now) == []


def test_an_older_report_counts_only_once_the_newer_has_run_out(live_host, monkeypatch):
    now = time.time()
    monkeypatch.setattr(Clock, "now", lambda _: now)
    one = live_host("one")
    older = replace(LOAD, serial=4, seconds_left=1e9, accounts=(AccountLoad("account", 1), AccountLoad("bad", -1)))
    one.peer.write(News(loads=(LOAD, older)))
    assert load_elsewhere(one.ledger, now) == list(LOAD.accounts)
    now += LOAD_LIFETIME
    one.peer.write(News(loads=(older,)))
    assert load_elsewhere(one.ledger, now) == [AccountLoad("account", 1)]
    assert load_elsewhere(one.ledger, now + LOAD_LIFETIME) == []
