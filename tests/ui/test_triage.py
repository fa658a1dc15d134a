import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.view import Event, EventType, FleetView
from fleetview.core.text.format import one_line
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet


def test_the_list_is_sorted_by_need_and_then_by_name_as_people_count(operator):
    needy = ["docs", "api-2", "api-3", "api-10", "infra", "bench", "etl", "lint"]
    assert operator.listed == [*needy, "api-1", "web", "review", "spare"]


def test_next_in_need_stops_once_at_an_incident_and_wraps(operator):
    assert [operator.press("n").selected for _ in range(6)] == ["api-2", "infra", "bench", "etl", "lint", "docs"]
    assert operator.press("N").selected == "lint"


def test_with_nobody_in_need_next_goes_to_an_unread_answer(operator):
    for pane in sample.PANES:
        operator.fleet.change(pane.id, needs_operator=False)
    assert operator.look().press("n").selected == "review"
    assert "none needs you" in operator.rows[0]


def test_the_selection_follows_its_pane_and_falls_to_a_neighbour_when_it_goes(operator):
    operator.fleet.change("%1", state=State.IDLE, needs_operator=False)
    assert operator.look().selected == "docs"
    assert operator.listed[-2:] == ["docs", "spare"]
    operator.fleet.remove("%1")
    assert operator.look().selected == "spare"


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("API-2", ["api-2"]),
        ("blocked", ["docs"]),
        ("needs_input", ["docs"]),
        ("router error", ["infra", "lint"]),
        ("codex idle", ["spare"]),
        ("/srv/web", ["web"]),
        ("to the etl", ["etl"]),
        ("revew", ["review"]),
        ("staled", ["etl"]),
        ("qqq", []),
    ],
)
def test_filter(operator, words, names):
    assert operator.press("/").write(words).press("enter").listed == names
    assert len(operator.press("escape").listed) == 12


def test_grouping_cycles_and_the_cursor_skips_headings(operator):
    assert "▾ backend  6  4 in need" in operator.press("b").screen
    assert "▾ team-a  3" in operator.press("b").screen
    assert "▾ working  2" in operator.press("b").screen
    assert operator.press("j").selected == "api-2"
    assert "▾" not in operator.press("b").screen


def test_an_incident_is_one_row_until_it_is_opened(operator):
    assert "one incident: api-2, api-3, api-10" in operator.screen
    assert "one incident" not in operator.press("j", "enter").screen
    assert operator.press("j").selected == "api-3"


def test_a_failed_subagent_shows_in_the_row_of_its_completed_parent(operator):
    assert any("review" in row and "✓ DONE" in row and "✗ 1 subagent failed" in row for row in operator.rows)


def test_an_answer_is_read_only_when_the_operator_turns_to_it_and_stays(operator):
    assert operator.select("review").wait(10).fleet.calls == []
    assert operator.press("k", "j", "j").wait(10).fleet.calls == []
    assert operator.press("k").wait(2).fleet.calls == [("mark_read", "%10")]


def test_the_list_says_how_many_in_need_are_out_of_sight():
    panes = tuple(sample.pane(n, f"a{n}", State.NEEDS_INPUT) for n in range(100))
    operator = Operator(FakeFleet(replace(sample.VIEW, panes=panes)), size=(80, 24))
    assert "↓ 94 more in need  1/100" in operator.screen
    assert "▸  a99" in operator.press("G").screen


def test_the_wall_mirrors_only_its_tiles_and_moves_in_two_dimensions():
    operator = Operator(size=(80, 24)).press("w")
    assert operator.controller.subscription.mirrors == ("%1", "%2", "%3", "%4")
    assert operator.press("l", "j", "j").selected == "bench"
    assert operator.controller.subscription.mirrors == ("%3", "%4", "%5", "%12")
    assert "2 Raw" in operator.press("enter").screen


def test_an_event_leads_to_its_pane(operator):
    assert operator.press("5", "k", "enter").selected == "review"


def test_the_palette_finds_actions_and_agents(operator):
    assert operator.press(":").write("etl").press("enter").selected == "etl"
    assert "Force-settle the open turn of etl?" in operator.press(":").write("setle").press("enter").screen


@pytest.mark.parametrize(
    ("view", "words"),
    [
        (FleetView(sample.NOW, "work", no_server=True), "No tmux server is running (work)"),
        (FleetView(sample.NOW, "work"), "`fleetview demo`"),
        (FleetView(sample.NOW, "work", stale="tmux hangs"), "No news: tmux hangs"),
        (replace(sample.VIEW, stale="tmux hangs"), "Stale: tmux hangs"),
        (replace(sample.VIEW, ledger_trouble="the disk is full"), "Nothing is being recorded: the disk is full"),
    ],
)
def test_empty_and_stale_say_why_and_recover(view, words):
    operator = Operator(FakeFleet(view))
    assert words in operator.screen
    operator.fleet.view = sample.VIEW
    assert words not in operator.look().screen
    assert operator.selected == "docs"


def test_silence_from_the_engine_is_stale_too(operator):
    assert "STALE" in operator.wait(5).rows[0]
    assert "● live" in operator.look().rows[0]


def test_a_state_that_only_repeats_its_turns_end_is_not_a_second_event():
    done, at = sample.PANES[9], sample.NOW
    ended, idle = Event(1, at, EventType.TURN_SETTLED, turn=done.turn), Event(2, at, EventType.STATE, pane=done)
    dead = replace(idle, pane=replace(done, state=State.DEAD))
    for events, rows in (((ended, idle), 1), ((ended, dead), 2), ((idle,), 1)):
        operator = Operator(FakeFleet(replace(sample.VIEW, events=events)))
        assert operator.screen.count("14:20:00  review") == rows


def test_a_turns_end_moves_no_tile(operator):
    before = operator.press("w").controller.subscription.mirrors
    operator.fleet.change("%8", state=State.IDLE)
    assert operator.look().controller.subscription.mirrors == before


def test_an_answer_is_summed_up_without_its_markdown(operator):
    turn = operator.fleet.pane("%10").turn
    operator.fleet.change("%10", reason=one_line(turn.answer))
    operator.fleet.screens["%10"] = sample.picture([])
    plain = "Review No blocking findings. Two things are worth a follow-up: upload() retries"
    assert operator.select("review").screen.count(plain) == 2  # the verdict and the events
    for keys in ((), ("t",), ("escape", "e"), ("escape", "p")):
        assert "##" not in operator.press(*keys).screen.partition("LATEST TURN")[0]


def test_a_command_that_waits_for_approval_keeps_every_character(operator):
    operator.fleet.change("%1", reason="approve? rm **/a** `b`")
    assert operator.look().screen.count("rm **/a** `b`") == 2


def test_every_witness_fits_a_small_terminal():
    operator = Operator(size=(80, 24)).select("api-3")
    assert operator.rows[-2].rstrip().endswith("transcript ✓   process ✓")


def test_a_long_line_keeps_off_a_dialogs_edge():
    operator = Operator(size=(80, 24)).select("review").press("t")
    assert "…  ┃" in operator.rows[operator.find("↳")[1]]
