"""Hosts with one account share its newest readings, and warn of them once."""

import random
import time

import pytest
from msgspec.structs import replace

from fleetview.core.credentials.readings import reading_fact
from fleetview.core.model.fact import FactKind
from fleetview.core.model.values import Meter
from fleetview.engine.sharing.postgres import open_database
from tests.sharing.hosts import HOUR, RESET, START, Host, connect


def read(host, percent, window="5h", reset=RESET, ago=0.0):
    with host.ledger.transaction():
        store = host._store()
        meter = Meter(window, percent, reset, host.now - ago)
        store.note_meters(host.credential, [meter], host.now)
    return meter


def warnings(host):
    return [reason.split(",")[0] for kind, _, reason in host.events if kind == "nearly_spent"]


@pytest.mark.parametrize("seed", range(15))
def test_every_host_ends_with_the_newest_reading_and_keeps_no_other(seed):
    chance = random.Random(seed)
    hosts = [Host(name) for name in "abc"]
    stranger = Host("d", user="grace")
    made = []
    for number, percent in enumerate(chance.sample(range(100), 20)):
        for host in hosts:
            host.now = START + 100 * number
        made.append(read(chance.choice(hosts), percent, chance.choice(["5h", "7d"]), ago=chance.uniform(0, 500)))
        chance.choice(hosts).learn(chance.choice(hosts).facts)
    connect(*hosts, stranger)
    latest = {meter.window: meter for meter in sorted(made, key=lambda meter: meter.as_of)}
    for host in hosts:
        assert (set(host.state.meters), len(host.facts)) == (set(latest.values()), len(latest))
    assert stranger.state.meters == ()


def test_a_figure_that_stands_still_is_shared_again_only_now_and_then():
    host = Host("a")
    first = read(host, 40)
    second = read(host, 40)
    assert (host.state.meters, [fact.meter for fact in host.facts]) == ((second,), [first])
    host.now += 30
    assert [read(host, 40)] == [fact.meter for fact in host.facts]


def test_a_folder_that_is_signed_in_to_another_account_gets_that_ones_readings():
    here, there = Host("here"), Host("there", user="grace")
    read(here, 95, "7d")
    of_grace = read(there, 10)
    connect(here, there)
    here.sign_in("grace")
    connect(here, there)
    assert here.state.meters == there.state.meters == (of_grace,)


@pytest.mark.parametrize(
    "change", [{"window": "5h\x1b[2J"}, {"used_percent": -1.0}, {"as_of": 0.0}, {"as_of": START + HOUR}]
)
def test_an_unsound_reading_is_skipped(change):
    host = Host("a")
    sound = Meter("7d", 40.0, RESET, START)
    unsound = replace(sound, **{"window": "5h"} | change)
    without_meter = replace(reading_fact(host.state.account, unsound), meter=None)
    host.learn([without_meter, *(reading_fact(host.state.account, meter) for meter in (unsound, sound))])
    assert (host.state.meters, len(host.facts), host.events) == ((sound,), 1, [])


def test_there_is_one_warning_for_each_window_and_reset():
    host = Host("a")
    reset = START + HOUR
    read(host, 89, reset=reset)
    read(host, 91, reset=reset)
    host.credential = host.sign_in("ada", "second-folder")
    read(host, 50, reset=reset)
    read(host, 93, reset=reset + 3)
    read(host, 94, "7d")
    host.now = reset
    read(host, 95, reset=reset + 5 * HOUR)
    read(host, 96, "7d")
    assert warnings(host) == [
        f"{words} window is used" for words in ("91% of its 5h", "94% of its 7d", "95% of its 5h")
    ]


def test_there_is_none_for_a_reading_that_is_old_full_outdated_or_another_hosts():
    host, other = Host("a"), Host("b")
    read(host, 95, ago=2 * HOUR)
    read(host, 100)
    read(host, 10, "7d")
    read(host, 95, "7d", ago=60)
    read(other, 95, "30d")
    connect(host, other)
    read(host, 20, "7d")
    assert (warnings(host), len(warnings(other))) == ([], 1)


def test_the_database_carries_readings_and_keeps_only_the_newest(live_host, database):
    one, two = live_host("one", database=database.address), live_host("two", database=database.address)
    reset = time.time() + HOUR
    weekly = read(one, 5, "7d", reset, ago=90)
    for host, percent, ago in ((one, 10, 60), (one, 30, 20), (two, 20, 40)):
        read(host, percent, reset=reset, ago=ago)
        host.sharing.exchange_once([], 30)
    assert two.state.meters == one.state.meters
    peer = open_database(database.address)
    kept = [fact.meter.used_percent for fact in peer.read("", 0).facts if fact.kind == FactKind.READING]
    peer.close()
    assert sorted(kept) == [weekly.used_percent, 30]
