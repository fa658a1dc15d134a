"""Usage over several servers and hosts, in which nothing may be summed twice."""

import shutil
import time
from datetime import UTC, datetime

import pytest

from fleetview.core.model.usage import Grouping
from tests.hosts.test_other_releases import CHANGED, host_running
from tests.support.scripted import Scripted
from tests.support.spending import turn, usage_by
from tests.support.waiting import wait_for


@pytest.fixture
def everywhere(console):
    return lambda **options: console(is_console=False, carries_out_orders=False, **options)


def test_rows_are_qualified_or_merged_as_their_keys_require(here, build, everywhere):
    Scripted(here.tmux, "api").write(turn(1))
    Scripted(here.add_server("work").tmux, "api").write(turn(10))
    Scripted(build.tmux, "api").write(turn(100))
    fleet = everywhere()
    assert usage_by(fleet, "credential") == {"build/team-a": 100, "team-a": 11}
    assert usage_by(fleet, "worker") == {"build/api": 100, "local/api@work": 10, "api": 1}
    assert [(row.key, row.turns, row.usage.output) for row in fleet.usage(Grouping.MODEL)] == [
        ("claude-opus-5-6", 3, 111)
    ]
    assert [turn.usage.output for turn in fleet.turns()] == [1, 10, 100]


@pytest.mark.parametrize("maker", ["here", "build", "neither"])
def test_a_conversation_that_two_hosts_have_is_summed_once(here, build, everywhere, maker):
    first, second = (build, here) if maker == "build" else (here, build)
    original = Scripted(first.tmux, "api")
    history = turn(7, at=time.time() - 60 if maker == "neither" else None)
    original.write(history)
    time.sleep(0.02)  # a process's start is known to a hundredth of a second
    Scripted(second.tmux, "api").write(history)
    fleet = everywhere()
    assert [turn.usage.output for turn in fleet.turns()] == [7, 7]
    rows = [(row.key, row.turns, row.usage.output) for row in fleet.usage(Grouping.CREDENTIAL)]
    assert rows == [("build/team-a" if maker == "build" else "team-a", 1, 7)]


def test_so_is_one_that_an_agent_which_was_running_already_has_taken_up(
    here, build, fleetview, everywhere, monkeypatch
):
    monkeypatch.setattr("fleetview.engine.watch.usage._BINDING_LAG", 0)
    waiting = Scripted(here.tmux, "api")
    original = Scripted(build.tmux, "api")
    original.write(turn(7))
    fleet = everywhere()
    fleet.status()
    here.tmux("set", "-p", "-t", waiting.id, "@fleetview-transcript", shutil.copy(original.transcript, here.home))
    wait_for(lambda: len(fleet.turns()) == 2)
    assert usage_by(fleet) == {"build/team-a": 7}


def test_this_machine_counts_once_if_it_is_named_as_a_host_too(here, everywhere):
    Scripted(here.tmux, "api").write(turn(7))
    host_running(here, CHANGED.format(change=""))
    warnings = []
    assert (usage_by(everywhere(warn=warnings.append)), warnings) == ({"team-a": 7}, [])


def test_the_askers_days_and_prices_apply_on_a_host(here, build, everywhere, monkeypatch):
    late = datetime(2026, 3, 1, 23, tzinfo=UTC).timestamp()
    Scripted(build.tmux, "api").write(turn(1_000_000, at=late, model="mine"))
    rates = "input = 0\noutput = 2\ncache_read = 0\ncache_write = 0\ncache_write_1h = 0\n"
    here.configure(f"{build.entry}[prices.mine]\n{rates}")
    monkeypatch.setenv("TZ", "Asia/Kolkata")
    assert [(row.key, row.usage.cost) for row in everywhere().usage(Grouping.DAY)] == [("2026-03-02", 2)]


def test_a_host_that_cannot_count_is_named_and_stops_no_other(here, build, everywhere):
    Scripted(here.tmux, "api").write(turn(7))
    change = "from fleetview.engine.hosts.wire.methods import METHODS; del METHODS['usage_report']"
    host_running(here, CHANGED.format(change=change), build.environment)
    warnings = []
    assert usage_by(everywhere(warn=warnings.append)) == {"team-a": 7}
    assert [("odd" in warning, "upgrade it" in warning) for warning in warnings] == [(True, True)]
