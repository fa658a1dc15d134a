"""Looking less often at agents that are plainly at work hides nothing that happens to them."""

import os
import signal
import time
from itertools import pairwise

import pytest

from fleetview.core.model.enums import State
from fleetview.engine import intake
from fleetview.engine.watch import collect, priorities, schedule
from tests.support.engine import monitor_of
from tests.support.waiting import wait_for


@pytest.fixture(params=["", "1"], ids=["heard", "polled"])
def monitor(request, tmux, monkeypatch):
    monkeypatch.setenv("FLEETVIEW_POLL", request.param)
    monkeypatch.setattr(collect, "THOROUGH_EVERY", 10**9)  # it would find everything in the end
    with monitor_of(tmux) as monitor:
        yield monitor


def states(view):
    return {pane.id: pane.state for pane in view.panes}


def put_to_work(sim, monitor, panes):
    for pane in panes:
        sim.say(pane, "go #hang")
    wait_for(lambda: sum(bool(pane.transcript and pane.open_turn) for pane in monitor.refresh().panes) == len(panes))
    wait_for(lambda: set(states(monitor.refresh()).values()) == {State.WORKING})


@pytest.fixture
def crowd(sim, monitor, monkeypatch):
    monkeypatch.setattr(priorities, "_CROWD", 1)
    monkeypatch.setattr(schedule, "SWEEP", 0.3)
    panes = [sim.start(agent) for agent in ("claude", "codex") * 2]
    put_to_work(sim, monitor, panes)
    return panes


def record_sweeps(monkeypatch):
    """Each sweep that was not asked for adds the panes that it skipped, and those that it captured."""
    sweeps, choose, capture = [], priorities.Priorities.choose_skipped, intake.capture

    def recording_choose(self, agents):
        skipped = choose(self, agents)
        sweeps.append(({tracked.run.pane for tracked in skipped}, set()))
        return skipped

    def recording_capture(server, panes, history):
        for _, captured in sweeps[-1:]:
            captured.update(panes)
        return capture(server, panes, history)

    monkeypatch.setattr(priorities.Priorities, "choose_skipped", recording_choose)
    monkeypatch.setattr(intake, "capture", recording_capture)
    return sweeps


def test_a_crowd_at_work_takes_turns_to_sit_a_sweep_out(crowd, monitor, monkeypatch):
    sweeps = record_sweeps(monkeypatch)

    def each_has_sat_out():
        monitor.poll()
        return set().union(*(skipped - captured for skipped, captured in sweeps[:-1])) == set(crowd)

    wait_for(each_has_sat_out)
    assert max(len(skipped) for skipped, _ in sweeps) <= len(crowd) // 2
    assert not any(first & second for (first, _), (second, _) in pairwise(sweeps))


def test_a_small_fleet_is_in_every_sweep(crowd, monitor, monkeypatch):
    monkeypatch.setattr(priorities, "_CROWD", len(crowd))
    sweeps = record_sweeps(monkeypatch)
    wait_for(lambda: monitor.poll() and len(sweeps) >= 4)
    assert not any(skipped for skipped, _ in sweeps)


def test_a_command_answers_from_a_look_at_every_pane(crowd, monitor, monkeypatch):
    sweeps = record_sweeps(monkeypatch)
    assert set(states(monitor.refresh())) == set(crowd)
    assert sweeps == []


def test_what_happens_in_a_crowd_is_seen(crowd, sim, monitor, monkeypatch):
    sweeps = record_sweeps(monkeypatch)
    wait_for(lambda: monitor.poll() and any(skipped for skipped, _ in sweeps))
    interrupted, killed, *working = crowd
    sim.tmux("set-option", "-p", "-t", killed, "remain-on-exit", "on")
    sim.press(interrupted, "\x1b")
    os.kill(sim.pid(killed), signal.SIGKILL)
    expected = {interrupted: State.IDLE, killed: State.DEAD} | dict.fromkeys(working, State.WORKING)
    wait_for(lambda: states(monitor.poll()) == expected)


def test_an_agent_that_is_suspended_just_after_its_spinner_turned_is_noticed(sim, tmux, monitor):
    """Its wrapper has no job control, so the screen and the pane's foreground stay as they are."""
    environment = sim.environment() | {"CLAUDE_CONFIG_DIR": sim.folder("claude")}
    pane = tmux.spawn("sh", "-c", f"{sim.bin / 'claude'}; echo over", env=environment, cwd=sim.project)
    tmux.wait_to_show(pane, "❯")
    put_to_work(sim, monitor, [pane])

    def let_it_turn():
        seen = tmux.show(pane)
        wait_for(lambda: tmux.show(pane) != seen)

    let_it_turn()
    monitor.refresh()
    let_it_turn()
    os.kill(sim.pid(pane), signal.SIGSTOP)
    try:
        wait_for(lambda: time.time() >= int(tmux("display", "-p", "-t", pane, "#{window_activity}")) + 2)
        wait_for(lambda: "suspended" in monitor.refresh().panes[0].reason)
    finally:
        os.kill(sim.pid(pane), signal.SIGKILL)
