"""What the console counts on the real engine for, when it asks for screens and conversations."""

import json
import time
from contextlib import closing

import pytest

from fleetview.core.model.ids import Ref
from fleetview.core.model.view import MessageKind
from tests.support.waiting import wait_for
from tests.ui.real_fleet import forget_pane, open_one_server, set_mirror_clock, start_agent


@pytest.mark.parametrize("polled", ["", "1"])
def test_a_mirror_keeps_to_the_rate_that_is_asked_for(tmux, monkeypatch, polled):
    monkeypatch.setenv("FLEETVIEW_POLL", polled)
    pane = tmux.spawn("cat")
    tmux("set", "-p", "-t", pane, "@fleetview-agent", "generic")
    with closing(open_one_server(tmux.socket)) as fleet:
        wait_for(lambda: fleet.poll().panes)
        now = time.monotonic()
        set_mirror_clock(monkeypatch, lambda: now)
        before = fleet.pictures([Ref(pane)])[Ref(pane)]
        tmux("send-keys", "-t", pane, "echoed", "Enter")
        wait_for(lambda: tmux.show(pane).count("echoed") == 2)
        now += 0.06
        assert fleet.pictures([Ref(pane)])[Ref(pane)] is before
        assert "echoed" in str(fleet.pictures([Ref(pane)], frame=0.02)[Ref(pane)])


def test_a_pane_that_has_just_left_does_not_blank_the_other_mirrors(tmux, home):
    leaving, staying = (start_agent(tmux, home, name) for name in ("leaving", "staying"))
    with closing(open_one_server(tmux.socket)) as fleet:
        wait_for(lambda: len(fleet.poll().panes) == 2)
        forget_pane(fleet, leaving)
        assert list(fleet.pictures([Ref(leaving), Ref(staying)])) == [Ref(staying)]


def test_a_long_conversation_loads_whole_in_few_ever_larger_steps(tmux, home):
    pane = start_agent(tmux, home, "long")
    prompts = [f"question {number} {'.' * 2000}" for number in range(1500)]
    with (home / "team-a/projects/work/long.jsonl").open("a") as transcript:
        for number, prompt in enumerate(prompts):
            record = {"type": "user", "uuid": str(number), "message": {"role": "user", "content": prompt}}
            print(json.dumps(record | {"timestamp": "2026-01-01T00:00:00Z"}), file=transcript)
    with closing(open_one_server(tmux.socket)) as fleet:
        wait_for(lambda: any(each.transcript for each in fleet.poll().panes))
        steps = [fleet.conversation(Ref(pane))]
        while steps[-1].has_earlier:
            steps.append(fleet.conversation(Ref(pane), earlier=True))
    assert [message.text for message in steps[-1].messages if message.kind is MessageKind.PROMPT] == prompts
    assert 2 < len(steps) < 15  # a page at a time takes 300
