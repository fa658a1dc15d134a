"""What Textual's widgets must do here: keep typed-ahead keys in order, edit text, and follow the theme."""

import re

import pytest
from textual import events

from fleetview.core.model.enums import Outcome
from fleetview.ui.lines.colours import Depth
from fleetview.ui.lines.text import text_of, width_of
from fleetview.ui.themes import load_theme, theme_names
from tests.ui.driving import Operator, key_event

EVERY_DIALOG = [
    "?",
    "e",
    "t",
    "p",
    "s",
    "x",
    "I",
    ":",
    "/",
    "4 enter",
    "j u",
    "j c",
    "j r",
    "#",
    "O",
    "S",
    "R",
    "W",
    "m",
    "X",
]


def burst(operator, keys):
    return operator.send(*map(key_event, keys.split()))


@pytest.mark.parametrize(
    ("keys", "orders"),
    [
        ("p q i x enter", [("queue", "%1", "qix")]),
        ("p a b left backspace c end d enter", [("queue", "%1", "cbd")]),
        ("s f", [("settle", "t1", Outcome.FAILED, "")]),
        ("s shift+tab f c tab c", [("settle", "t1", Outcome.COMPLETED, "fc")]),
        ("j u y", [("release", "team-a", "")]),
        ("4 enter u y", [("release", "team-a", "")]),
        ("x escape i y", [("type", "%1", "y")]),
        ("p a enter i b", [("queue", "%1", "a"), ("type", "%1", "b")]),
        ("I y y y", [("interrupt", "%1")]),
        (": w e b enter : i n t e r r enter y", [("interrupt", "%9")]),
        (": pageup pagedown down down down down enter y", [("interrupt", "%1")]),
        ("/ w e b enter I y", [("interrupt", "%9")]),
    ],
)
def test_keys_typed_ahead_reach_the_dialog_they_open_and_then_the_console(operator, keys, orders):
    assert burst(operator, keys).fleet.calls == orders
    assert operator.app.overlay is None


def test_a_dialog_keeps_its_field_when_the_terminal_loses_the_focus(operator):
    operator.send(events.AppBlur())
    assert burst(operator, "p h i enter").fleet.calls == [("queue", "%1", "hi")]


def test_a_paste_keeps_its_lines_in_a_prompt_and_joins_them_in_a_field(operator):
    operator.press("p").paste("one\r\n\ttwo\rthree").press("enter")
    operator.press("s", "shift+tab").paste("one\ntwo").press("tab", "f")
    assert operator.fleet.calls == [("queue", "%1", "one\n\ttwo\nthree"), ("settle", "t1", Outcome.FAILED, "one two")]


def test_a_draft_is_continued_at_its_end_and_can_be_thrown_away(operator):
    operator.press("p", "a", "escape", "p", "b", "enter")
    assert operator.fleet.calls == [("queue", "%1", "ab")]
    assert "The prompt is empty" in operator.press("p", "c", "escape", "p", "ctrl+u", "escape", "p", "enter").screen


def test_a_report_scrolls_by_the_operators_own_keys_and_by_the_wheel():
    operator = Operator(size=(80, 24), keys={"bottom": "f9"}).press("?")
    below = int(re.search(r"↓ (\d+) more ━", operator.screen)[1])
    assert f"↓ {below - 2} more" in operator.press("j").scroll("explain the verdict", 1).screen
    assert "witnesses disagree" in operator.press("f9").screen
    assert "TRIAGE" in operator.resize(200, 50).screen
    assert "TRIAGE" not in operator.press("q").screen
    assert not operator.app.has_left


def test_the_panels_stay_live_behind_a_dialog(operator):
    operator.press("x").fleet.change("%1", reason="approve: something else")
    assert "approve: something else" in operator.look().screen


def test_the_filter_bar_lets_arrows_and_the_mouse_through(operator):
    assert operator.press("/", "a", "p", "i", "down").selected == "api-3"
    assert operator.click("api-10").selected == "api-10"
    assert (operator.app.overlay, operator.state.filter) == (None, "api")
    assert len(operator.press("/", "escape").listed) == 12


def test_the_palette_is_steered_by_keys_and_by_the_mouse(operator):
    assert operator.press(":").write("api-").press("tab", "down", "shift+tab", "enter").selected == "api-3"
    assert "Why: docs" in operator.press("g", ":").click("explain the verdict").screen
    operator.press("escape", ":").write("zzzz").press("enter")
    assert operator.app.overlay is not None
    assert operator.press("ctrl+c").app.overlay is None


def test_every_button_shows_on_the_smallest_terminal():
    screen = Operator(size=(40, 12)).press("s").screen
    assert [label for label in ("Cancel (esc)", "Completed (c)", "Failed (f)") if label not in screen] == []


@pytest.mark.parametrize(("size", "rows"), [((40, 12), 3), ((50, 15), 2), ((80, 24), 1)])
def test_buttons_share_rows_so_that_a_small_terminal_has_room_for_the_body(size, rows):
    operator = Operator(size=size).press("U")
    labels = ("Close (esc)", "Group (b)", "Period (p)", "Bars (t)", "Unfold (f)")
    assert [label for label in labels if label not in operator.screen] == []
    assert sum(any(label in row for label in labels) for row in operator.rows) == rows


def each_dialog(operator):
    for keys in EVERY_DIALOG:
        assert burst(operator, keys).app.overlay is not None
        yield operator.painted
        operator.press("escape", "1", "g")


def colours_of(lines):
    return {colour for line in lines for span in line for colour in span.ink[:2]}


@pytest.mark.parametrize("name", theme_names())
def test_dialogs_use_the_themes_colours_and_no_others(name):
    theme = load_theme(name).colours
    operator = Operator(size=(80, 24), theme=name)
    in_panels = colours_of(operator.painted)
    for lines in each_dialog(operator):
        assert theme["accent"] in colours_of(lines)
        assert colours_of(lines) <= {*theme.values(), *in_panels}


def test_dialogs_in_ascii_and_without_colour_still_show_the_focus():
    for lines in each_dialog(Operator(size=(80, 24), depth=Depth.NONE, ascii=True)):
        assert colours_of(lines) == {None}
        assert "".join(map(text_of, lines)).isascii()
        assert set(map(width_of, lines)) == {80}
        assert any(span.ink.reverse for line in lines[1:] for span in line)
