"""Whatever agents print and whatever is pressed, at any size, the frame is whole and holds only text."""

import random
import unicodedata
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from textual.geometry import Size

from fleetview.core.model.enums import Outcome, State, Witness
from fleetview.core.model.turn import ForcedBy
from fleetview.core.model.values import Meter, Subagent
from fleetview.core.model.view import (
    Alert,
    Credential,
    Event,
    EventType,
    Evidence,
    FleetView,
    Message,
    MessageKind,
    Quarantine,
)
from fleetview.settings.schema import Settings
from fleetview.ui.actions import ACTIONS
from fleetview.ui.draw.lines import width_of
from fleetview.ui.snapshot import VIEWS, draw_snapshot
from fleetview.ui.terminal import notification
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet

HOSTILE = "[b]x[/] </svg> \x1b]0;t\x07\x1b[2J\x9b\u202e\u2066\ud800\uffff\x00\r\n\t世界 ⚠️ e\u0301 &#27; "
KEYS = [*(key for action in ACTIONS.values() for key in action.keys.split()), "backspace", "ctrl+w", "世"]


def hostile_fleet(text):
    child = Subagent(text, text, text, Outcome.BACKEND_ERROR, error=text)
    turn = {**dict.fromkeys(["prompt", "answer", "error", "partial"], text), "subagents": (child,)}
    turn |= {"order": ForcedBy(text, text), "diagnostics": (text,)}
    fields = dict.fromkeys(["reason", "credential", "model", "cwd", "branch", "tmux_session", "incident"], text)
    fields |= {"diagnostics": (text,), "evidence": (Evidence(Witness.SCREEN, text, False, False, text, 99),)}
    panes = tuple(sample.pane(n, text, State.EXHAUSTED, Outcome.OPEN, turn=turn, **fields) for n in (1, 2))
    benched = (Quarantine(text, text, -1e18, 1e18, True, text),)
    credential = Credential(text, text, benched, text, ("%1",), 10**15, (Meter(text, 900, 1e18),))
    events = (
        Event(1, 0, EventType.STATE, pane=panes[0]),
        Event(2, 0, EventType.TURN_SETTLED, turn=panes[0].turn),
        Event(3, 0, EventType.QUARANTINED, credential=credential, by=text, reason=text),
    )
    fleet = FakeFleet(FleetView(sample.NOW, text, panes, (credential,), events, stale=text))
    for pane in panes:
        fleet.screens[pane.id] = sample.picture(["[b]x[/] </svg> 世界" * 6])
        fleet.talk[pane.id] = [Message(voice, text, 1e18, text, text) for voice in MessageKind]
    return fleet


def assert_only_text(text):
    assert [char for char in text if unicodedata.category(char) in ("Cc", "Cs") or char in "\u202e\u2066"] == []


@pytest.mark.parametrize("view", VIEWS)
def test_hostile_text_stays_text_in_every_view(view, tmp_path):
    draw_snapshot(hostile_fleet(HOSTILE).open, Settings(), tmp_path / "a.svg", view=view, size=(140, 40))
    rows = [element.text for element in ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text")]
    assert len(rows) == 40
    assert "[b]x[/] </svg>" in "".join(rows) or view == "help"
    draw_snapshot(hostile_fleet(HOSTILE).open, Settings(), tmp_path / "a.txt", view=view)
    assert_only_text((tmp_path / "a.txt").read_bytes().decode().replace("\n", ""))


def test_a_megabyte_line_is_cut_and_says_so():
    operator = Operator(hostile_fleet("x" * 1_000_000)).press("3", "z")
    assert "and 980,000 more characters" in operator.screen


def test_a_notification_cannot_end_its_own_sequence():
    assert_only_text(notification(Alert("failure", HOSTILE, HOSTILE))[1:-1])


@pytest.mark.parametrize("seed", range(6))
def test_any_keys_clicks_and_sizes_leave_a_whole_frame(seed):
    chance = random.Random(seed)
    operator = Operator(hostile_fleet(HOSTILE * 3) if seed % 2 else FakeFleet())
    whole = operator.fleet.view
    for _ in range(250):
        disturb(operator, chance, whole)
        operator.press(chance.choice([*KEYS, "escape", "escape", "ctrl+]", "ctrl+]"]))
        for layer in operator.console.layers:
            assert operator.size.region.contains_region(layer.region)
            assert list(map(width_of, layer.lines)) == [layer.region.width] * layer.region.height
        assert_only_text("".join(operator.rows))


def disturb(operator, chance, whole):
    x, y = chance.randrange(operator.size.width), chance.randrange(operator.size.height)
    match chance.randrange(16):
        case 0:
            operator.size = Size(chance.choice([9, 40, 41, 80, 139, 140, 201]), chance.choice([3, 12, 24, 30, 57]))
        case 1:
            operator.fleet.view = replace(whole, panes=tuple(pane for pane in whole.panes if chance.random() < 0.7))
        case 2 | 3:
            operator.console.click(x, y)
        case 4:
            operator.console.scroll(x, y, chance.choice([-1, 1]))
        case 5:
            operator.console.paste(HOSTILE)
    operator.look()
