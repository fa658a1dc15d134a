import pytest

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError
from fleetview.engine.fleet import AfterLimit
from fleetview.ui.actions.table import ACTING_GROUPS, ACTIONS, GROUPS
from tests.ui.driving import Operator

ORDERS = [
    ("docs", "x", "y", ("quarantine", "openai-1", None, "")),
    ("api-3", "u", "y", ("release", "team-a", "")),
    ("etl", "s", "f", ("settle", "t6", Outcome.FAILED, "")),
    ("etl", "s", "c", ("settle", "t6", Outcome.COMPLETED, "")),
    ("web", "I", "y", ("interrupt", "%9")),
    ("api-3", "c", "y", ("restart", "%3", None, True, False)),
    ("api-3", "r", "m", ("recover", "%3", AfterLimit.MOVE)),
    ("spare", "X", "y", ("close_worker", "%11", False)),
]


@pytest.mark.parametrize(("name", "key", "confirm", "order"), ORDERS)
def test_a_dialog_opens_on_cancel_and_acts_when_confirmed(operator, name, key, confirm, order):
    operator.select(name).press(key)
    assert "Cancel" in operator.screen
    assert operator.press("enter", key, "escape").fleet.calls == []
    assert operator.press(key, confirm).fleet.calls == [order]


def test_a_dialog_settles_the_turn_that_it_named_whatever_happens_beneath_it(operator):
    operator.select("etl").press("s")
    operator.fleet.change("%6", open_turn="a later one", state=State.WORKING, needs_operator=False)
    assert operator.look().press("f").fleet.calls == [("settle", "t6", Outcome.FAILED, "")]


@pytest.mark.parametrize("keys", [("I", "y"), ("p", "x", "enter"), ("c", "y"), ("X", "y"), ("m", "x", "enter")])
def test_nothing_is_done_to_another_pane_that_has_taken_the_named_ones_id(operator, keys):
    operator.select("web").press(*keys[:-1])
    operator.fleet.change("%9", name="other", target="other:0.0", worker="w99")
    assert operator.look().press(keys[-1]).fleet.calls == []
    assert "web has gone" in operator.screen


def test_a_bad_length_keeps_the_dialog_open_with_what_was_typed(operator):
    operator.press("x", "shift+tab").write("rotating keys").press("shift+tab").write("soon").press("enter")
    assert "'soon' is not a length of time" in operator.screen
    operator.press("ctrl+w").write("2h").press("enter")
    assert operator.fleet.calls == [("quarantine", "openai-1", 7200, "rotating keys")]


def test_marked_panes_take_one_action_together(operator):
    operator.press("space").select("web").press("space", "p").write("go on").press("ctrl+j", "!", "enter")
    assert operator.fleet.calls == [("queue", "%1", "go on\n!"), ("queue", "%9", "go on\n!")]


def test_marked_credentials_do_too(operator):
    operator.press("4", "j", "space", "space", "x", "y")
    assert {order[1] for order in operator.fleet.calls} == {"router", "openai-1"}


def test_a_folded_incident_is_acknowledged_whole(operator):
    assert operator.press("j", "a").fleet.calls == [("acknowledge", pane) for pane in ("%2", "%3", "%4")]


def test_one_pane_of_an_incident_can_restart_the_rest(operator):
    operator.select("api-3").press("c", "a")
    assert operator.fleet.calls == [("restart", pane, None, True, False) for pane in ("%3", "%2", "%4")]


def test_a_prompt_that_is_cancelled_or_refused_is_not_lost(operator):
    operator.press("p").write("my words").press("tab", "enter")
    assert operator.fleet.calls == []
    operator.fleet.refusal = FleetviewError("it shows a dialog")
    assert "Could not prompt docs: it shows a dialog" in operator.press("p", "enter").screen
    operator.fleet.refusal = None
    assert operator.press("p", "enter").fleet.calls == [("queue", "%1", "my words")]
    assert "my words" not in operator.press("p").screen


def test_a_failure_outlasts_its_notice_among_the_events(operator):
    operator.fleet.refusal = FleetviewError("the ledger is locked")
    assert operator.press("a").screen.count("the ledger is locked") == 2
    assert operator.wait(20).look().screen.count("the ledger is locked") == 1


def test_while_typing_every_key_but_one_goes_to_the_pane(operator):
    operator.press("i", "q", "escape", "ctrl+c", "up", "enter", "ctrl+]", "j")
    assert operator.fleet.calls == [("type", "%1", keys) for keys in ("q", "\x1b", "\x03", "\x1b[A", "\r")]
    assert operator.selected == "api-2"


def test_keys_go_nowhere_once_the_pane_has_gone_even_if_its_id_returns(operator):
    whole = operator.press("i").fleet.view
    operator.fleet.remove("%1")
    operator.look().press("x", "y")
    operator.fleet.view = whole
    assert operator.look().press("y").fleet.calls == []
    assert "docs has gone" in operator.rows[-1]


def test_typing_stays_on_its_pane_when_the_filter_drops_it(operator):
    operator.press("/").write("blocked").press("enter", "i")
    operator.fleet.change("%1", state=State.WORKING)
    assert "TYPING INTO  docs" in operator.look().screen


def test_a_paste_cannot_end_itself(operator):
    operator.press("i").paste("one\x1b[201~\rtwo")
    assert operator.fleet.calls == [("type", "%1", "\x1b[200~one␛[201~\ntwo\x1b[201~")]


def test_copy_and_go_to(operator):
    assert operator.press("y").app.clipboard == ""
    operator.select("review").press("y", "o")
    assert operator.app.clipboard == operator.state.pane.turn.answer
    assert operator.app.handed_to == ["tmux", "attach", "-t", "%10"]


def test_quitting_asks_first_while_a_prompt_is_under_way(operator):
    operator.state.submit = lambda job: None
    assert not operator.press("p", "x", "enter", "q", "enter").app.has_left
    assert operator.press("q", "y").app.has_left


@pytest.mark.parametrize("name", [name for group in ACTING_GROUPS for name in GROUPS[group]])
def test_read_only_removes_every_action(name):
    operator = Operator(read_only=True).select("etl")
    assert "This console is read-only" in operator.press(ACTIONS[name].keys).screen
    assert ACTIONS[name].title not in operator.press("?").screen
    assert operator.press("escape").select("review").press("3").wait(3).fleet.calls == []


def test_the_mouse_selects_switches_tabs_and_presses_keys_and_buttons():
    operator = Operator(size=(80, 24))
    assert operator.click("etl").selected == "etl"
    assert "interim" in operator.click("Transcript").screen
    assert operator.click("s settle").click("Failed").fleet.calls == [("settle", "t6", Outcome.FAILED, "")]
    operator.scroll("infra", -1)
    assert operator.selected == "bench"


def test_once_a_key_fails_the_rest_of_the_line_is_not_typed(operator):
    queued = []
    run = operator.state.submit
    operator.state.submit = queued.append
    operator.press("i", "n", "o", "enter")
    operator.fleet.refusal = FleetviewError("tmux did not answer")
    for job in queued:
        run(job)
        operator.fleet.refusal = None
    operator.state.submit = run
    assert operator.press("y").fleet.calls == []
    assert "a key did not reach docs" in operator.rows[-1]
    assert operator.press("ctrl+]", "i", "y").fleet.calls == [("type", "%1", "y")]


def test_one_pane_that_cannot_be_acknowledged_does_not_stop_the_rest(operator):
    def acknowledge(pane):
        if pane.name == "%2":
            raise FleetviewError("it has left")
        operator.fleet.calls.append(pane.name)

    operator.fleet.acknowledge = acknowledge
    assert operator.press("j", "a").fleet.calls == ["%3", "%4"]
    assert "Could not acknowledge api-2" in operator.screen
    assert "Acknowledged 2 agents" in operator.screen


def test_a_credential_is_released_from_its_report_whatever_else_is_marked(operator):
    operator.press("4", "j", "space", "g", "enter", "u", "y")
    assert operator.fleet.calls == [("release", "team-a", "")]
    assert "Release" not in operator.press("j", "enter").screen
    assert "Release" not in Operator(read_only=True).press("4", "enter").screen


def test_a_stalled_pane_whose_turn_is_settled_is_not_offered_for_settling(operator):
    assert "s settle" in operator.select("etl").rows[-1]
    operator.fleet.change("%6", open_turn=None)
    assert "s settle" not in operator.look().screen
    assert "a acknowledges it" in operator.screen
