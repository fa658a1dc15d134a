"""Workers in the list, and starting, restarting, closing, recovering and restoring them."""

import re

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.order import OrderKind, OrderState
from fleetview.core.model.view import Event, EventType, FleetView
from fleetview.core.model.worker import WorkerState
from fleetview.engine.fleet import AfterLimit, StartRequest
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet

INCIDENT = ("%2", "%3", "%4")
NO_SERVER = FleetView(sample.NOW, "default", no_server=True)


@pytest.fixture
def operator():
    return Operator(FakeFleet(sample.RECOVERING))


def show(operator, **fields):
    operator.fleet.view = replace(operator.fleet.view, **fields)
    return operator.look()


def row_of(operator, name):
    return next(row for row in operator.rows[2:] if row[4:].startswith(f"{name} "))


def hold_jobs(operator):
    """Returns the jobs that are submitted from now on, and what runs one."""
    jobs, run = [], operator.state.submit
    operator.state.submit = jobs.append
    return jobs, run


# The list


def test_the_list_has_the_lost_the_planned_and_the_exited_each_in_their_place(operator):
    in_need = ["docs", "api-2", "api-3", "api-10", "bench", "search", "etl", "lint"]
    assert operator.listed == [*in_need, "infra", "api-1", "web", "review", "spare", "blog", "notes"]
    assert "8 need you" in operator.rows[0]
    assert "† LOST" in row_of(operator, "search")
    assert "· EXITED" in row_of(operator, "notes")
    assert "↻ continues at 14:22 (2m)" in row_of(operator, "infra")


def test_a_crash_that_is_acknowledged_is_still_dead(operator):
    operator.fleet.change("%12", needs_operator=False, acknowledged=True)
    assert "† DEAD" in row_of(operator.look(), "bench")


def test_a_plan_counts_down_and_then_says_what_it_waits_for(operator):
    assert "(1m)" in row_of(show(operator, at=sample.NOW + 50), "infra")
    operator.fleet.change("%5", planned=replace(operator.fleet.pane("%5").planned, waits_for="a draft"))
    assert "a draft" in row_of(show(operator, at=sample.NOW + 130), "infra")


def test_those_of_an_incident_who_will_go_on_do_not_hide_one_who_will_not(operator):
    show(operator, panes=(*operator.fleet.view.panes, sample.spent(20, "api-20")))
    for pane_id in INCIDENT:
        operator.fleet.change(pane_id, needs_operator=False, resumes_at=sample.NOW + 600)
    assert "↻ continues at 14:30 (10m) by itself" in row_of(operator.look(), "3 agents")
    assert "EXHAUSTED" in row_of(operator, "api-20")
    assert "4 will go on" in operator.rows[0]


def test_a_lost_worker_has_turns_but_nothing_to_mirror_or_type_into(operator):
    turn = replace(sample.PANES[1].turn, pane="", continues="t1")
    operator.fleet.turns_of["w14"] = [turn]
    subscription = operator.select("search").press("2", "k").controller.subscription
    assert (subscription.mirrors, subscription.history, subscription.conversation) == ((), None, None)
    assert "w14" not in operator.press("w").controller.subscription.mirrors
    for key in "ioe":
        assert "▲ search has no pane" in operator.press(key).screen
    assert "continues t1, in no pane" in operator.press("t").screen


def test_a_lost_worker_can_be_acknowledged_even_if_it_needs_nobody(operator):
    assert operator.select("blog").press("a").fleet.calls == [("acknowledge", "w15")]


def test_selection_and_marks_stay_on_a_worker_while_a_restart_has_taken_its_pane(operator):
    web = operator.fleet.pane("%9")
    operator.select("web").press("space", "k").fleet.remove("%9")
    show(operator, orders=(sample.order(9, web, kind=OrderKind.RESTART, state=OrderState.RUNNING),))
    assert "↻ STARTING" in row_of(operator, "web")
    assert (operator.selected, [pane.name for pane in operator.state.targets]) == ("web", ["web"])
    show(operator, panes=(*operator.fleet.view.panes, web), orders=())
    assert (operator.state.selected, len(operator.state.marked)) == ("%9", 1)


def test_they_follow_it_through_a_loss_and_a_restore_that_gives_its_id_to_another(operator):
    web, spare = operator.fleet.pane("%9"), operator.fleet.pane("%11")
    operator.select("web").press("space", "k")
    assert show(operator, panes=(), lost=(sample.lost(11, "spare"), sample.lost(9, "web"))).selected == "web"
    show(operator, panes=(replace(spare, id="%9"), replace(web, id="%0")), lost=())
    assert (operator.state.selected, [pane.id for pane in operator.state.targets]) == ("%0", ["%0"])


@pytest.mark.parametrize(("keys", "is_back"), [((), True), (("2",), False)])
def test_the_selection_returns_to_a_worker_that_was_missing_unless_the_operator_has_gone_on(operator, keys, is_back):
    operator.select("web").fleet.remove("%9")
    operator.look().press(*keys).fleet.view = sample.RECOVERING
    assert (operator.look().selected == "web") == is_back


@pytest.mark.parametrize(("seconds", "marks"), [(2, 1), (600, 0)])
def test_a_mark_outlasts_only_a_short_absence(operator, seconds, marks):
    operator.select("web").press("space").fleet.remove("%9")
    assert len(operator.look().state.marked) == 0
    assert len(show(operator, panes=sample.RECOVERING.panes, at=sample.NOW + seconds).state.marked) == marks


def test_a_worker_that_leaves_a_dead_pane_behind_is_followed_and_prompted_once(operator):
    operator.select("bench").press("space", "k")
    revived = replace(operator.fleet.pane("%12"), id="%40", state=State.IDLE, needs_operator=False)
    assert show(operator, panes=(revived, *operator.fleet.view.panes)).state.selected == "%40"
    assert operator.press("p", "x", "enter").fleet.calls == [("queue", "%40", "x")]


# Starting


def test_an_empty_console_offers_to_start_an_agent():
    operator = Operator(FakeFleet(NO_SERVER), size=(80, 24))
    assert "Press S to start an agent" in operator.screen
    assert "Started" in operator.click("S start").press("enter").screen
    assert "to start" not in Operator(FakeFleet(NO_SERVER), read_only=True).screen


def test_the_form_gives_every_field_and_is_as_it_was_after_a_refusal(operator, home):
    operator.press("S", "right", "down").write("job").press("down").write("~/app").press("down", "right", "down")
    operator.write("fix").press("down").write("-c 'a b").press("down").paste("one\ntwo")
    assert "no closing quotation" in operator.press("enter").screen
    operator.fleet.refusal = FleetviewError("no such folder")
    assert "Could not start job: no such folder" in operator.press("shift+tab", "end", "'", "enter").screen
    operator.fleet.refusal = None
    request = StartRequest("codex", "job", str(home / "app"), "openai-1", "fix", "one\ntwo", ("-c", "a b"))
    assert operator.press("S", "enter").fleet.calls == [("start", request)]


def test_a_credential_of_another_cli_is_not_kept_when_the_cli_changes(operator):
    operator.press("S").click("team-c").click("gemini").press("enter")
    assert operator.fleet.calls == [("start", StartRequest("gemini"))]


# Restarting and closing


def test_a_restart_shows_each_credentials_headroom_and_takes_the_chosen_one(operator):
    operator.select("api-3").press("c")
    assert any("team-c" in row and "20% 7d" in row and "65% 5h" in row for row in operator.rows)
    assert operator.press("j", "i").fleet.calls == [("restart", "%3", "private", False, False)]


def test_a_credential_that_cannot_be_taken_says_why_and_is_refused(operator):
    operator.fleet.doubts["%3", "team-b"] = {"obstacle": "it has another copy"}
    operator.press("j", "c")
    assert "team-b cannot be taken: for api-3: it has another copy" in operator.press("G", "y").screen
    assert "team-a cannot be taken: quarantined until 18:00" in operator.press("k", "y").screen
    assert operator.fleet.calls == []


@pytest.mark.parametrize(("key", "call"), [("c", ("restart", None, True)), ("X", ("close_worker",))])
def test_only_a_running_turn_is_forced_and_only_after_a_second_confirmation(operator, key, call):
    operator.select("web").press("space").select("review").press("space", key, "y", "y")
    assert "in the middle of a turn?" in operator.screen
    assert operator.fleet.calls == []
    name, *rest = call
    assert operator.press("f").fleet.calls == [(name, "%9", *rest, True), (name, "%10", *rest, False)]


def test_restarts_go_one_at_a_time_and_one_that_fails_stops_no_other(operator):
    operator.press("j", "c").fleet.refusals["restart", "%2"] = FleetviewError("its launch is unknown")
    jobs, run = hold_jobs(operator)
    assert "3 under way" in operator.press("y").rows[0]
    while jobs:
        assert [job.is_slow for job in jobs] == [True]
        run(jobs.pop())
    assert [call[1] for call in operator.fleet.calls] == ["%3", "%4"]
    assert "✗ Could not restart api-2: its launch is unknown" in operator.look().screen
    assert "under way" not in operator.rows[0]


def test_what_a_restart_could_not_keep_stays_among_the_events_and_can_be_read_whole(operator):
    operator.fleet.arrival = {"notes": ("it lost --foo " * 30 + "and --last",), "asks": "Trust this folder?"}
    assert "It asks: Trust this folder?" in operator.select("search").press("c", "y").screen
    assert "and --last" not in operator.wait(20).look().screen
    assert "and --last" in operator.press("5", "enter").screen


def test_rename(operator):
    assert "The name is empty" in operator.select("web").press("m", "enter").screen
    assert "Renamed web to site" in operator.write("site").press("enter").screen
    assert operator.fleet.calls == [("rename", "%9", "site")]


def test_the_list_of_workers_reaches_one_that_is_listed_nowhere_else(operator):
    operator.fleet.ended = [replace(sample.lost(30, "old"), state=WorkerState.CLOSED)]
    assert "□ closed" in operator.press("W").screen
    assert operator.press("G", "c", "y").fleet.calls == [("restart", "w30", None, True, False)]
    assert operator.press("W", "s").selected == "blog"


# Recovering and restoring


@pytest.mark.parametrize(("key", "way"), [("w", AfterLimit.STAY), ("m", AfterLimit.MOVE)])
def test_an_incident_is_offered_both_ways_with_what_each_would_do(operator, key, way):
    assert "r recover" in operator.press("j").rows[-1]
    screen = operator.press("r").screen
    assert "api-10  ↻ continues at 18:01 (3h41m)" in screen
    assert "api-10  ↻ moves to team-b now" in screen
    assert operator.press(key).fleet.calls == [("recover", *INCIDENT, way)]


def test_a_way_that_would_do_nothing_says_why_and_cannot_be_chosen(operator):
    operator.fleet.why_no_move = "no other credential is in its pool"
    assert "▲ no other credential is in its pool" in operator.press("j", "r", "m").screen
    assert operator.fleet.calls == []


def test_both_ways_stay_in_view_for_a_large_incident():
    panes = tuple(sample.spent(number, f"a{number}") for number in range(60))
    screen = Operator(FakeFleet(replace(sample.VIEW, panes=panes)), size=(80, 24)).press("r").screen
    assert len(re.findall(r"… and 5\d more", screen)) == 2
    assert "MOVE NOW" in screen


def test_a_worker_that_no_limit_stopped_has_one_way(operator):
    assert operator.select("bench").press("r", "y").fleet.calls == [("recover", "%12", AfterLimit.BEST)]
    assert "Only work that" in operator.select("notes").press("r").screen


def test_recovery_is_not_widened_to_everyone_when_the_named_have_gone(operator):
    operator.select("bench").press("r").fleet.remove("%12")
    assert operator.look().press("y").fleet.calls == []


@pytest.mark.parametrize("keys", ["j r m", "R y"])
def test_nothing_is_confirmed_before_its_preview_has_come(operator, keys):
    jobs, _ = hold_jobs(operator)
    assert "The preview has yet to come" in operator.press(*keys.split()).screen
    assert len(jobs) == 1


def test_after_a_reboot_the_console_offers_to_restore_exactly_those_that_it_previews():
    operator = Operator(FakeFleet(replace(NO_SERVER, lost=sample.RECOVERING.lost)), size=(80, 24))
    assert "2 agents went with the tmux server. Press R to restore." in operator.screen
    assert "This brings back 2 agents" in operator.press("R").screen
    show(operator, lost=(*sample.RECOVERING.lost, sample.lost(16, "later", went_with_server=True)))
    operator.fleet.unrestored = ("search did not come back: its folder is gone",)
    assert operator.press("y").fleet.calls == [("restore", "w14", "w15", True)]
    assert "its folder is gone" in operator.screen


def test_marks_narrow_a_restore(operator):
    assert operator.select("blog").press("space", "R", "i").fleet.calls == [("restore", "w15", False)]


# Events


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "↻ planned      continues at 18:01 (3h41m), by recovery: its limit resets"),
        ({"state": OrderState.DONE}, "↻ continued    by recovery"),
        ({"state": OrderState.FAILED, "error": "a draft"}, "✗ order failed continuation o1: a draft"),
        ({"state": OrderState.CANCELLED}, "□ cancelled    continuation o1"),
        (
            {"state": OrderState.DONE, "kind": OrderKind.RESTART, "moved_from": "team-a", "credential": "team-b"},
            "↻ moved        from team-a to team-b",
        ),
    ],
)
def test_an_orders_event_is_in_words_and_leads_to_its_worker(operator, fields, words):
    order = replace(sample.continuation(1, sample.PANES[8]), **fields)
    assert words in show(operator, events=(Event(1, sample.NOW, EventType.ORDER, order=order),)).screen
    assert operator.press("5", "enter").selected == "web"


def test_an_end_that_says_it_all_takes_one_event(operator):
    restart = sample.order(1, sample.PANES[8], kind=OrderKind.RESTART)
    orders = [replace(restart, state=state) for state in (OrderState.WAITING, OrderState.DONE)]
    events = (
        Event(1, sample.NOW, EventType.STATE, pane=sample.PANES[11]),
        Event(2, sample.NOW, EventType.WORKER, worker=sample.lost(12, "bench")),
        *(Event(3, sample.NOW, EventType.ORDER, order=order) for order in orders),
    )
    rows = show(operator, events=events).press("5", "z").rows
    assert [row.split("14:20:00")[1].split()[2] for row in rows if "14:20:00" in row] == ["LOST", "restarted"]


def test_a_turn_that_takes_up_anothers_work_says_so(operator):
    turn = sample.pane(9, "web", State.WORKING, Outcome.OPEN, turn={"continues": "t3"}).turn
    assert (
        "continues t3: add" in show(operator, events=(Event(1, sample.NOW, EventType.TURN_STARTED, turn=turn),)).screen
    )
