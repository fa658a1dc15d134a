"""A turn that is very long, in the engine."""

from fleetview.agents.toolkit.jsonl_reader import JsonlReader
from fleetview.engine.read import conversations
from tests.support.engine import monitor_of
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
