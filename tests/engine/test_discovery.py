"""Finding agents with no hooks and no options, and following them as they come and go."""

import json
import os
import signal

import pytest

from fleetview.demo.simulator.program import PACE_VARIABLE
from tests.support.waiting import wait_for

both = pytest.mark.parametrize("agent", ["claude", "codex"])


@both
def test_panes_in_one_folder_get_their_own_turns_and_only_the_spent_account_is_quarantined(sim, fleetview, agent):
    panes = {
        name: sim.start(agent, name, account, under_shell=name == "two")
        for name, account in [("one", "a"), ("two", "a"), ("three", "b")]
    }
    for name, tag in [("one", "#short"), ("two", "#quote"), ("three", "#late-limit")]:
        sim.say(panes[name], f"{name} {tag}")
    found = [
        fleetview.until("one", outcome="completed"),
        fleetview.until("two", outcome="completed"),
        fleetview.until("three", state="exhausted"),
    ]
    assert [pane["turn"]["prompt"] for pane in found] == ["one #short", "two #quote", "three #late-limit"]
    assert len({pane["transcript"] for pane in found}) == 3
    assert wait_for(fleetview.quarantined) == [f"{agent}-b"]


@pytest.mark.parametrize("polls", ["", "1"])
def test_a_running_watcher_follows_an_agent_through_its_life_with_or_without_inotify(sim, tmux, fleetview, polls):
    tmux.spawn("cat", name="no agent")
    watch = fleetview.watch(env={"FLEETVIEW_POLL": polls})

    def reaches(state):
        wait_for(lambda: [event["pane"]["state"] for event in watch.events if "pane" in event][-1:] == [state])

    pane = sim.start("claude", "api", under_shell=True)
    reaches("idle")
    for keys, state in [
        ("go #permission\r", "needs_input"),
        ("1", "idle"),
        ("go #empty\r", "error"),
        ("go #hang\r", "working"),
    ]:
        sim.say(pane, keys[:-1]) if keys.endswith("\r") else sim.press(pane, keys)
        reaches(state)
    sim.press(pane, "\x1a")
    reaches("needs_input")
    sim.press(pane, "fg\r")
    reaches("working")
    os.kill(sim.pid(pane), signal.SIGKILL)
    reaches("dead")
    sim.press(pane, "clear; claude\n")
    reaches("idle")
    assert [turn["outcome"] for turn in fleetview.json("turns", "api")] == [
        "completed",
        "empty_result",
        "worker_exited",
    ]
    assert (list(fleetview.panes()), tmux("list-clients")) == (["api"], "")


def test_a_pane_counts_once_however_many_sessions_link_it(sim, tmux, fleetview):
    first = sim.start("claude", "work")
    tmux("join-pane", "-s", sim.start("codex", "other"), "-t", first)
    tmux("new-session", "-d", "-t", "work", "-s", "work-again")
    assert {name: pane["agent"] for name, pane in fleetview.panes().items()} == {
        "work:0.0": "claude",
        "work:0.1": "codex",
    }


def test_an_agent_that_died_before_it_was_seen_is_dead(sim, tmux, fleetview):
    pane = sim.start("codex", "api")
    sim.say(pane, "go #hang")
    tmux.wait_to_show(pane, "to interrupt")
    os.kill(sim.pid(pane), signal.SIGKILL)
    fleetview.until("api", state="dead", outcome="worker_exited")


@both
def test_a_killed_turn_stays_lost_when_its_conversation_is_resumed(sim, fleetview, agent):
    pane = sim.start(agent, "old")
    sim.say(pane, "go #hang")
    session = fleetview.until("old", outcome="open", state="working")["session_id"] or wait_for(
        lambda: fleetview.panes()["old"]["session_id"]
    )
    os.kill(sim.pid(pane), signal.SIGKILL)
    resumed = sim.start(agent, "new", args=["--resume" if agent == "claude" else "resume", session])
    sim.say(resumed, "again #short")
    fleetview.until("new", outcome="completed")
    assert [(turn["name"], turn["outcome"]) for turn in fleetview.json("turns")] == [
        ("old", "worker_exited"),
        ("new", "completed"),
    ]


def test_a_headless_run_is_a_turn(sim, tmux, fleetview):
    sim.start("claude", "job", under_shell=True, args=["-p", "go #tools"], env={PACE_VARIABLE: "0.3"})
    fleetview.until("job", state="working", outcome="open")
    assert (
        "tests pass"
        in fleetview.until("job", state="dead", outcome="completed", needs_operator=False)["turn"]["answer"]
    )


@both
def test_a_failed_subagent_shows_under_its_completed_parent(sim, fleetview, agent):
    sim.start(agent, "api")
    turn = fleetview.json("send", "api", "go #delegate-auth", "--wait")
    assert [child["outcome"] for child in turn["subagents"]] == ["backend_error"]
    assert "1 failed subagent" in fleetview("status").stdout


def test_a_credential_that_the_settings_name_later_keeps_its_quarantine(sim, fleetview):
    sim.say(sim.start("claude", "api"), "go #limit")
    assert wait_for(fleetview.quarantined) == ["claude-a"]
    fleetview.configure("[[credentials]]\nname = 'team'\nagent = 'claude'\nfolder = '~/claude-a/'")
    assert (fleetview.quarantined(), fleetview.panes()["api"]["credential"]) == (["team"], "team")


def test_folders_with_one_account_share_a_quarantine_until_one_changes_account(sim, fleetview):
    def sign_in(account, who):
        (sim.folder("claude", account) / ".claude.json").write_text(json.dumps({"oauthAccount": {"accountUuid": who}}))

    for account, who in [("a", "one"), ("b", "one"), ("c", "another")]:
        sign_in(account, who)
        pane = sim.start("claude", account, account)
        if account == "a":
            sim.say(pane, "go #limit")
            wait_for(fleetview.quarantined)
    assert fleetview.quarantined() == ["claude-a", "claude-b"]
    fleetview("unquarantine", "claude-b")
    assert fleetview.quarantined() == []
    assert fleetview("send", "b", "go #limit", "--wait").exit_code == 10
    assert fleetview.quarantined() == ["claude-a", "claude-b"]
    sign_in("b", "someone new")
    assert [(one["quarantined"], one["suspect"]) for one in fleetview.json("credentials")] == [
        (True, False),
        (False, True),
        (False, False),
    ]
