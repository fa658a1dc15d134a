"""Looking less often at agents that are plainly at work hides nothing that happens to them."""

import json
import os
import signal
import time

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.observation import Timers
from fleetview.demo.simulator.program import PACE_VARIABLE
from fleetview.engine import intake
from fleetview.engine.watch import collect, commit, schedule
from fleetview.engine.watch.crowd import Crowd
from fleetview.engine.watch.discovery import Discovery
from fleetview.engine.watch.priorities import Priorities
from fleetview.engine.watch.schedule import Scheduler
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
    monkeypatch.setattr("fleetview.engine.watch.crowd.GROUP", 2)
    monkeypatch.setattr(schedule, "SWEEP", 0.3)
    panes = [sim.start(agent) for agent in ("claude", "codex") * 2]
    put_to_work(sim, monitor, panes)
    return panes


def record_captures(monkeypatch):
    """The panes of each tmux call that captures any."""
    calls, capture = [], intake.capture

    def recording_capture(server, panes, history):
        calls.append(set(panes))
        return capture(server, panes, history)

    monkeypatch.setattr(intake, "capture", recording_capture)
    return calls


def record_groups(monkeypatch):
    groups, take_turn = [], Crowd.take_turn

    def recording_take_turn(self, monotonic):
        group = take_turn(self, monotonic)
        groups.extend([{tracked.run.pane for tracked in group}] if group else [])
        return group

    monkeypatch.setattr(Crowd, "take_turn", recording_take_turn)
    return groups


def keep_watching(monitor):
    """As a process that watches on does: it sleeps until the next pass is due."""
    monitor.advance(monitor.context.clock.deadline(5))
    return monitor.read_view()


def test_a_crowd_at_work_is_captured_a_group_at_a_time(crowd, monitor, monkeypatch):
    captures, groups = record_captures(monkeypatch), record_groups(monkeypatch)

    def each_was_captured_with_its_group_alone():
        keep_watching(monitor)
        return set().union(*(group for group in groups if group in captures and len(group) <= 2)) == set(crowd)

    wait_for(each_was_captured_with_its_group_alone)


def test_a_small_fleet_is_in_every_sweep(crowd, monitor, monkeypatch):
    monkeypatch.setattr("fleetview.engine.watch.crowd.GROUP", len(crowd))
    monitor.refresh()
    captures, groups = record_captures(monkeypatch), record_groups(monkeypatch)
    wait_for(lambda: keep_watching(monitor) and captures.count(set(crowd)) >= 4)
    assert groups == []


def test_a_command_answers_from_a_look_at_every_pane(crowd, sim, monitor, monkeypatch):
    groups = record_groups(monkeypatch)
    wait_for(lambda: keep_watching(monitor) and groups)
    monkeypatch.setattr(Crowd, "take_turn", lambda _crowd, _monotonic: [])
    monkeypatch.setattr(Scheduler, "due_between_sweeps", lambda _scheduler: set())
    monkeypatch.setattr(Discovery, "_is_search_due", lambda *_: False)  # a young agent would be news in every sweep
    for _ in range(3):
        for pane in crowd:
            seen = sim.tmux.show(pane)
            wait_for(lambda pane=pane, seen=seen: sim.tmux.show(pane) != seen)
        captures = record_captures(monkeypatch)
        monitor.refresh()
        assert set().union(*captures) == set(crowd)


def test_what_happens_in_a_crowd_is_seen(crowd, sim, monitor, monkeypatch):
    groups = record_groups(monkeypatch)
    wait_for(lambda: keep_watching(monitor) and groups)
    interrupted, killed, *working = crowd
    sim.tmux("set-option", "-p", "-t", killed, "remain-on-exit", "on")
    sim.press(interrupted, "\x1b")
    os.kill(sim.pid(killed), signal.SIGKILL)
    expected = {interrupted: State.IDLE, killed: State.DEAD} | dict.fromkeys(working, State.WORKING)
    wait_for(lambda: states(keep_watching(monitor)) == expected)


def test_a_spinner_alone_costs_no_step_until_it_stalls(crowd, monitor, monkeypatch):
    captures, steps = record_captures(monkeypatch), record_steps(monkeypatch)

    def ten_captures_cost_no_step():
        if steps:
            captures.clear()
            steps.clear()
        keep_watching(monitor)
        return len(captures) >= 10 and not steps

    wait_for(ten_captures_cost_no_step)
    # Whatever their captures show from here on, only their timers can have them stepped.
    monkeypatch.setattr(Priorities, "is_plainly_at_work", lambda _priorities, _tracked: True)
    monitor.context.settings = replace(monitor.context.settings, timers=Timers(stall=0.5))
    wait_for(lambda: set(states(keep_watching(monitor)).values()) == {State.STALLED})


def record_steps(monkeypatch):
    steps, step = [], commit.step

    def recording_step(state, inputs):
        steps.append(inputs)
        return step(state, inputs)

    monkeypatch.setattr(commit, "step", recording_step)
    return steps


def test_a_dialog_that_stops_the_spinner_needs_no_sweep(sim, monitor, monkeypatch):
    """Where output cannot be heard, a glance finds it."""
    pane = sim.start("claude", env={PACE_VARIABLE: "2"})
    sim.say(pane, "go #permission")

    def is_seen_to_work():
        [shown] = monitor.refresh().panes
        return shown.state is State.WORKING and shown.transcript and shown.open_turn

    wait_for(is_seen_to_work)
    monkeypatch.setattr(schedule, "SWEEP", 3600.0)
    monkeypatch.setattr(schedule, "POLLED_SWEEP", 3600.0)
    seen = sim.tmux.show(pane)
    wait_for(lambda: sim.tmux.show(pane) != seen)
    assert monitor.refresh().panes[0].state is State.WORKING
    sim.tmux.wait_to_show(pane, "Do you want to proceed")
    wait_for(lambda: states(monitor.poll()) == {pane: State.NEEDS_INPUT})


def test_the_check_of_an_idle_agent_costs_no_step_and_finds_what_has_changed(sim, tmux, monitor, monkeypatch):
    monkeypatch.setattr(collect, "THOROUGH_EVERY", 1)
    folder = sim.sign_in("claude", user="first")
    pane = sim.start("claude")
    sim.say(pane, "go #short")
    wait_for(lambda: (turn := monitor.refresh().panes[0].turn) and turn.outcome == "completed")
    steps = record_steps(monkeypatch)

    def a_sweep_costs_no_step():
        steps.clear()
        return monitor.refresh() and not steps

    wait_for(a_sweep_costs_no_step)
    first = monitor.view.credentials[0].account
    sim.sign_in("claude", user="second one")
    wait_for(lambda: monitor.refresh().credentials[0].account != first)

    (folder / "settings.json").write_text(json.dumps({"env": {"CLAUDE_CONFIG_DIR": "/elsewhere"}}))
    wait_for(lambda: monitor.refresh().panes[0].credential is None)
    (folder / "settings.json").unlink()
    wait_for(lambda: monitor.refresh().panes[0].credential == "claude-a")

    wait_for(a_sweep_costs_no_step)
    (sim.project / ".claude").mkdir()
    (sim.project / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_API_KEY": "sk-" + "k3y" * 12}}))
    assert "key" in monitor.refresh().panes[0].credential

    wait_for(a_sweep_costs_no_step)
    (sim.project / ".git").mkdir()
    (sim.project / ".git/HEAD").write_text("ref: refs/heads/mended\n")
    wait_for(lambda: monitor.refresh().panes[0].branch == "mended")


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
