"""A script that is named after an agent, and chooses its account before it starts it."""

import os
import signal
from itertools import count
from pathlib import Path

import pytest
from msgspec.structs import replace

from fleetview.core.model.credential import CredentialState
from fleetview.core.model.ids import Ref
from fleetview.demo.launchers import FOLDER_VARIABLES
from fleetview.engine.credentials import placement
from fleetview.engine.fleet import SendRequest
from fleetview.engine.orders.input import PaneInput
from fleetview.host.processes import Process
from tests.support.engine import fleet_of, monitor_of
from tests.support.waiting import wait_for

KEY = "made-up-0123456789abcdef"


def start_wrapper(sim, agent, last_lines):
    """It goes on at an Enter, so that it can be seen before it does."""
    script = sim.home / "wrappers" / agent
    script.parent.mkdir()
    (sim.project / "inner").mkdir()
    script.write_text(
        f"#!/bin/sh\necho which account; read answer; cd inner\n"
        f"export {FOLDER_VARIABLES[agent]}={sim.folder(agent, 'b')} DEPLOY_TOKEN={KEY}\n"
        + last_lines.format(agent=sim.bin / agent)
    )
    script.chmod(0o700)
    pane = sim.tmux.spawn("env", script, name="api", env=sim.environment(), cwd=sim.project)
    sim.tmux.wait_to_show(pane, "which account")
    return pane


@pytest.mark.parametrize("is_watched", [True, False])
@pytest.mark.parametrize("start", ["exec {agent}", "{agent}; echo over"])
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_account_is_the_agents_and_not_its_wrappers(sim, fleetview, agent, start, is_watched):
    pane = start_wrapper(sim, agent, start)
    if is_watched:
        watch = fleetview.watch("--after", 0)
        wait_for(lambda: watch.events)
    fleetview.until("api", agent=agent)
    sim.press(pane, "\r")
    fleetview.until("api", state="idle", credential=f"{agent}-b", cwd=str(sim.project.resolve() / "inner"))
    sim.say(pane, f"use {KEY} #limit")
    found = fleetview.until("api", state="exhausted", outcome="backend_exhausted")
    assert Path(found["transcript"]).is_relative_to(sim.folder(agent, "b").resolve())
    assert found["turn"]["prompt"] == f"use {'*' * len(KEY)} #limit"
    assert wait_for(fleetview.quarantined) == [f"{agent}-b"]
    assert [credential["name"] for credential in fleetview.json("credentials")] == [f"{agent}-b"]


def test_an_agent_is_dead_though_its_wrapper_lives_until_that_starts_another(sim, fleetview):
    pane = start_wrapper(sim, "claude", "{agent}; stty sane; read again; {agent}")
    sim.press(pane, "\r")
    fleetview.until("api", state="idle")
    sim.say(pane, "go #hang")
    fleetview.until("api", state="working", outcome="open")
    os.kill(sim.pid(pane), signal.SIGKILL)
    fleetview.until("api", state="dead", outcome="worker_exited")
    assert fleetview.panes()["api"]["state"] == "dead"
    sim.press(pane, "\n")
    fleetview.until("api", state="idle")


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agent_first_seen_in_the_middle_of_exec_is_bound_and_named_later(sim, tmux, monkeypatch, agent):
    """The kernel shows no environment then. The moment is too short to be met at will."""
    pane = sim.start(agent, "api")
    with monitor_of(tmux) as monitor:
        with monkeypatch.context() as patch:
            patch.setattr("psutil.Process.environ", lambda _: {})
            assert monitor.refresh().panes[0].credential is None
        sim.say(pane, "go #short")
        wait_for(lambda: (seen := monitor.refresh().panes[0]).transcript and seen.credential == f"{agent}-a")


def test_a_placed_agent_counts_while_its_pane_has_no_credential(sim, tmux, monkeypatch):
    first = sim.start("claude", "first")
    with monitor_of(tmux) as monitor:
        with monkeypatch.context() as patch:
            patch.setattr("psutil.Process.environ", lambda _: {})
            monitor.refresh()
        monitor.ledgers.writer().credentials.save(
            CredentialState("claude-a", "claude", launched=(Process.find(sim.pid(first)).id,))
        )
        monitor.ledgers.writer().credentials.save(CredentialState("claude-b", "claude"))
        assert placement.pick(monitor, "claude", None).credential.name == "claude-b"


def test_a_placed_wrapper_and_its_agent_count_once(sim, tmux, fleetview):
    pane = start_wrapper(sim, "claude", "{agent}; echo over")
    sim.press(pane, "\r")
    sim.start("claude", "other", "c")
    fleetview.until("api", state="idle", credential="claude-b")
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        wrapper = Process.find(int(tmux("display", "-p", "-t", pane, "#{pane_pid}")))
        monitor.ledgers.writer().credentials.save(
            replace(monitor.ledgers.writer().credentials.all()["claude-b"], launched=(wrapper.id,))
        )
        assert placement.pick(monitor, "claude", None).credential.name == "claude-b"


@pytest.mark.parametrize("start", ["exec {agent}", "{agent}; echo over"])
def test_a_screen_is_never_judged_under_the_account_of_a_wrapper_that_has_handed_over(sim, tmux, monkeypatch, start):
    monkeypatch.setattr("fleetview.engine.watch.schedule.SWEEP", 3600.0)
    pane = start_wrapper(sim, "claude", start)
    with monitor_of(tmux) as monitor:
        monitor.refresh()
        sim.press(pane, "\r")
        seen = wait_for(lambda: (seen := monitor.poll().panes[0]).state == "idle" and seen)
    assert seen.credential == "claude-b"


@pytest.mark.parametrize("looks_before", [0, 1, 2])
def test_a_prompt_is_not_sent_under_the_account_of_a_wrapper_that_has_handed_over(sim, tmux, monkeypatch, looks_before):
    pane, look, looks = start_wrapper(sim, "claude", "exec {agent}"), PaneInput.capture, count()

    def look_as_it_hands_over(pane_input):
        if next(looks) == looks_before:
            sim.press(pane, "\r")
            tmux.wait_to_show(pane, "─\n❯")
        return look(pane_input)

    monkeypatch.setattr(PaneInput, "capture", look_as_it_hands_over)
    with fleet_of(tmux) as fleet:
        [turn] = fleet.send(SendRequest("go #short", Ref(pane))).turns
    assert turn.credential == "claude-b"
