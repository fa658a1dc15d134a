import re
from pathlib import Path

import pytest

from fleetview.core.model.errors import UsageError
from fleetview.ui.actions.table import ACTIONS, load_keymap
from fleetview.ui.keys import Key
from tests.ui.driving import Operator


def test_a_rebound_key_acts_and_shows_in_the_footer_and_the_help():
    operator = Operator(keys={"explain": "F2, Shift+E", "wall": ""})
    assert "f2 why" in operator.rows[-1]
    assert "wall" not in operator.rows[-1]
    assert "WITNESSES" not in operator.press("e").screen
    assert "WITNESSES" in operator.press("E").screen
    assert re.search(r"f2 E +explain the verdict", operator.press("escape", "?").screen)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"explian": "e"}, "`keys.explian`: no such action"),
        ({"explain": "hyper+e"}, '`keys.explain`: "hyper\\+e" is no key'),
        ({"explain": "x"}, '`keys.explain`: "x" is the key of `quarantine`'),
        ({"carry_over": "x"}, '`keys.carry_over`: "x" is the key of `quarantine`'),
        ({"carry_over": "C", "restart": "c"}, "another name for `restart`"),
        ({"stop_typing": "Z"}, "a key that types nothing"),
        ({"stop_typing": ""}, "a key that types nothing"),
    ],
)
def test_a_bad_binding_is_named(keys, message):
    with pytest.raises(UsageError, match=message):
        load_keymap(keys)


@pytest.mark.parametrize(
    ("name", "character", "sequence"),
    [
        ("plus", "+", "+"),
        ("é", "é", "é"),
        ("space", " ", " "),
        ("backspace", "\x08", "\x7f"),
        ("shift+tab", None, "\x1b[Z"),
        ("ctrl+left", None, "\x1b[1;5D"),
        ("pagedown", None, "\x1b[6~"),
        ("f1", None, "\x1bOP"),
        ("alt+b", "b", "\x1bb"),
        ("ctrl+underscore", "\x1f", "\x1f"),
        ("left_shift", None, ""),
        ("super+c", None, ""),
    ],
)
def test_what_a_key_sends(name, character, sequence):
    assert Key.from_textual(name, character).sequence == sequence


def test_carry_over_names_the_restart():
    operator = Operator(keys={"carry_over": "C"}).select("spare")
    assert operator.press("c", "C", "y").fleet.calls == [("restart", "%11", None, True, False)]


@pytest.mark.parametrize("key", "YD#OSrRmXW")
def test_settings_that_gave_a_then_free_key_to_an_action_keep_working(key):
    assert load_keymap({"explain": key}).actions[key] == "explain"


def test_the_manual_lists_every_action_with_its_keys():
    manual = (Path(__file__).parents[2] / "docs/console.md").read_text().replace("\\|", "|")
    for name, action in ACTIONS.items():
        keys = " ".join(f"`{key}`" for key in action.keys.split())
        assert f"| {keys} | `{name}` |" in manual
