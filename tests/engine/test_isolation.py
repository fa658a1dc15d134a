"""An error in one agent's part of a commit stays within its pane, and none ends the watcher's sleep."""

import pytest

from fleetview.core.model.errors import NoNewsError
from fleetview.engine.credentials.store import CredentialStore
from fleetview.host.activity import TerminalListener
from tests.support.engine import monitor_of
from tests.support.meters import five_hours, start_codex_at
from tests.support.scripted import Scripted, at_work
from tests.support.waiting import wait_for


@pytest.mark.parametrize("also_as_it_registers", [False, True])
def test_an_error_while_noting_one_agents_meters_costs_no_verdict(sim, fleetview, monkeypatch, also_as_it_registers):
    note_meters = CredentialStore.note_meters

    def fail_for_one(store, name, meters, now):
        if name == "codex-a" and (meters or also_as_it_registers):
            raise ZeroDivisionError
        note_meters(store, name, meters, now)

    panes = [start_codex_at(sim, 93, "bad", "a"), start_codex_at(sim, 10, "good", "b")]
    fleetview.panes()
    for pane in panes:
        sim.say(pane, "go #short")
    for pane in panes:
        sim.tmux.wait_to_show(pane, "Worked for")
    wait_for(lambda: sum("task_complete" in path.read_text() for path in sim.home.rglob("rollout-*.jsonl")) == 2)

    monkeypatch.setattr(CredentialStore, "note_meters", fail_for_one)
    with monitor_of(sim.tmux) as monitor:
        shown = {pane.name: pane for pane in monitor.refresh().panes}
    assert (shown["bad"].state, "ZeroDivisionError" in shown["bad"].diagnostics[0]) == ("idle", True)
    assert (shown["good"].state, shown["good"].diagnostics) == ("idle", ())

    turns = sorted((turn["name"], turn["outcome"]) for turn in fleetview.json("turns"))
    assert turns == [("bad", "completed"), ("good", "completed")]
    assert five_hours(fleetview.json("credentials"))["codex-b"] == 10


def test_a_failure_to_hear_the_terminals_between_passes_is_no_news(tmux, monkeypatch):
    def fail(_listener):
        raise NoNewsError("the terminals' activity could not be read")

    api = Scripted(tmux, "api")
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        api.show(at_work("❯ go"))
        monitor.refresh()
        monkeypatch.setattr(TerminalListener, "heard", fail)
        monkeypatch.setattr("fleetview.engine.watch.loop._BETWEEN_LOOKS", 60)
        monkeypatch.setattr("fleetview.engine.watch.schedule.SWEEP", 60)
        assert monitor.sleep(10) is False
