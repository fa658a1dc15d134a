"""Prompts as orders, and a worker's queue."""

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.order import OrderState
from fleetview.core.model.view import Event, EventType
from fleetview.ui.dialogs.queue import QueueDialog
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet

QUEUED, RELEASED = ("queue", "%7", "x"), ("release_orders", "%7")
INTERRUPTED = replace(sample.PANES[6].turn, outcome=Outcome.INTERRUPTED)


@pytest.fixture
def operator():
    return Operator(FakeFleet(sample.RECOVERING))


def show_events(operator, *orders):
    events = tuple(Event(number, sample.NOW, EventType.ORDER, order=order) for number, order in enumerate(orders))
    operator.fleet.view = replace(operator.fleet.view, events=events)
    return operator.look()


@pytest.mark.parametrize(
    ("fields", "goes_now"),
    [
        ({}, True),
        ({"waiting_prompts": 2}, False),
        ({"waiting_prompts": 2, "turn": INTERRUPTED}, True),
        ({"planned": sample.continuation(9, sample.PANES[6])}, False),
    ],
)
@pytest.mark.parametrize("key", ["enter", "ctrl+o"])
def test_a_held_queue_is_let_go_by_default_unless_something_else_waits(operator, fields, goes_now, key):
    operator.fleet.change("%7", is_queue_held=True, **fields)
    assert "held behind unfinished work" in operator.look().select("lint").press("p").screen
    releases = goes_now == (key == "enter")
    assert operator.press("x", key).fleet.calls == ([QUEUED, RELEASED] if releases else [QUEUED])


def test_a_queue_that_is_held_only_after_the_dialog_has_opened_stays_held(operator):
    operator.select("lint").press("p", "x").fleet.change("%7", is_queue_held=True)
    assert operator.look().press("enter").fleet.calls == [QUEUED]
    assert "and held" in operator.screen


def test_steering_is_a_direct_send_and_only_for_a_running_turn(operator):
    assert operator.select("web").press("p", "x", "ctrl+o").fleet.calls == [("steer", "%9", "x")]
    assert len(operator.select("spare").press("p", "x", "ctrl+o").fleet.calls) == 1


def test_a_prompt_to_200_agents_is_one_job_in_a_lane_of_its_own():
    panes = tuple(sample.pane(number, f"a{number}") for number in range(200))
    operator = Operator(FakeFleet(replace(sample.VIEW, panes=panes)))
    jobs, run = [], operator.state.submit
    operator.state.submit = jobs.append
    operator.press("*", "p", "x", "enter")
    assert [(job.is_slow, job.lane) for job in jobs] == [(False, "prompts")]
    operator.fleet.refusals["queue", "%7"] = FleetviewError("it is closed")
    run(jobs[0])
    assert len(operator.fleet.calls) == 199
    assert "Could not prompt a7: it is closed" in operator.look().screen


def test_two_refused_prompts_both_come_back(operator):
    jobs, run = [], operator.state.submit
    operator.state.submit = jobs.append
    operator.press("p", "a", "enter", "p", "b", "enter").fleet.refusal = FleetviewError("no")
    for job in jobs:
        run(job)
    operator.state.submit, operator.fleet.refusal = run, None
    assert [call[2] for call in operator.press("p", "enter", "p", "enter").fleet.calls] == ["b", "a"]


def test_a_prompt_whose_order_fails_later_comes_back_whole(operator):
    operator.select("web").press("p").paste("all of it").press("enter")
    failed = sample.order(101, sample.PANES[8], "all…", state=OrderState.FAILED, error="its box was not empty")
    assert "Could not prompt web: its box was not empty" in show_events(operator, failed).screen
    assert operator.press("p", "enter").fleet.calls[-1] == ("queue", "%9", "all of it")


def test_rows_say_how_many_prompts_wait_and_whether_they_are_held(operator):
    assert any("infra" in row and "» 3 held" in row for row in operator.rows[:20])
    assert any("web" in row and "» 1 waiting" in row for row in operator.rows[:20])


def test_the_verdict_says_what_keeps_a_prompt_from_being_typed(operator):
    order = sample.order(5, sample.PANES[8], "x", waits_for="its box holds a draft")
    operator.fleet.view = replace(operator.fleet.view, orders=(order,))
    assert "Its next prompt waits: its box holds a draft." in operator.look().select("web").screen


def test_the_cursor_stays_on_an_order_that_it_moves(operator):
    operator.select("infra").press("O", "j", "J", "J", "K", "x")
    moves = [("move_order", "o2", by) for by in (1, 1, -1)]
    assert operator.fleet.calls == [*moves, ("cancel", "o2")]
    assert [order.id for order in operator.app.overlay.items] == ["o1", "o3", "o4"]


def test_a_plan_can_be_cancelled_but_not_edited(operator):
    assert "Only a prompt that still waits" in operator.select("infra").press("O", "e").screen
    assert operator.press("x", "u").fleet.calls == [("cancel", "o1"), ("release_orders", "%5")]


def test_an_edit_starts_from_the_whole_text_and_is_kept_if_it_comes_too_late(operator):
    whole = operator.fleet.view.orders
    operator.fleet.orders = lambda worker, only_live: [replace(whole[1], text="the whole text")]
    operator.select("infra").press("O", "e", "!", "enter")
    assert operator.fleet.calls == [("edit_order", "o2", "the whole text!")]
    operator.fleet.refusal = FleetviewError("it has run")
    assert "Could not edit o2: it has run" in operator.press("e", "?", "enter").screen
    assert "the whole text?" in operator.press("escape", "p").screen


def test_an_open_queue_keeps_up_with_orders_that_are_carried_out(operator):
    assert "then run the linter" in operator.select("web").press("O").screen
    operator.fleet.view = replace(operator.fleet.view, orders=())
    assert "No order is waiting" in operator.look().screen


def test_a_queue_of_1000_lays_out_only_what_is_in_view(monkeypatch):
    orders = tuple(sample.order(number, sample.PANES[0], f"task {number}.") for number in range(1000))
    operator = Operator(FakeFleet(replace(sample.VIEW, orders=orders)), size=(80, 24)).press("O")
    drawn, draw = [], QueueDialog.item_lines
    monkeypatch.setattr(QueueDialog, "item_lines", lambda *arguments: drawn.append(1) or draw(*arguments))
    assert "▸ o999" in operator.press("G").screen
    assert len(drawn) < 100
    assert operator.click("task 995.").press("x").fleet.calls == [("cancel", "o995")]


def test_quitting_says_that_orders_are_kept(operator):
    assert "5 orders are waiting. Orders are kept" in operator.press("q").screen
    assert not operator.app.has_left
    assert operator.press("y").app.has_left
    assert Operator(FakeFleet(sample.RECOVERING), read_only=True).press("q").app.has_left


def test_quitting_a_demo_does_not_say_that_its_orders_are_kept(operator):
    operator.app.state.simulated = True
    assert operator.press("q").app.has_left


def test_queued_prompts_take_one_event_and_none_once_they_are_typed(operator):
    given = [sample.order(number, sample.PANES[number % 2], f"task {number}") for number in range(80)]
    assert show_events(operator, *given).press("5", "z").screen.count("queued") == 1
    assert "80 prompts, the last: task 79" in operator.screen
    done = [replace(order, state=OrderState.DONE) for order in given]
    assert "queued" not in show_events(operator, *given, *done).screen
