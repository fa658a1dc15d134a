"""Hosts that have only a real PostgreSQL server in common."""

import time

import pytest

from fleetview.core.model.fact import LOAD_LIFETIME, AccountLoad, HostLoad, News
from fleetview.engine.credentials.load import load_elsewhere
from fleetview.engine.sharing import database_use
from fleetview.engine.sharing.database_notes import DatabaseNotes
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


@pytest.fixture
def proxy(database):
    with Proxy(database.server.port) as proxy:
        yield proxy


@pytest.fixture
def opened(monkeypatch):
    """It grows whenever a process turns to the database."""
    addresses = []
    open_database = database_use.open_database
    monkeypatch.setattr(database_use, "open_database", lambda address: addresses.append(1) or open_database(address))
    monkeypatch.setattr(database_use, "_MOMENT", 30)
    return addresses


def test_facts_and_load_pass_between_hosts(live_host, database):
    one, two = live_host("one", database=database.address), live_host("two", database=database.address)
    for host in (one, two):
        host.sharing.keep_exchanging([])
    one.limit_now()
    wait_for(lambda: two.quarantines)
    two.release()
    wait_for(lambda: not one.quarantines)
    load = AccountLoad("account", 2, 1)
    one.peer.write(News(loads=(HostLoad("three", 1, LOAD_LIFETIME, (load,)),)))
    wait_for(lambda: load_elsewhere(two.ledger, time.time()) == [load])
    assert (one.warnings, two.warnings, one.sharing.database_trouble()) == ([], [], None)


def test_a_host_goes_on_alone_with_one_warning_and_catches_up(live_host, database, proxy):
    one, two = live_host("one", database=database.address_through(proxy)), live_host("two", database=database.address)
    proxy.refuse()
    for host in (one, two):
        host.sharing.keep_exchanging([])
    one.limit_now()
    two.quarantine()
    wait_for(lambda: one.warnings)
    assert one.sharing.database_trouble()
    proxy.resume()
    wait_for(lambda: len(one.quarantines) == len(two.quarantines) == 2)
    assert len(one.warnings) == 1


def test_a_database_that_was_emptied_is_filled_again(live_host, database):
    one = live_host("one", database=database.address)
    one.quarantine()
    one.sharing.exchange_once([], 30)
    one.sharing.keep_exchanging([])
    wait_for(DatabaseNotes(database.address, one.peer).is_any_exchanging)
    database.drop()
    database.create()
    two = live_host("two", database=database.address)
    two.sharing.keep_exchanging([])
    wait_for(lambda: two.quarantines)


def test_a_command_connects_once_and_another_sends_what_it_has_learnt_as_it_ends(live_host, database, opened):
    def command(name, exchanges=False):
        host = live_host(name, database=database.address)
        if exchanges:
            host.sharing.exchange_once([], 30)
        return host

    command("one").sharing.close()
    assert opened == []
    watcher = command("one")
    watcher.limit_now()
    watcher.sharing.close()
    picker = command("two", exchanges=True)
    picker.sharing.close()
    command("one").sharing.close()
    assert (len(picker.quarantines), len(opened)) == (1, 2)


def test_a_command_leaves_the_database_to_a_process_that_keeps_exchanging(live_host, database, opened):
    daemon, command = live_host("one", database=database.address), live_host("one", database=database.address)
    daemon.sharing.keep_exchanging([])
    wait_for(DatabaseNotes(database.address, daemon.peer).is_any_exchanging)
    command.sharing.exchange_once([], 30)
    assert len(opened) == 1
    daemon.sharing.close()
    command.sharing.exchange_once([], 30)
    assert len(opened) == 2


def test_only_the_first_command_waits_for_a_database_that_hangs(live_host, database, proxy, opened):
    proxy.stall()
    other = live_host("other")
    other.limit_now()
    for patience in (0.3, 30):
        command = live_host("one", database=database.address_through(proxy))
        command.sharing.exchange_once([other.peer], patience)
        command.sharing.close()
        assert (len(opened), len(command.warnings)) == (1, 1)
    assert command.quarantines
