"""What follows from readings of an account's windows."""

import random

import pytest
from msgspec.structs import replace

from fleetview.core.credentials.candidates import sources_for_prompt
from fleetview.core.credentials.meters import is_current, length_name, new_meter, newest, pace_words, runs_out_at
from fleetview.core.credentials.names import Credentials
from fleetview.core.credentials.ranking import Load, best_of_picks, least_loaded
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import State
from fleetview.core.model.ids import SourceId
from fleetview.core.model.records import Meters
from fleetview.core.model.recovery import Destination
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential, FleetView, Pane
from fleetview.core.recovery.policy import decide
from tests.core.scene import START, Scene
from tests.core.test_policy import ALL, HOUR, NOW, limited


def used(percent, age=0.0, resets_in=HOUR, model="", length="5h"):
    return new_meter(length, percent, resets_in and NOW + resets_in, NOW - age, model)


@pytest.mark.parametrize(
    ("minutes", "name"),
    [(300, "5h"), (299, "5h"), (10080, "7d"), (10079, "7d"), (43200, "30d"), (90, "90m"), (2160, "36h"), (1, "1m")],
)
def test_a_window_is_named_by_its_length(minutes, name):
    assert length_name(minutes) == name


@pytest.mark.parametrize(
    ("meter", "hours_left", "words"),
    [
        (used(50, resets_in=4 * HOUR), 1, "runs out 1"),
        (used(50, age=HOUR / 2, resets_in=3 * HOUR), 1, "runs out 1"),
        (used(80, age=HOUR, resets_in=3 * HOUR), -0.75, "may have run out"),
        (used(50, resets_in=2 * HOUR), None, "lasts until the reset"),
        (used(0), None, "lasts until the reset"),
        (used(20, resets_in=4.9 * HOUR), None, ""),
        (used(50, resets_in=None), None, ""),
        (used(50, length="primary"), None, ""),
        (Meter("5h", 50, NOW + 4 * HOUR), None, ""),
        (used(100), 0, "spent"),
    ],
)
def test_the_pace_is_the_mean_since_the_window_began(meter, hours_left, words):
    assert runs_out_at(meter) == (None if hours_left is None else NOW + hours_left * HOUR)
    assert pace_words(meter, NOW, lambda at: f"{(at - NOW) / HOUR:g}") == words


def test_a_reading_ends_with_its_window():
    meters = [used(5), used(5, resets_in=-1), used(5, 4 * HOUR, None), used(5, 6 * HOUR, None)]
    assert [is_current(meter, NOW) for meter in meters] == [True, False, True, False]


@pytest.mark.parametrize("seed", range(20))
def test_the_newest_reading_of_each_window_stays_in_any_order_of_arrival(seed):
    chance = random.Random(seed)
    ages = chance.sample(range(5000), 12)
    meters = [used(chance.randrange(101), age, model=chance.choice(["", "Opus"])) for age in ages]
    from_a_wrong_clock = used(1, age=-HOUR)
    known = ()
    for meter in chance.sample([*meters, *meters, from_a_wrong_clock], 25):
        known = newest([*known, meter], NOW)
    latest = {meter.window: meter for meter in sorted(meters, key=lambda meter: meter.as_of)}
    assert set(known) == set(latest.values())


def test_a_reading_counts_only_for_the_process_that_made_it():
    scene = Scene()
    earlier = Meters(START - 500, (Meter("5h", 100.0),))
    own = Meters(scene.now, (Meter("7d", 10.0),))
    assert scene.read(earlier, scene.prompt("go on"), own).changes.meters == own.meters


@pytest.mark.parametrize(
    ("on_idle", "on_busy", "model", "chosen"),
    [
        ([used(90)], [used(89)], None, "busy"),
        ([used(89)], [used(1)], None, "idle"),
        ([used(5), used(95, length="7d")], [used(40)], None, "busy"),
        ([used(95, age=2 * HOUR)], [used(40)], None, "busy"),
        ([used(95, age=2 * HOUR, resets_in=None)], [used(40)], None, "idle"),
        ([used(95, resets_in=-1)], [used(40)], None, "idle"),
        ([used(95)], [used(40, age=HOUR)], None, "idle"),
        ([used(95)], [used(40, resets_in=-1)], None, "idle"),
        ([used(95)], [used(40), used(92, age=2 * HOUR, length="7d")], None, "idle"),
        ([used(95)], [], None, "idle"),
        ([used(100)], [used(91)], None, "idle"),
        ([], [used(1)], None, "idle"),
        ([used(95, model="Opus")], [used(40)], "claude-opus-5", "busy"),
        ([used(95, model="Opus")], [used(40)], "claude-sonnet-5", "idle"),
        ([used(95, model="Opus")], [used(40)], None, "idle"),
    ],
)
def test_an_account_is_avoided_only_while_a_fresh_reading_shows_room_elsewhere(on_idle, on_busy, model, chosen):
    load = Load()
    load.count("busy", State.WORKING)
    states = [CredentialState("idle", meters=tuple(on_idle)), CredentialState("busy", meters=tuple(on_busy))]
    assert least_loaded(states, load, model, NOW).name == chosen
    picks = [Credential(state.name, meters=state.meters, load=load.weight(state.name)) for state in states]
    assert best_of_picks(picks, model, NOW).name == chosen


def test_room_counts_across_hosts_even_where_that_host_has_picked_another_account():
    spent = Credential("one/spent", meters=(used(95),))
    unread = Credential("two/unread", load=3)
    assert best_of_picks([spent, unread], None, NOW) == spent
    assert best_of_picks([spent, replace(unread, is_beside_room=True)], None, NOW).name == "two/unread"


def test_only_a_queued_prompt_waits_for_a_host_with_room():
    def order_of_hosts(state_with_room, is_queued):
        views = {}
        for host, percent, state in (("spent", 95, State.IDLE), ("room", 10, state_with_room)):
            pane = Pane("%1", "api", "", "claude", state, credential="team", since=100 - percent)
            views[SourceId(host)] = FleetView(NOW, "", (pane,), (Credential("team", meters=(used(percent),)),))
        return [offer.source.host for offer in sources_for_prompt(views, "claude", "", NOW, is_queued)]

    assert order_of_hosts(State.IDLE, is_queued=False) == ["room", "spent"]
    assert order_of_hosts(State.WORKING, is_queued=False) == ["spent", "room"]
    assert order_of_hosts(State.WORKING, is_queued=True) == ["room", "spent"]


def test_failover_gives_up_a_target_that_has_become_nearly_spent_unless_it_is_the_only_one():
    def case_with(**percents):
        others = {name: CredentialState(name, meters=(used(percent),)) for name, percent in percents.items()}
        credentials = Credentials({**limited().credentials.by_name, **others}, {})
        return limited(credentials=credentials, destinations=tuple(map(Destination, credentials.by_name)))

    planned = decide(case_with(b=50, c=50), ALL, NOW)
    assert planned.credential == "b"
    assert decide(replace(case_with(b=95, c=50), waiting=planned), ALL, NOW).credential == "c"
    assert decide(case_with(b=99), ALL, NOW).credential == "b"
