"""Choosing a credential, and starting an agent under it."""

import json
import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from fleetview.core.errors import FleetviewError
from fleetview.engine.local import LocalFleet
from fleetview.engine.settings import Settings, load_settings
from fleetview.host.processes import Process
from fleetview.host.tmux import Server
from tests.support.scripted import Scripted, at_work, failure, limit, prompt
from tests.support.waiting import wait_for


def name_accounts(sim, fleetview, agent, accounts):
    entry = "[[credentials]]\nname = '{0}-{1}'\nagent = '{0}'\nfolder = '{2}'\n"
    fleetview.configure("".join(entry.format(agent, account, sim.folder(agent, account)) for account in accounts))


def end(pid):
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not ((process := Process.find(pid)) and process.is_alive()))


def run_in_pane(sim, fleetview, name, *words, env=None):
    environment = sim.environment() | (env or {})
    return sim.tmux.spawn(
        "env", f"PATH={environment['PATH']}", *fleetview.argv("run", *words), name=name, env=environment
    )


def test_pick_prefers_the_least_load_then_avoids_the_suspect_and_the_quarantined(tmux, fleetview):
    Scripted(tmux, "one", at_work("❯ go"), credential="busy")
    calm = Scripted(tmux, "two", credential="calm")
    assert fleetview("pick").stdout == "calm\n"
    calm.write(prompt("go"), failure("Please run /login", "authentication_failed"))
    assert fleetview("pick").stdout == "busy\n"
    soon = fleetview.json("quarantine", "busy", "--for", "1h")["until"]
    assert fleetview("pick").stdout == "calm\n"
    fleetview("quarantine", "calm", "--for", "2h")
    refusal = fleetview("pick")
    assert (refusal.exit_code, soon in refusal.stderr, datetime.fromisoformat(soon).year > 2000) == (3, True, True)


def test_pick_honours_one_models_quarantine(tmux, fleetview):
    Scripted(tmux, "api").write(prompt("go"), limit("You've hit your Opus limit"))
    assert fleetview("pick", "--model", "claude-opus-5-6").exit_code == 3
    assert fleetview("pick", "--model", "sonnet").stdout == "team-a\n"


def test_pick_waits_for_a_reset(tmux, fleetview):
    Scripted(tmux, "api")
    fleetview("quarantine", "team-a", "--for", "1s")
    assert fleetview("pick", "--wait").stdout == "team-a\n"


def test_ten_runs_at_once_spread_evenly(sim, fleetview):
    name_accounts(sim, fleetview, "claude", "abc")
    fleetview("quarantine", "claude-c")
    for number in range(10):
        run_in_pane(sim, fleetview, f"p{number}", "claude")

    def credentials():
        return [pane["credential"] for pane in fleetview.panes().values() if pane["credential"]]

    wait_for(lambda: len(credentials()) == 10, timeout=90)
    assert Counter(credentials()) == {"claude-a": 5, "claude-b": 5}


def test_run_hands_over_a_named_key_and_no_stray_key_outranks_a_login(sim, fleetview, monkeypatch):
    monkeypatch.setenv("WORK_KEY", key := "made-up-0123456789abcdef")
    fleetview.configure(
        f"[[credentials]]\nname = 'login'\nagent = 'claude'\nfolder = '{sim.folder('claude')}'\n"
        "[[credentials]]\nname = 'work'\nagent = 'claude'\nkey_variable = 'WORK_KEY'"
    )
    for name in ("login", "work"):
        run_in_pane(
            sim, fleetview, name, "claude", env={"WORK_KEY": key, "ANTHROPIC_AUTH_TOKEN": "made-up-stray-token"}
        )
        fleetview.until(name, credential=name)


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
    fleet = LocalFleet(Server(tmux.socket), Settings())
    assert fleet.carry_over(pane) == "claude-b"
    fleet.close()
    assert fleetview.until("old+", credential="claude-b")["target"] == "old:1.0"
    assert [one["resumes_at"] for one in fleetview.panes().values() if one["id"] == pane] == [None]


@pytest.fixture
def stranded(sim, fleetview):
    """The pane of a stopped conversation, and two accounts that could take it."""
    name_accounts(sim, fleetview, "claude", "abc")
    pane = sim.start("claude", "old")
    fleetview("send", "old", "migrate #late-limit", "--wait")
    fleetview.until("old", state="exhausted")
    return pane


@pytest.mark.parametrize("first_by", ["console", "run"])
def test_a_conversation_is_not_carried_again_while_it_goes_on_elsewhere(sim, tmux, fleetview, stranded, first_by):
    with closing(LocalFleet(Server(tmux.socket), load_settings())) as fleet:
        if first_by == "console":
            fleet.carry_over(stranded)
        else:
            tmux.wait_to_show(run_in_pane(sim, fleetview, "new", "--continue", stranded, "claude"), "❯")
        with pytest.raises(FleetviewError, match="already goes on under claude-b"):
            fleet.carry_over(stranded)
    again = fleetview.start("run", "--continue", stranded, "claude", env=sim.environment())
    assert (again.wait(timeout=30), "already goes on under claude-b" in again.stderr.read()) == (1, True)
    assert not list(sim.folder("claude", "c").rglob("*.jsonl"))


def test_a_carry_that_failed_can_be_tried_again(sim, tmux, stranded):
    with closing(LocalFleet(Server(tmux.socket), load_settings())) as fleet:
        (obstacle := sim.folder("claude", "b") / "projects").touch()
        with pytest.raises(FleetviewError, match="cannot copy"):
            fleet.carry_over(stranded)
        obstacle.unlink()
        assert fleet.carry_over(stranded) == "claude-b"


def test_an_incident_that_is_carried_at_once_spreads_evenly(sim, tmux, fleetview):
    name_accounts(sim, fleetview, "claude", "abc")
    panes = [sim.start("claude", f"old-{number}") for number in range(4)]
    watch = fleetview.watch("--after", 0)
    wait_for(lambda: watch.events)
    for number, pane in enumerate(panes):
        sim.say(pane, "migrate #late-limit")
        fleetview.until(f"old-{number}", state="exhausted", outcome="backend_exhausted")

    def carry(pane):
        with closing(LocalFleet(Server(tmux.socket), load_settings())) as fleet:
            return fleet.carry_over(pane)

    with ThreadPoolExecutor(len(panes)) as pool:
        assert Counter(pool.map(carry, panes)) == {"claude-b": 2, "claude-c": 2}
