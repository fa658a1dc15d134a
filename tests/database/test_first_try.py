"""After a reset, one host tries the account first."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Cause
from fleetview.core.model.order import RECOVERY, Order, OrderKind
from fleetview.core.recovery.stagger import FirstTry, TryState, awaits_first_try, state_of_try
from fleetview.engine.context import Context
from fleetview.engine.orders.obstacles import NotYetError
from fleetview.engine.recovery.first_tries import FirstTries
from fleetview.engine.sharing.postgres.tries import TryTable
from fleetview.host.clock import Clock
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings
from tests.core.test_policy import NOW, TURN, failed
from tests.database.test_peer import tell
from tests.support.engine import monitor_of
from tests.support.waiting import wait_for

ORDER = Order(OrderKind.CONTINUE, "w1", RECOVERY, NOW, "o1", credential="a", due_at=NOW + 10)
ANSWERED = replace(TURN, started_at=NOW + 11, settled_at=None, steps=1, tokens=9)
LIMITED = failed(Cause.SPENT, "limit")


def test_only_a_continuation_after_a_limit_waits_and_only_until_this_host_has_had_an_answer():
    def awaits(order=ORDER, stopped=LIMITED, later=()):
        return awaits_first_try(order, stopped, later, NOW + 20)

    doubtful = failed(Cause.DOUBTFUL, "usage limit")
    assert awaits()
    assert awaits(later=[replace(ANSWERED, started_at=NOW + 5)])
    assert awaits(replace(ORDER, guessing_since=NOW), doubtful)
    assert not awaits(later=[ANSWERED])
    assert not awaits(stopped=doubtful)
    assert not awaits(stopped=failed(Cause.OTHER, "overloaded"))
    assert not awaits(replace(ORDER, moved_from="b"))


@pytest.mark.parametrize(
    ("turns", "age", "state"),
    [
        ([], 9, "trying"),
        ([], 11, "failed"),
        ([TURN], 119, "trying"),
        ([TURN], 121, "failed"),
        ([LIMITED], 1, "failed"),
        ([replace(LIMITED, steps=1, tokens=9)], 1, "failed"),
        ([TURN, ANSWERED], 1, "answered"),
    ],
)
def test_how_a_try_stands(turns, age, state):
    assert state_of_try(turns, age) == state


@pytest.fixture
def tables(database):
    opened = [TryTable(database.address, f"holder-{number}", f"host-{number}") for number in range(10)]
    yield opened
    for table in opened:
        table.close()


def test_of_ten_hosts_one_is_first(tables):
    with ThreadPoolExecutor(10) as threads:
        answers = list(threads.map(lambda table: table.claim("account"), tables))
    assert answers.count(None) == 1
    assert set(answers) == {None, FirstTry(f"host-{answers.index(None)}", TryState.TRYING)}


def test_a_try_runs_out_and_an_answer_holds_until_the_next_limit(tables, database, peer):
    first, second, *_ = tables
    assert first.claim("account") is None
    assert second.claim("another") is None
    database.execute("UPDATE fleetview_tries SET expires_at = now()")
    assert second.claim("account") is None
    first.report("account", TryState.ANSWERED)
    assert first.claim("account") == FirstTry("host-1", TryState.TRYING)
    second.report("account", TryState.ANSWERED)
    assert first.claim("account") == FirstTry("host-1", TryState.ANSWERED)
    tell(peer, "a-new-limit")
    assert first.claim("account") is None


class SkippingClock(Clock):
    skipped = 0

    def monotonic(self):
        return super().monotonic() + self.skipped


def first_tries_on(address, tmux):
    context = Context(Server(tmux.socket), Settings())
    context.clock = SkippingClock()
    return FirstTries(context, address, "me"), context.clock


def obstacle(tries, order=ORDER):
    try:
        tries.require_turn(order, "account")
    except NotYetError as error:
        return error.waits_for
    return None


def test_a_hold_has_an_end_and_begins_again_after_another_limit(tables, database, tmux):
    tables[0].claim("account")
    tries, clock = first_tries_on(database.address, tmux)
    wait_for(lambda: obstacle(tries) == "the host host-0 tries a first")
    clock.skipped = 151
    later_resets = count(NOW + 7200)
    wait_for(lambda: obstacle(tries, replace(ORDER, due_at=next(later_resets))) == "the host host-0 tries a first")
    assert obstacle(tries) is None


def test_a_host_renews_its_try_and_gives_up_one_that_it_does_not_start(database, peer, tmux):
    def row():
        return database.execute("SELECT state, expires_at FROM fleetview_tries")[0]

    assert peer.check() is None
    tries, clock = first_tries_on(database.address, tmux)
    wait_for(lambda: obstacle(tries) is None)
    claimed = row()
    with monitor_of(tmux) as monitor:
        clock.skipped = 3
        tries.follow(monitor.ledgers.writer(), (ORDER,))
        wait_for(lambda: row()[1] > claimed[1])
        assert row()[0] == "trying"
        clock.skipped = 10
        tries.follow(monitor.ledgers.writer(), (ORDER,))
    wait_for(lambda: row()[0] == "failed")
    assert obstacle(tries) is None


@pytest.mark.parametrize("fault", ["stall", "refuse"])
def test_a_database_that_is_out_of_reach_holds_nothing_up(tables, database, proxy, tmux, fault):
    tables[0].claim("account")
    getattr(proxy, fault)()
    tries, clock = first_tries_on(database.address_through(proxy), tmux)
    assert obstacle(tries) == "the database has yet to say which host tries a first"
    clock.skipped = 5
    assert obstacle(tries) is None
    assert obstacle(tries, replace(ORDER, id="o2")) is None


def stop_at_limit(host):
    """A release stands in for the reset, so that the test decides when that comes."""
    host.start_daemon()
    host.sim.say(host.pane, "migrate #limit")
    wait_for(lambda: host.json("orders"))
    [credential] = [known for known in host.json("credentials") if known["quarantined"]]
    return credential


def outcomes(host):
    return sorted(turn["outcome"] for turn in host.json("turns"))


def until_held(host, words):
    wait_for(lambda: host.json("orders")[0]["waits_for"] == words)
    assert outcomes(host) == ["backend_exhausted"]


@pytest.mark.parametrize("end", ["answer", "failure", "outage"])
def test_a_continuation_waits_for_another_hosts_try(host_on, tables, database, end):
    host = host_on("two", recovery="resume = true")
    account = stop_at_limit(host)["account"]
    assert tables[0].claim(account) is None
    database.execute("UPDATE fleetview_tries SET expires_at = now() + interval '1 hour'")
    host("unquarantine", "codex-two")
    until_held(host, "the host host-0 tries codex-two first")
    if end == "outage":
        database.server.stop()
    elif end == "answer":
        tables[0].report(account, TryState.ANSWERED)
    else:
        tables[0].report(account, TryState.FAILED)
    wait_for(lambda: outcomes(host) == ["backend_exhausted", "completed"])
    if end != "outage":
        answered_on = "host-0" if end == "answer" else "two"
        wait_for(lambda: database.execute("SELECT host, state FROM fleetview_tries") == [(answered_on, "answered")])


def test_of_two_hosts_one_tries_and_its_new_limit_keeps_the_other_waiting(host_on, database):
    hosts = {name: host_on(name, recovery="resume = true") for name in ("one", "two")}
    for name, host in hosts.items():
        stop_at_limit(host)
        host.sim.spend("codex", name, time.time() + 5 * 3600)
    before = {name: host.json("orders")[0]["due_at"] for name, host in hosts.items()}
    hosts["one"]("unquarantine", "codex-one")
    [(first,)] = wait_for(lambda: database.execute("SELECT host FROM fleetview_tries WHERE state = 'failed'"))
    [second] = set(hosts) - {first}
    wait_for(lambda: hosts[second].json("orders")[-1]["due_at"] > before[second])
    assert outcomes(hosts[first]) == ["backend_exhausted"] * 2
    assert outcomes(hosts[second]) == ["backend_exhausted"]
