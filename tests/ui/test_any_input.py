"""Whatever agents print and whatever is pressed, at any size, the frame is whole and holds only text."""

import os
import random
import unicodedata
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from textual import events

from fleetview.core.model.enums import Outcome, State, Witness
from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.turn import ForcedBy
from fleetview.core.model.values import Meter, Subagent
from fleetview.core.model.view import (
    Alert,
    Credential,
    Dialog,
    Event,
    EventType,
    Evidence,
    FleetView,
    Message,
    MessageKind,
    Quarantine,
)
from fleetview.settings.schema import Settings
from fleetview.ui.actions.table import ACTIONS
from fleetview.ui.lines.text import text_of, width_of
from fleetview.ui.snapshot import draw_snapshot
from fleetview.ui.snapshot.views import VIEWS
from fleetview.ui.terminal import notification
from tests.ui import sample
from tests.ui.driving import Operator, click_events, key_event, wheel_event
from tests.ui.fake_fleet import FakeFleet

HOSTILE = "[b]x[/] </svg> \x1b]0;t\x07\x1b[2J\x9b\u202e\u2066\ud800\uffff\x00\r\n\t世界 ⚠️ e\u0301 &#27; "
EDITING_KEYS = ["backspace", "delete", "ctrl+w", "ctrl+j", "ctrl+v", "ctrl+x", "ctrl+z", "shift+left", "世"]
KEYS = [*(key for action in ACTIONS.values() for key in action.keys.split()), *EDITING_KEYS]


def hostile_fleet(text):
    child = Subagent(text, text, text, Outcome.BACKEND_ERROR, error=text)
    turn = {**dict.fromkeys(["prompt", "answer", "error", "partial"], text), "subagents": (child,)}
    turn |= {"forced_by": ForcedBy(text, text), "diagnostics": (text,)}
    fields = dict.fromkeys(["reason", "credential", "model", "cwd", "branch", "tmux_session", "incident"], text)
    fields |= {"diagnostics": (text,), "evidence": (Evidence(Witness.SCREEN, text, False, False, text, 99),)}
    words = dict.fromkeys(["name", "reason", "text", "error", "credential", "waits_for"], text)
    plan = Order(OrderKind.RESTART, "w1", text, 1e18, "o1", notes=(text,), moved_from="other", **words)
    orders = (plan, replace(plan, id="o2", kind=OrderKind.PROMPT, is_held=True))
    fields |= {"dialog": Dialog(text, text, (text, text)), "planned": plan, "is_queue_held": True}
    turn |= {"continues": text}
    panes = tuple(sample.pane(n, text, State.EXHAUSTED, Outcome.OPEN, turn=turn, **fields) for n in (1, 2))
    lost = sample.lost(3, text, went_with_server=True, **dict.fromkeys(["cwd", "credential", "exit_status"], text))
    quarantine = (Quarantine(text, text, -1e18, 1e18, True, text),)
    credential = Credential(text, "claude", quarantine, text, ("%1",), 10**15, (Meter(text, 900, 1e18),))
    history = (
        Event(1, 0, EventType.STATE, pane=panes[0]),
        Event(2, 0, EventType.TURN_SETTLED, turn=panes[0].turn),
        Event(3, 0, EventType.QUARANTINED, credential=credential, by=text, reason=text),
        Event(4, 0, EventType.WORKER, worker=lost),
        *(Event(5, 0, EventType.ORDER, order=replace(order, state=state)) for order in orders for state in OrderState),
    )
    fleet = FakeFleet(FleetView(sample.NOW, text, panes, (credential,), history, orders, (lost,), stale=text))
    fleet.doubts = {("%1", text): {"obstacle": text}}
    fleet.why_no_move = text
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


@pytest.mark.parametrize("keys", [("p",), ("/",), (":",), ("x", "shift+tab"), ("m",), ("S", "tab")])
def test_hostile_text_stays_text_in_every_field(operator, keys):
    lines = operator.press(*keys).paste(HOSTILE).painted
    assert "[b]x[/] </svg>" in "".join(map(text_of, lines))
    assert_only_text("".join(map(text_of, lines)))
    assert set(map(width_of, lines)) == {200}


@pytest.mark.parametrize("key", ["/", ":"])
def test_a_copied_answer_stays_on_one_line_in_a_field(operator, key):
    rows = operator.select("review").press("y", key, "ctrl+v").rows
    assert_only_text("".join(rows))
    assert any('return "done"' in row for row in rows)


def test_a_hostile_name_stays_text_in_a_title_and_in_the_palette():
    operator = Operator(hostile_fleet("[b]x[/] [@click=app.quit]y"))
    assert "Turns of [b]x[/] [@click=app.quit]y" in operator.press("t").screen
    assert "┃ [b]x[/] [@click=" in operator.press("escape", ":").write("show this agent").screen


def silent_fleet():
    """Agents that have said nothing, and have no credential and no event."""
    return FakeFleet(FleetView(sample.NOW, "default", tuple(sample.pane(n, f"new-{n}") for n in (1, 2, 3))))


def talkative_fleet():
    fleet = FakeFleet()
    for pane in fleet.view.panes:
        fleet.talk[pane.id] = [Message(MessageKind.PROMPT, f"x {number}\njk") for number in range(120)]
    return fleet


FLEETS = {
    "empty": lambda: FakeFleet(FleetView(sample.NOW, "default")),
    "silent": silent_fleet,
    "talkative": talkative_fleet,
    "hostile": lambda: hostile_fleet(HOSTILE * 3),
    "sample": FakeFleet,
    "recovering": lambda: FakeFleet(sample.RECOVERING),
}
# Runs of keys that single random keys would seldom make.
PHRASES = [
    "3 / x enter",
    "3 / x enter N",
    "3 / x enter n",
    "3 g",
    "4 enter",
    "5 k enter",
    "2 g",
    "p x enter",
    ": enter",
    "O j e x enter",
    "O j J",
    "c j y",
    "W j c",
    "S right tab x enter",
]
WAYS_OUT = ["escape", "ctrl+]"]


@pytest.mark.parametrize("fleet", ["empty", "silent"])
@pytest.mark.parametrize("key", ["n", "N"])
def test_a_search_among_no_messages_finds_nothing(fleet, key):
    assert "No match for “x”" in Operator(FLEETS[fleet]()).press("3", "/", "x", "enter", key).screen


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", "2"))))
@pytest.mark.parametrize("fleet", FLEETS)
def test_any_keys_clicks_and_sizes_leave_a_whole_frame(fleet, seed):
    chance = random.Random(f"{fleet} {seed}")
    operator = Operator(FLEETS[fleet](), size=(80, 24))
    whole = operator.fleet.view
    dialogs = set()
    for step in range(100):
        change_the_world(operator, chance, whole)
        operator.send(*random_input(chance, operator.app.size))
        dialogs.add(type(operator.app.screen))
        assert_frame_is_whole(operator)
        if step % 5 == 0:
            lines = operator.painted
            assert len(lines) == operator.app.size.height
            assert [line for line in lines if width_of(line) != operator.app.size.width] == []
            assert_only_text("".join(map(text_of, lines)))
    assert len(dialogs) > 1


def assert_frame_is_whole(operator):
    tiles = operator.controller.tiles
    assert sum(tile.region.area for tile in tiles) == operator.app.size.area
    for tile in tiles:
        assert operator.app.size.region.contains_region(tile.region)
        assert list(map(width_of, tile.lines)) == [tile.region.width] * tile.region.height
        assert_only_text("".join(map(text_of, tile.lines)))


def change_the_world(operator, chance, whole):
    fleet = operator.fleet
    match chance.randrange(16):
        case 0:
            operator.resize(chance.choice([2, 9, 40, 41, 80, 139, 140, 201]), chance.choice([1, 3, 12, 24, 30, 57]))
        case 1 | 2:
            share = chance.choice([0, 0.7, 1])
            panes = tuple(pane for pane in whole.panes if chance.random() < share)
            credentials = tuple(credential for credential in whole.credentials if chance.random() < share)
            fleet.view = replace(whole, panes=panes, credentials=credentials)
        case 3 if operator.state.selected in fleet.talk:
            del fleet.talk[operator.state.selected][chance.choice([0, 1, 60]) :]
            fleet.loaded.clear()
        case 4:
            operator.wait(2)


def random_input(chance, size):
    burst = [key_event(key) for key in WAYS_OUT if chance.random() < 0.3]
    for _ in range(chance.randint(1, 3)):
        x = chance.randrange(size.width)
        y = chance.randrange(size.height)
        match chance.randrange(12):
            case 0 | 1:
                burst += click_events(x, y)
            case 2:
                burst.append(wheel_event(x, y, chance.choice([-1, 1])))
            case 3:
                burst.append(events.Paste(chance.choice([HOSTILE, "", "\n"])))
            case 4:
                burst += map(key_event, chance.choice(PHRASES).split())
            case _:
                burst.append(key_event(chance.choice(KEYS)))
    return burst
