"""What a limit, a quarantine, a release and a good turn on one host do on another."""

import math

import msgspec
import pytest
from msgspec.structs import replace

from fleetview.core.model.fact import MOST_REFERENCES, Reset
from fleetview.ledger.fallback import FallbackLedger
from tests.sharing.hosts import HOUR, PROVIDERS_TEXT, RESET, Host, connect

DAY = 24 * HOUR


@pytest.fixture(params=[0, 5 * HOUR, -5 * HOUR], ids=["same time", "clock ahead", "clock behind"])
def hosts(request):
    return Host("one"), Host("two", request.param)


def test_a_limit_holds_elsewhere_without_the_providers_text(hosts):
    one, two = hosts
    one.hit_limit(model="Opus")
    connect(one, two)
    [there] = two.quarantines
    assert (there.until, there.model, there.host) == (RESET, "Opus", "one")
    assert two.events == [("quarantined", "watcher", "usage limit on one")]
    assert one.events == [("quarantined", "watcher", PROVIDERS_TEXT)]
    assert b"weekly" not in msgspec.json.encode(one.facts)


def test_another_account_is_left_alone():
    one, other = Host("one"), Host("other", user="bob")
    one.hit_limit()
    connect(one, other)
    assert (other.quarantines, other.events) == ((), [])


def test_an_operators_orders_say_who_why_and_where(hosts):
    one, two = hosts
    one.quarantine()
    connect(one, two)
    two.complete_turn()
    assert [quarantine.reason for quarantine in two.quarantines] == ["maintenance"]
    one.release()
    connect(one, two)
    assert two.events == [
        ("quarantined", "ops", "maintenance (on one)"),
        ("unquarantined", "ops", "topped up (on one)"),
    ]


def test_a_release_ends_the_same_limit_that_its_host_never_heard_of(hosts):
    one, two = hosts
    one.hit_limit()
    one.release()
    two.hit_limit(RESET + 30)
    connect(one, two)
    assert (one.quarantines, two.quarantines) == ((), ())
    assert [kind for kind, _, _ in one.events] == ["quarantined", "unquarantined"]


@pytest.mark.parametrize(
    ("unread", "holds"),
    [({}, False), ({"reset": RESET + HOUR}, True), ({"model": "Opus"}, True), ({"reset": None}, True)],
)
def test_a_release_from_elsewhere_hides_only_its_own_limit_among_those_yet_to_be_read(hosts, unread, holds):
    one, two = hosts
    one.hit_limit()
    one.release()
    connect(one, two)
    two.hit_limit(ago=60, **unread)
    assert (bool(two.quarantines), len(two.events)) == (holds, holds)
    assert two.state.last_release > two.now - 60


def test_a_limit_that_is_met_after_the_release_holds_everywhere(hosts):
    one, two = hosts
    one.hit_limit()
    one.release()
    connect(one, two)
    two.hit_limit()
    connect(one, two)
    assert [quarantine.host for quarantine in one.quarantines] == ["two"]


def test_an_old_failure_does_not_take_a_real_limit_away(hosts):
    one, two = hosts
    one.hit_limit()
    one.release()
    one.hit_limit(reset=None)
    two.learn(one.facts[:2])
    two.learn([replace(one.facts[2], until=RESET - HOUR)])
    two.hit_limit(ago=60)
    assert two.quarantines


def test_only_a_turn_that_starts_after_the_limit_was_learnt_lifts_it(hosts):
    one, two = hosts
    one.hit_limit()
    connect(one, two)
    two.complete_turn(started_ago=60)
    connect(one, two)
    assert (len(one.quarantines), len(two.quarantines)) == (1, 1)
    two.complete_turn()
    connect(one, two)
    assert (one.quarantines, two.quarantines) == ((), ())
    assert one.events[-1] == ("unquarantined", "watcher", "a later turn completed (on two)")


def test_that_holds_when_the_clock_is_set_back(hosts):
    one, two = hosts
    one.hit_limit()
    connect(one, two)
    two.set_clock_back(HOUR)
    one.quarantine()
    connect(one, two)
    two.complete_turn()
    assert [quarantine.by for quarantine in two.quarantines] == ["ops"]


def test_many_panes_on_one_limit_make_one_fact_and_the_last_of_them_counts():
    one = Host("one")
    for _ in range(20):
        one.hit_limit()
    one.complete_turn(started_ago=20)
    assert (len(one.facts), len(one.events), len(one.quarantines)) == (1, 1, 1)


def test_a_stated_reset_replaces_a_guess_for_good():
    one, two = Host("one"), Host("two")
    one.hit_limit(reset=None)
    connect(one, two)
    two.hit_limit(two.now + 600)
    connect(one, two)
    one.now += 700
    one.learn([replace(one.facts[0], id="other", kind="good_turn")])
    assert one.quarantines == ()


def test_a_failure_that_is_read_again_does_not_undo_a_release_from_elsewhere():
    one, two = Host("one"), Host("two")
    one.hit_limit(reset=None)
    failed_at = one.now - 1
    connect(one, two)
    two.release()
    connect(one, two)
    one.hit_limit(reset=None, ago=one.now + 5 - failed_at)
    assert one.quarantines == ()


def test_a_credential_that_appears_later_finds_its_quarantine():
    one, two = Host("one"), Host("two", user="bob")
    one.hit_limit()
    connect(one, two)
    two.credential = two.sign_in("ada", folder="new")
    assert ([quarantine.until for quarantine in two.quarantines], len(two.events)) == ([RESET], 1)


def test_quarantines_from_before_the_id_was_known_are_published():
    one, two = Host("one", user="bob"), Host("two")
    one.credential = one.sign_in("ada", folder="old", has_id=False)
    one.hit_limit()
    one.quarantine()
    assert one.facts == []
    one.sign_in("ada", folder="old")
    connect(one, two)
    assert (len(one.events), len(one.quarantines), len(two.quarantines)) == (2, 2, 2)


def test_a_change_of_account_ends_nothing_elsewhere_and_takes_nothing_along():
    one, two, bobs = Host("one"), Host("two"), Host("three", user="bob")
    one.hit_limit()
    one.quarantine()
    connect(one, two)
    one.sign_in("bob")
    two.sign_in("eve")
    connect(one, two, bobs)
    assert ([quarantine.by for quarantine in one.quarantines], two.quarantines, bobs.quarantines) == (["ops"], (), ())
    two.sign_in("ada")
    assert len(two.quarantines) == 2


def test_two_folders_of_one_account_make_one_fact_for_each_change():
    one = Host("one")
    second = one.sign_in("ada", folder="second")
    one.hit_limit()
    assert one.ledger.credentials.all()[second].quarantines == one.quarantines != ()
    one.release()
    assert (one.ledger.credentials.all()[second].quarantines, len(one.facts)) == ((), 2)


def test_old_facts_go_and_a_release_lasts_as_long_as_what_it_ends():
    one, two = Host("one"), Host("two")
    one.hit_limit()
    one.release()
    one.quarantine()
    connect(one, two)
    one.release()
    one.now += 400 * DAY
    one.learn([])
    one.learn(two.facts)
    assert ([fact.kind for fact in one.facts], one.quarantines) == (["quarantine", "release"], ())


def test_a_ledger_in_memory_keeps_up_with_the_stored_facts():
    one, two = Host("one"), Host("two")
    one.hit_limit()
    in_memory = Host("one", ledger=FallbackLedger(one.ledger, "socket"), start=one.now + 100)
    connect(one, two)
    two.release()
    connect(one, two)
    in_memory.ledger.mirror_credentials()
    in_memory.quarantine()
    assert [quarantine.by for quarantine in in_memory.quarantines] == ["ops"]


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "from a newer release"},
        {"id": ""},
        {"id": "x" * 65},
        {"until": math.nan},
        {"until": 1e300},
        {"until": None},
        {"keep_until": 1.0},
        {"by": "ops"},
        {"kind": "quarantine"},
        {"ends": ("a",) * (MOST_REFERENCES + 1)},
        {"resets": (Reset(math.inf),)},
    ],
    ids=str,
)
def test_a_bad_fact_is_skipped_and_the_rest_are_not(damage):
    one, two = Host("one"), Host("two")
    one.hit_limit()
    one.quarantine()
    limit, order = one.facts
    two.learn([replace(limit, **damage), order])
    assert two.facts == [order]


def test_texts_from_a_peer_are_short_and_printable():
    one, two = Host("one"), Host("two")
    one.quarantine()
    text = "\x1b]0;title\x07\ud800\n" + "x" * 100_000
    two.learn([replace(one.facts[0], host=text, by=text, cause=text, model=text)])
    [found] = two.quarantines
    for field in (found.host, found.by, found.reason, found.model):
        assert (field.isprintable(), len(field) <= 1000) == (True, True)
