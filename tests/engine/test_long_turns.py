"""A turn that is very long, in the engine."""

from collections import Counter

import pytest

from fleetview.agents.toolkit.jsonl_reader import JsonlReader
from fleetview.engine import intake
from fleetview.engine.read import conversations
from tests.support.engine import monitor_of
from tests.support.long_turns import Shape, write_long_turn
from tests.support.scripted import Scripted, at_work, prompt, tool_step


def test_a_conversation_is_loaded_afresh_for_what_it_has_gained_and_not_for_its_length(tmux, monkeypatch):
    monkeypatch.setattr(conversations, "_LONGEST_FOLLOWED", 5)
    api = Scripted(tmux, "api", at_work("❯ go"))
    api.write(prompt("go"), *(tool_step(f"Step {number}.") for number in range(10)))
    pages = []
    page = JsonlReader.page
    monkeypatch.setattr(JsonlReader, "page", lambda *arguments: pages.append(1) or page(*arguments))

    with monitor_of(tmux) as monitor:
        monitor.refresh()
        [pane] = monitor.view.panes
        shown = conversations.Conversations(monitor)
        pages.clear()
        lengths_and_loads = []
        for _ in range(5):
            lengths_and_loads.append((len(shown.of(pane, earlier=False).messages), len(pages)))
            api.write(tool_step("One more."))
    assert lengths_and_loads == [(21, 1), (23, 1), (25, 1), (27, 1), (29, 2)]


@pytest.mark.parametrize("rows", ["0-3 4-10* 11-15", "0-3 4-10*"], ids=["settled", "open"])
def test_subagents_are_not_gone_through_for_each_part_of_a_long_turn(tmux, tmp_path, monkeypatch, rows):
    monkeypatch.setattr(intake, "_READ_BUDGET", 4000)
    transcript = write_long_turn(Shape("codex/delegate-auth", rows), 30, tmp_path)
    with transcript.open("a") as file:
        file.write('{"type": "world_state"}\n' * 400)  # so that the last part gives no record
    api = Scripted(tmux, "api", agent="codex")
    tmux("set", "-p", "-t", api.id, "@fleetview-transcript", transcript)
    calls = Counter()

    def count_calls(name):
        method = getattr(intake.Intake, name)
        monkeypatch.setattr(intake.Intake, name, lambda *arguments: calls.update([name]) or method(*arguments))

    for name in ("read", "follow_up", "count"):
        count_calls(name)
    with monitor_of(tmux) as monitor:
        [pane] = monitor.refresh().panes
    assert [child.outcome for child in pane.turn.subagents] == ["completed"] * 30
    assert calls["read"] > 15
    assert max(calls["follow_up"], calls["count"]) <= 5
