"""A stopped conversation goes on under another account, once, and with no more rights than it had."""

import json
import os
import shutil
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import Ref
from fleetview.engine.orders.launch import plan_launch
from fleetview.engine.resolve import find_turn
from fleetview.host.processes import Process
from tests.support.engine import fleet_of, monitor_of
from tests.support.launches import name_accounts, run_in_pane
from tests.support.waiting import wait_for


def end(pid):
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not ((process := Process.find(pid)) and process.is_alive()))


def stop(sim, fleetview, tag="late-limit", accounts="abc", **options):
    name_accounts(sim, fleetview, "claude", accounts)
    pane = sim.start("claude", "old", **options)
    sim.tmux("set-option", "-p", "-t", pane, "remain-on-exit", "on")
    fleetview("send", pane, f"migrate #{tag}", "--wait")
    return pane


def carry(tmux, pane):
    with fleet_of(tmux) as fleet:
        return fleet.carry_over(Ref(pane))


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_stopped_conversation_goes_on_under_another_account_and_counts_once(sim, fleetview, agent):
    name_accounts(sim, fleetview, agent, "ab")
    sim.start(agent, "old")
    stopped = json.loads(fleetview("send", "old", "migrate #late-limit", "--wait", "--json").stdout)
    fleetview.until("old", state="exhausted")
    run_in_pane(sim, fleetview, "new", "--continue", "old", agent, "go on #short")

    new = fleetview.until("new", outcome="completed", credential=f"{agent}-b")
    assert (new["session_id"], new["cwd"]) == (stopped["session_id"], str(sim.project.resolve()))
    assert [(turn["name"], turn["outcome"]) for turn in fleetview.json("turns")] == [
        ("old", "backend_exhausted"),
        ("new", "completed"),
    ]
    assert (fleetview.quarantined(), fleetview.panes()["old"]["resumes_at"]) == ([f"{agent}-a"], None)

    end(sim.pid(new["id"]))
    copy = Path(new["transcript"]).read_bytes()
    again = fleetview.start("run", "--continue", stopped["id"], agent, env=sim.environment())
    assert (again.wait(), Path(new["transcript"]).read_bytes()) == (1, copy)
    assert "differs" in again.stderr.read()


def test_the_console_carries_a_conversation_to_a_new_window_after_cancelling_its_continuation(sim, tmux, fleetview):
    pane = sim.start("claude", "old")
    sim.start("claude", "spare", "b")
    fleetview("send", "old", "migrate #late-limit", "--wait")
    wait_for(lambda: fleetview.panes()["old"]["resumes_at"])
    assert carry(tmux, pane).credential == "claude-b"
    assert fleetview.until("old+", credential="claude-b")["target"] == "old:1.0"
    assert [one["resumes_at"] for one in fleetview.panes().values() if one["id"] == pane] == [None]


@pytest.fixture
def stranded(sim, fleetview):
    """The pane of a stopped conversation, and two accounts that could take it."""
    pane = stop(sim, fleetview)
    fleetview.until("old", state="exhausted")
    return pane


@pytest.mark.parametrize("first_by", ["console", "run"])
def test_a_conversation_is_not_carried_again_while_it_goes_on_elsewhere(sim, tmux, fleetview, stranded, first_by):
    with fleet_of(tmux) as fleet:
        if first_by == "console":
            fleet.carry_over(Ref(stranded))
        else:
            tmux.wait_to_show(run_in_pane(sim, fleetview, "new", "--continue", stranded, "claude"), "❯")
        with pytest.raises(FleetviewError, match="already goes on under claude-b"):
            fleet.carry_over(Ref(stranded))
    again = fleetview.start("run", "--continue", stranded, "claude", env=sim.environment())
    assert (again.wait(timeout=30), "already goes on under claude-b" in again.stderr.read()) == (1, True)
    assert not list(sim.folder("claude", "c").rglob("*.jsonl"))


def test_a_carry_that_failed_can_be_tried_again(sim, tmux, stranded):
    with fleet_of(tmux) as fleet:
        (obstacle := sim.folder("claude", "b") / "projects").touch()
        with pytest.raises(FleetviewError, match="cannot copy"):
            fleet.carry_over(Ref(stranded))
        obstacle.unlink()
        assert fleet.carry_over(Ref(stranded)).credential == "claude-b"


def test_an_incident_that_is_carried_at_once_spreads_evenly(sim, tmux, fleetview):
    name_accounts(sim, fleetview, "claude", "abc")
    panes = [sim.start("claude", f"old-{number}") for number in range(4)]
    watch = fleetview.watch("--after", 0)
    wait_for(lambda: watch.events)
    for number, pane in enumerate(panes):
        sim.say(pane, "migrate #late-limit")
        fleetview.until(f"old-{number}", state="exhausted", outcome="backend_exhausted")

    with ThreadPoolExecutor(len(panes)) as pool:
        assert Counter(pool.map(lambda pane: carry(tmux, pane).credential, panes)) == {"claude-b": 2, "claude-c": 2}


def arguments_of(sim, fleetview, name):
    words = psutil.Process(sim.pid(fleetview.until(name, credential="claude-b")["id"])).cmdline()
    return words[next(index for index, word in enumerate(words) if word.endswith("/claude.py")) + 1 :]


@pytest.mark.parametrize("by", ["console", "run"])
def test_it_keeps_the_options_that_it_was_started_with(sim, tmux, fleetview, by):
    pane = stop(sim, fleetview, args=("--restricted", "--permission-mode=plan"))
    if by == "console":
        assert carry(tmux, pane).is_prompted
    else:
        tmux.wait_to_show(run_in_pane(sim, fleetview, "old+", "--continue", pane, "claude"), "❯")
    assert arguments_of(sim, fleetview, "old+")[:3] == ["--restricted", "--permission-mode=plan", "--resume"]


@pytest.mark.parametrize("why", ["dead", "unknown option"])
def test_it_is_not_prompted_if_a_restriction_may_have_been_lost(sim, tmux, fleetview, monkeypatch, why):
    monkeypatch.setenv("PATH", sim.environment()["PATH"])
    pane = stop(sim, fleetview, args=() if why == "dead" else ("--novel-restriction",))
    if why == "dead":
        end(sim.pid(pane))
        fleetview.until("old", state="dead")
    assert not carry(tmux, pane).is_prompted
    assert arguments_of(sim, fleetview, "old+")[::2] == ["--resume"]


def test_a_second_agent_is_not_started_on_the_transcript_of_a_living_one(sim, tmux, fleetview):
    pane = stop(sim, fleetview, "overloaded", "a")
    with pytest.raises(FleetviewError, match="quit it first"):
        carry(tmux, pane)
    name_accounts(sim, fleetview, "claude", "ab")
    for _ in range(2):
        sim.start("claude", account="b")
    assert carry(tmux, pane).credential == "claude-b"


def test_a_conversation_that_was_resumed_in_place_can_be_carried_on(sim, tmux, fleetview):
    pane = stop(sim, fleetview, "overloaded", "a")
    end(sim.pid(pane))
    fleetview.until("old", state="dead")
    new = run_in_pane(sim, fleetview, "new", "--continue", pane, "claude", "again #late-limit")
    fleetview.until("new", state="exhausted", outcome="backend_exhausted")
    name_accounts(sim, fleetview, "claude", "ab")
    assert carry(tmux, new).credential == "claude-b"


def test_an_account_with_another_copy_is_passed_over_and_a_refusal_cancels_nothing(sim, tmux, fleetview):
    pane = stop(sim, fleetview, accounts="ab")
    transcript = Path(fleetview.until("old", state="exhausted")["transcript"])
    other = sim.folder("claude", "b") / "projects" / transcript.parent.name / transcript.name
    other.parent.mkdir(parents=True)
    other.write_text("{}\n")
    wait_for(lambda: fleetview.panes()["old"]["resumes_at"])
    with pytest.raises(FleetviewError, match="differs"):
        carry(tmux, pane)
    assert fleetview.panes()["old"]["resumes_at"]
    name_accounts(sim, fleetview, "claude", "abc")
    assert (carry(tmux, pane).credential, other.read_text()) == ("claude-c", "{}\n")


def test_an_earlier_turn_is_no_way_to_carry_a_conversation_twice(sim, tmux, fleetview):
    pane = stop(sim, fleetview, "short")
    fleetview("send", pane, "migrate #late-limit", "--wait")
    carry(tmux, pane)
    again = fleetview.start("run", "--continue", fleetview.json("turns")[0]["id"], "claude", env=sim.environment())
    assert (again.wait(timeout=30), "already goes on under claude-b" in again.stderr.read()) == (1, True)


def test_a_turn_that_outlives_its_pane_is_not_carried(sim, tmux, fleetview, monkeypatch):
    """As one does that Codex's daemon runs."""
    monkeypatch.setenv("PATH", sim.environment()["PATH"])
    name_accounts(sim, fleetview, "codex", "ab")
    fleetview("send", pane := sim.start("codex", "old", under_shell=True), "migrate #hang")
    with monitor_of(tmux) as monitor:
        running = wait_for(lambda: monitor.refresh() and (turn := find_turn(monitor, pane)).transcript and turn)
        end(sim.pid(pane))
        wait_for(lambda: monitor.refresh().panes[0].state == "dead")
        with pytest.raises(FleetviewError, match="still open"):
            plan_launch(monitor, "codex", (), running)


def test_a_program_that_is_missing_is_refused_before_anything_is_cancelled(sim, tmux, fleetview):
    pane = stop(sim, fleetview)
    wait_for(lambda: fleetview.panes()["old"]["resumes_at"])
    bare = sim.home / "bare"
    bare.mkdir()
    (bare / "tmux").symlink_to(shutil.which("tmux"))
    again = fleetview.start("run", "--continue", pane, "claude", env={"PATH": str(bare)})
    assert (again.wait(timeout=30), "claude is not on the PATH" in again.stderr.read()) == (1, True)
    assert fleetview.panes()["old"]["resumes_at"]


def test_an_agent_that_exits_at_once_is_no_success(sim, tmux, fleetview):
    pane = stop(sim, fleetview)
    (sim.bin / "claude").write_text("#!/bin/sh\nexit 3\n")
    with pytest.raises(FleetviewError, match="exited at once"):
        carry(tmux, pane)
    assert fleetview.panes()["old"]["needs_operator"]
