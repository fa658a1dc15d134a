"""An error in one agent's part of a commit stays within its pane."""

from fleetview.engine.credentials.store import CredentialStore
from tests.support.engine import monitor_of
from tests.support.meters import five_hours, start_codex_at
from tests.support.waiting import wait_for


def test_an_error_while_noting_one_agents_meters_stops_no_other_and_loses_no_turn(sim, fleetview, monkeypatch):
    note_meters = CredentialStore.note_meters

    def fail_for_one(store, name, meters, now):
        if name == "codex-a" and meters:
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
    assert ["ZeroDivisionError" in diagnostic for diagnostic in shown["bad"].diagnostics] == [True]
    assert (shown["good"].state, shown["good"].diagnostics) == ("idle", ())

    turns = sorted((turn["name"], turn["outcome"]) for turn in fleetview.json("turns"))
    assert turns == [("bad", "completed"), ("good", "completed")]
    assert five_hours(fleetview.json("credentials"))["codex-b"] == 10
