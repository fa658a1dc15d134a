"""The thread that reads the fleet: how soon it looks, what it passes on, and what it survives."""

import json
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from fleetview.core.model.view import MessageKind
from fleetview.engine.local import LocalFleet
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings
from fleetview.ui.feed import Feed, Wish
from tests.support.waiting import wait_for
from tests.ui.fake_fleet import FakeFleet
from tests.ui.piloting import piloted, running
from tests.ui.stage import start_agent

NEVER = 3600


@contextmanager
def feeding(fleet, wish):
    told = []
    feed = Feed(fleet.open, lambda: told.append(feed.take()))
    feed.want(wish)
    feed.start()
    try:
        wait_for(lambda: told)
        yield feed, told
    finally:
        feed.stop()
        feed.join()


def look_again(fleet):
    looks = []
    fleet.look = lambda: looks.append(1) or fleet.view
    wait_for(lambda: fleet.wake() or len(looks) > 2)


def test_the_engine_is_not_held_to_the_pace_of_drawing():
    fleet = FakeFleet()
    with feeding(fleet, Wish(pace=NEVER, patience=NEVER)) as (feed, told):
        fleet.view = replace(fleet.view, panes=())
        look_again(fleet)
        assert len(told) == 1
        feed.stir()
        wait_for(lambda: told[-1].view.panes == ())


def test_a_look_that_finds_nothing_new_draws_nothing():
    fleet = FakeFleet()
    with feeding(fleet, Wish(pace=0, patience=NEVER)) as (_, told):
        look_again(fleet)
        assert len(told) == 1


@pytest.mark.parametrize("call", ["look", "rest", "pictures", "conversation"])
@piloted
async def test_a_call_that_raises_is_shown_and_the_console_recovers(call):
    def fail(*_, **__):
        raise KeyError("surprise")

    fleet = FakeFleet()
    async with running(fleet.open) as ui:
        await ui.see("● live")
        setattr(fleet, call, fail)
        await ui.see("KeyError", "surprise")
        await ui.see("docs", "BLOCKED")
        delattr(fleet, call)
        await ui.until(lambda: "surprise" not in "".join(ui.rows))


def test_a_pane_that_is_typed_into_is_mirrored_at_a_quicker_rate(operator):
    assert operator.console.wish.frame > 5 * operator.press("i").console.wish.frame


@pytest.mark.parametrize("polled", ["", "1"])
def test_a_mirror_keeps_to_the_rate_that_is_asked_for(tmux, monkeypatch, polled):
    monkeypatch.setenv("FLEETVIEW_POLL", polled)
    pane = tmux.spawn("cat")
    tmux("set", "-p", "-t", pane, "@fleetview-agent", "generic")
    with closing(LocalFleet(Server(tmux.socket), Settings())) as fleet:
        wait_for(lambda: fleet.look().panes)
        now = time.monotonic()
        monkeypatch.setattr("fleetview.engine.mirrors.monotonic", lambda: now)
        before = fleet.pictures([pane])[pane]
        tmux("send-keys", "-t", pane, "echoed", "Enter")
        wait_for(lambda: tmux.show(pane).count("echoed") == 2)
        now += 0.06
        assert fleet.pictures([pane])[pane] is before
        assert "echoed" in str(fleet.pictures([pane], frame=0.02)[pane])


def test_a_pane_that_has_just_left_does_not_blank_the_other_mirrors(tmux, home):
    leaving, staying = (start_agent(tmux, home, name) for name in ("leaving", "staying"))
    with closing(LocalFleet(Server(tmux.socket), Settings())) as fleet:
        wait_for(lambda: len(fleet.look().panes) == 2)
        desk = fleet._desk
        with desk.pen().transaction():
            desk.pen().seats.remove(desk.viewer.seats[leaving])
        assert list(fleet.pictures([leaving, staying])) == [staying]


def test_a_long_conversation_loads_whole_in_few_ever_larger_steps(tmux, home):
    pane = start_agent(tmux, home, "long")
    prompts = [f"question {number} {'.' * 2000}" for number in range(1500)]
    with (home / "team-a/projects/work/long.jsonl").open("a") as transcript:
        for number, prompt in enumerate(prompts):
            record = {"type": "user", "uuid": str(number), "message": {"role": "user", "content": prompt}}
            print(json.dumps(record | {"timestamp": "2026-01-01T00:00:00Z"}), file=transcript)
    with closing(LocalFleet(Server(tmux.socket), Settings())) as fleet:
        wait_for(lambda: any(each.transcript for each in fleet.look().panes))
        steps = [fleet.conversation(pane)]
        while steps[-1].has_earlier:
            steps.append(fleet.conversation(pane, earlier=True))
    assert [message.text for message in steps[-1].messages if message.kind is MessageKind.PROMPT] == prompts
    assert 2 < len(steps) < 15  # a page at a time takes 300
