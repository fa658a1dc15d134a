"""Looking less often at agents that are plainly at work hides nothing that happens to them."""

import os
import signal
import time
from itertools import pairwise

import pytest

from fleetview.core.model.enums import State
from fleetview.engine import attention, gathering, looking, pace
from fleetview.engine.desk import Desk
from fleetview.engine.kit import Kit
from fleetview.host.tmux import Server
from fleetview.settings.schema import Settings
from tests.support.waiting import wait_for


@pytest.fixture(params=["", "1"], ids=["heard", "polled"])
def desk(request, tmux, monkeypatch):
    monkeypatch.setenv("FLEETVIEW_POLL", request.param)
    monkeypatch.setattr(gathering, "SLOW_ROUND", 10**9)  # it would find everything in the end
    with Desk(Kit(Server(tmux.socket), Settings())) as desk:
        yield desk


def states(view):
    return {pane.id: pane.state for pane in view.panes}


def put_to_work(sim, desk, panes):
    for pane in panes:
        sim.say(pane, "go #hang")
    wait_for(lambda: sum(bool(pane.transcript and pane.open_turn) for pane in desk.fresh().panes) == len(panes))
    wait_for(lambda: set(states(desk.fresh()).values()) == {State.WORKING})


@pytest.fixture
def crowd(sim, desk, monkeypatch):
    monkeypatch.setattr(attention, "_CROWD", 1)
    monkeypatch.setattr(pace, "SWEEP", 0.3)
    panes = [sim.start(agent) for agent in ("claude", "codex") * 2]
    put_to_work(sim, desk, panes)
    return panes


def record_sweeps(monkeypatch):
    """Each sweep that was not asked for adds the panes that it spared, and those that it captured."""
    sweeps, spare, capture = [], attention.Attention.spare, looking.capture

    def recording_spare(self, seated):
        spared = spare(self, seated)
        sweeps.append(({one.dossier.pane for one in spared}, set()))
        return spared

    def recording_capture(server, panes):
        for _, captured in sweeps[-1:]:
            captured.update(panes)
        return capture(server, panes)

    monkeypatch.setattr(attention.Attention, "spare", recording_spare)
    monkeypatch.setattr(looking, "capture", recording_capture)
    return sweeps


def test_a_crowd_at_work_takes_turns_to_sit_a_sweep_out(crowd, desk, monkeypatch):
    sweeps = record_sweeps(monkeypatch)

    def each_has_sat_out():
        desk.look()
        return set().union(*(spared - captured for spared, captured in sweeps[:-1])) == set(crowd)

    wait_for(each_has_sat_out)
    assert max(len(spared) for spared, _ in sweeps) <= len(crowd) // 2
    assert not any(first & second for (first, _), (second, _) in pairwise(sweeps))


def test_a_small_fleet_is_spared_no_sweep(crowd, desk, monkeypatch):
    monkeypatch.setattr(attention, "_CROWD", len(crowd))
    sweeps = record_sweeps(monkeypatch)
    wait_for(lambda: desk.look() and len(sweeps) >= 4)
    assert not any(spared for spared, _ in sweeps)


def test_a_command_answers_from_a_look_at_every_pane(crowd, desk, monkeypatch):
    sweeps = record_sweeps(monkeypatch)
    assert set(states(desk.fresh())) == set(crowd)
    assert sweeps == []


def test_what_happens_in_a_crowd_is_seen(crowd, sim, desk, monkeypatch):
    sweeps = record_sweeps(monkeypatch)
    wait_for(lambda: desk.look() and any(spared for spared, _ in sweeps))
    interrupted, killed, *working = crowd
    sim.tmux("set-option", "-p", "-t", killed, "remain-on-exit", "on")
    sim.press(interrupted, "\x1b")
    os.kill(sim.pid(killed), signal.SIGKILL)
    expected = {interrupted: State.IDLE, killed: State.DEAD} | dict.fromkeys(working, State.WORKING)
    wait_for(lambda: states(desk.look()) == expected)


def test_an_agent_that_is_suspended_just_after_its_spinner_turned_is_noticed(sim, tmux, desk):
    """Its wrapper has no job control, so the screen and the pane's foreground stay as they are."""
    environment = sim.environment() | {"CLAUDE_CONFIG_DIR": sim.folder("claude")}
    pane = tmux.spawn("sh", "-c", f"{sim.bin / 'claude'}; echo over", env=environment, cwd=sim.project)
    tmux.wait_to_show(pane, "❯")
    put_to_work(sim, desk, [pane])

    def let_it_turn():
        seen = tmux.show(pane)
        wait_for(lambda: tmux.show(pane) != seen)

    let_it_turn()
    desk.fresh()
    let_it_turn()
    os.kill(sim.pid(pane), signal.SIGSTOP)
    try:
        wait_for(lambda: time.time() >= int(tmux("display", "-p", "-t", pane, "#{window_activity}")) + 2)
        wait_for(lambda: "suspended" in desk.fresh().panes[0].reason)
    finally:
        os.kill(sim.pid(pane), signal.SIGKILL)
