"""With `run --continue`, a conversation goes on under another account once, and with no more rights than it had."""

import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.orders.launch import plan_launch
from fleetview.engine.resolve import find_turn
from fleetview.host.processes import Process
from tests.support.engine import monitor_of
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


def carry(sim, fleetview, pane, name="new"):
    """Returns the credential that the conversation goes on under."""
    sim.tmux.wait_to_show(run_in_pane(sim, fleetview, name, "--continue", pane, "claude"), "❯")
    return wait_for(lambda: fleetview.panes().get(name, {}).get("credential"))


def refusal(sim, fleetview, pane):
    refused = fleetview.start("run", "--continue", pane, "claude", env=sim.environment())
    assert refused.wait(timeout=30) in (1, 3)
    return refused.stderr.read()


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
    assert new["turn"]["continues"] == stopped["id"]
    assert (fleetview.quarantined(), fleetview.panes()["old"]["resumes_at"]) == ([f"{agent}-a"], None)

    end(sim.pid(new["id"]))
    copy = Path(new["transcript"]).read_bytes()
    again = fleetview.start("run", "--continue", stopped["id"], agent, env=sim.environment())
    assert (again.wait(), Path(new["transcript"]).read_bytes()) == (1, copy)
    assert "differs" in again.stderr.read()


@pytest.fixture
def stranded(sim, fleetview):
    """The pane of a stopped conversation, and two accounts that could take it."""
    pane = stop(sim, fleetview)
    fleetview.until("old", state="exhausted")
    return pane


def test_a_conversation_is_not_carried_again_while_it_goes_on_elsewhere(sim, fleetview, stranded):
    carry(sim, fleetview, stranded)
    assert "already goes on under claude-b" in refusal(sim, fleetview, stranded)
    assert not list(sim.folder("claude", "c").rglob("*.jsonl"))
    assert "is open in new" in fleetview("restart", stranded, "--credential", "claude-c").stderr


def test_a_carry_that_failed_can_be_tried_again(sim, fleetview, stranded):
    (obstacle := sim.folder("claude", "b") / "projects").touch()
    name_accounts(sim, fleetview, "claude", "ab")
    assert "cannot" in refusal(sim, fleetview, stranded)
    obstacle.unlink()
    assert carry(sim, fleetview, stranded) == "claude-b"


def arguments_of(sim, fleetview, name):
    words = psutil.Process(sim.pid(fleetview.until(name, credential="claude-b")["id"])).cmdline()
    return words[next(index for index, word in enumerate(words) if word.endswith("/claude.py")) + 1 :]


def test_it_keeps_the_options_that_it_was_started_with(sim, fleetview):
    pane = stop(sim, fleetview, args=("--restricted", "--permission-mode=plan"))
    carry(sim, fleetview, pane)
    assert arguments_of(sim, fleetview, "new")[:3] == ["--restricted", "--permission-mode=plan", "--resume"]


def test_a_second_agent_is_not_started_on_the_transcript_of_a_living_one(sim, tmux, fleetview):
    pane = stop(sim, fleetview, "overloaded", "a")
    assert "quit it first" in refusal(sim, fleetview, pane)
    name_accounts(sim, fleetview, "claude", "ab")
    for _ in range(2):
        sim.start("claude", account="b")
    assert carry(sim, fleetview, pane) == "claude-b"


def test_a_conversation_that_was_resumed_in_place_can_be_carried_on(sim, tmux, fleetview):
    pane = stop(sim, fleetview, "overloaded", "a")
    end(sim.pid(pane))
    fleetview.until("old", state="dead")
    new = run_in_pane(sim, fleetview, "new", "--continue", pane, "claude", "again #late-limit")
    fleetview.until("new", state="exhausted", outcome="backend_exhausted")
    name_accounts(sim, fleetview, "claude", "ab")
    assert carry(sim, fleetview, new, "third") == "claude-b"


def test_an_account_with_another_copy_is_passed_over_and_a_refusal_cancels_nothing(sim, tmux, fleetview):
    pane = stop(sim, fleetview, accounts="ab")
    transcript = Path(fleetview.until("old", state="exhausted")["transcript"])
    other = sim.folder("claude", "b") / "projects" / transcript.parent.name / transcript.name
    other.parent.mkdir(parents=True)
    other.write_text("{}\n")
    wait_for(lambda: fleetview.panes()["old"]["resumes_at"])
    assert "differs" in refusal(sim, fleetview, pane)
    assert fleetview.panes()["old"]["resumes_at"]
    name_accounts(sim, fleetview, "claude", "abc")
    assert (carry(sim, fleetview, pane), other.read_text()) == ("claude-c", "{}\n")


def test_an_earlier_turn_is_no_way_to_carry_a_conversation_twice(sim, tmux, fleetview):
    pane = stop(sim, fleetview, "short")
    fleetview("send", pane, "migrate #late-limit", "--wait")
    carry(sim, fleetview, pane)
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
    (sim.bin / "claude.py").unlink()  # the stored launch names it by its path
    again = fleetview.start("run", "--continue", pane, "claude", env={"PATH": str(bare)})
    assert (again.wait(timeout=30), "claude is not on the PATH" in again.stderr.read()) == (1, True)
    assert fleetview.panes()["old"]["resumes_at"]
