"""What is sent for a change, and what is made of it."""

import inspect
import os
import random

import msgspec
import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import Ref, SourceId
from fleetview.core.model.screen import CellStyle, Span, StyledScreen
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Conversation, Event, EventType, Message, MessageKind, Pane
from fleetview.core.qualifying import Qualifier
from fleetview.engine.fleet import Requests, SendRequest
from fleetview.engine.hosts import journal
from fleetview.engine.hosts.commands import serve_command, terminal_command
from fleetview.engine.hosts.wire.changes import BLANK, change_between, update_after
from fleetview.engine.hosts.wire.messages import Push, from_host, to_bytes
from fleetview.engine.hosts.wire.methods import METHODS
from fleetview.host import channel
from fleetview.public.serialize import export_pane
from fleetview.settings.schema import HostSettings, load_settings
from tests.ui import sample

WORDS = ("", "plain", "two\nlines", "中文 🙂", "lone \udc80", '"quoted" \\u001b \\')


def some_turn(dice):
    number = dice.randrange(3)
    answer = dice.choice((None, *WORDS))
    return Turn(f"t{number}", "%1", "api", "claude", 1.5, outcome=dice.choice(list(Outcome)), answer=answer)


def next_panes(dice, panes):
    kept = [pane for pane in panes if dice.random() < 0.9]
    unused = sorted({f"%{number}" for number in range(8)} - {pane.id for pane in kept})
    kept += [Pane(pane_id, "new", "a:0.0", "claude", State.IDLE) for pane_id in unused if dice.random() < 0.2]
    if dice.random() < 0.2:
        dice.shuffle(kept)
    changes = (
        {},
        {"state": dice.choice(list(State)), "reason": dice.choice(WORDS)},
        {"turn": dice.choice((None, some_turn(dice)))},
        {"queued": tuple(dice.sample(WORDS, 2)), "resumes_at": dice.choice((None, 2.5))},
    )
    return tuple(replace(pane, **dice.choice(changes)) for pane in kept)


def some_screen(dice):
    lines = [(), (Span("a", CellStyle(3)),), (Span("b", CellStyle("#00ff00", bold=True)), Span("中", CellStyle()))]
    return StyledScreen(80, tuple(dice.choices(lines, k=dice.randrange(5))), dice.choice((None, (1, 2))))


def next_update(dice, old, step):
    events = (*old.view.events, *[Event(step, 1.0, EventType.STATE)] * dice.randrange(2))
    view = replace(old.view, panes=next_panes(dice, old.view.panes), events=events, stale=dice.choice((None, "why")))
    if dice.random() < 0.3:
        return replace(old, view=view)
    messages = list(old.conversation.messages if old.conversation else ())
    place = dice.randint(0, len(messages))
    messages[place : place + dice.randrange(2)] = [Message(MessageKind.NOTE, dice.choice(WORDS))] * dice.randrange(3)
    return Update(
        view,
        Subscription(mirrors=("%1",) * dice.randrange(2)),
        {pane: some_screen(dice) for pane in ("%1", "%2") if dice.random() < 0.8},
        dice.choice((None, some_screen(dice))),
        Conversation(tuple(messages), dice.random() < 0.5) if dice.random() < 0.9 else None,
    )


def across(old, new):
    return from_host(to_bytes(Push(1, (change_between(None, old, new),)))).servers[0]


@pytest.mark.parametrize("seed", range(25))
def test_the_client_has_what_the_host_has_however_many_states_are_skipped(seed):
    dice = random.Random(seed)
    latest = sent = received = BLANK
    for step in range(60):
        latest = next_update(dice, latest, step)
        if dice.random() < 0.7:
            received = update_after(received, across(sent, latest))
            sent = latest
            assert received == latest


def test_a_pass_that_finds_nothing_sends_nothing_and_one_change_sends_only_that():
    first = Update(replace(sample.VIEW, sources=()))
    received = update_after(BLANK, across(BLANK, first))
    assert received.view == replace(first.view, at=0.0)
    assert across(first, Update(replace(first.view, at=first.view.at + 1))).is_empty

    changed, *others = first.view.panes
    second = Update(replace(first.view, panes=(replace(changed, reason="new"), *others)))
    change = across(first, second)
    assert change.panes.patches == {changed.id: {"reason": "new"}}
    assert update_after(received, change).view.panes[1] is received.view.panes[1]


def test_every_call_of_a_fleet_can_cross_but_those_whose_answer_is_run_here():
    declared = {name for name, _ in inspect.getmembers(Requests, inspect.isfunction) if not name.startswith("_")}
    assert declared - METHODS.keys() == {"plan_launch", "go_to"}


def test_an_option_that_a_release_lacks_is_refused_only_where_it_is_used():
    packed = msgspec.to_builtins(METHODS["send"].pack([SendRequest("go", steer=True)], {}))
    assert packed == {"request": {"text": "go", "steer": True}}
    assert METHODS["close_worker"].pack([Ref("api")], {"force": False}).keys() == {"worker"}
    for unknown in ({"request": {"text": "go", "whisper": True}}, {**packed, "whisper": True}):
        with pytest.raises(FleetviewError, match="upgrade it"):
            METHODS["send"].unpack(unknown)


@pytest.mark.parametrize("source", [SourceId("build"), SourceId("local", "work"), SourceId("b", "/tmp/a@b/sock")])
def test_json_has_the_ids_that_the_source_has_and_a_ref_that_names_it(source):
    for pane in sample.VIEW.panes:
        expected = export_pane(pane) | {"host": source.host, "ref": source.qualified(pane.id)}
        if pane.turn:
            expected["turn"] |= {"host": source.host, "ref": source.qualified(pane.turn.id)}
        qualified = Qualifier(source).pane(pane)
        assert export_pane(qualified) == expected
        assert qualified.ref == Ref(pane.id, source.host, source.server)


def test_an_action_with_one_key_is_carried_out_once():
    done = []
    for _ in range(2):
        assert journal.once("first", lambda: done.append(1) or "result") == "result"
    assert (journal.outcome("first"), done) == ("result", [1])

    for ask in (lambda: journal.outcome("late"), lambda: journal.once("late", lambda: done.append(2))):
        with pytest.raises(FleetviewError, match="nothing was done"):
            ask()
    with pytest.raises(ZeroDivisionError):
        journal.once("crashes", lambda: 1 / 0)
    with pytest.raises(FleetviewError, match="in the middle"):
        journal.once("crashes", lambda: done.append(3))
    assert done == [1]


def test_bytes_that_arrive_after_the_machine_has_slept_are_refused(monkeypatch):
    reading, writing = os.pipe()
    unused = os.pipe()
    sender, receiver = channel.Channel(unused[0], writing), channel.Channel(reading, unused[1])
    sender.start_sending()
    sender.send(b"in time")
    assert receiver.receive() == b"in time"
    monotonic, wall = channel._clocks()
    monkeypatch.setattr(channel, "_clocks", lambda: (monotonic, wall + 3600))
    sender.send(b"stale")
    with pytest.raises(channel.ChannelError, match="not answered"):
        receiver.receive()
    sender.release()
    receiver.release()


@pytest.mark.parametrize(
    ("words", "with_terminal"),
    [
        ("docker exec -i box fleetview", "docker exec -i -t box fleetview"),
        (
            "sudo /usr/bin/kubectl exec --stdin pod -- fleetview",
            "sudo /usr/bin/kubectl exec --stdin -t pod -- fleetview",
        ),
        ("ssh -T -p 22 far fleetview", "ssh -t -p 22 far fleetview"),
        ("sudo -i -u agents fleetview", "sudo -i -u agents fleetview"),
    ],
)
def test_going_to_a_pane_asks_the_hosts_command_for_a_terminal(words, with_terminal):
    host = HostSettings("box", command=tuple(words.split()))
    assert serve_command(host) == [*words.split(), "serve", "--stdio"]
    assert terminal_command(host, ["attach"]) == [*with_terminal.split(), "attach"]


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("name = 'a'", "either `ssh` or `command`"),
        ("name = 'a'\nssh = 'a'\ncommand = ['b']", "either `ssh` or `command`"),
        ("name = 'Local'\nssh = 'a'", "this machine is called"),
        ("name = 'a/b'\nssh = 'a'", "letters, digits"),
        ("name = 'a'\nssh = '-oProxyCommand=x'", "one destination"),
        ("name = 'a'\nssh = 'a -p 22'", "one destination"),
        ("name = 'a'\ncommand = 'docker exec'", "write a list"),
        ("name = 'a'\ncommand = ['fleetview', 'serve', '--stdio']", "which fleetview adds"),
        ("name = 'a'\nssh = 'a'\n[[hosts]]\nname = 'A'\nssh = 'b'", "is repeated"),
    ],
)
def test_a_wrong_host_in_the_settings_is_refused_with_its_cause(tmp_path, entry, complaint):
    (tmp_path / "config.toml").write_text(f"[[hosts]]\n{entry}")
    with pytest.raises(FleetviewError, match=complaint):
        load_settings(tmp_path / "config.toml")


@pytest.mark.parametrize("text", ["[hosts]\nname = 'a'", "[hosts.a]\nssh = 'a'", "hosts = ['a']"])
def test_hosts_in_another_form_are_refused_with_the_right_one(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(FleetviewError, match=r"under a line `\[\[hosts\]\]`"):
        load_settings(tmp_path / "config.toml")
