"""The recovery policy at work on simulated agents. `tests/core/test_policy.py` has its decisions in detail."""

import json
import signal
import time

import pytest

from fleetview.host.machine import BOOT_VARIABLE
from tests.engine.test_workers import crash_in_turn, lose_server, succeed
from tests.support.nights import (
    GO_ON,
    configure,
    kill,
    killed_at,
    orders,
    received_by,
    start_daemon,
    until_orders,
    until_worker,
    worker,
)
from tests.support.waiting import wait_for


def run_out(sim, fleetview, name, agent="codex", seconds=7200):
    sim.spend(agent, resets_at=time.time() + seconds)
    result = fleetview("send", name, "migrate #short", "--wait", "--json")
    assert result.exit_code == 10, result.output
    return json.loads(result.stdout)["id"]


def test_nothing_is_recovered_unless_it_is_switched_on(sim, fleetview):
    configure(sim, fleetview, accounts="ab")
    for name in ("spent", "crashed"):
        sim.start("codex", name)
    start_daemon(fleetview)
    crash_in_turn(sim, fleetview, "crashed")
    run_out(sim, fleetview, "spent")
    assert fleetview("wait", "spent", "--follow").exit_code == 10
    assert (fleetview.json("orders"), fleetview("status", "--summary").stdout) == ([], "2 need you, 1 quarantined\n")


def test_work_is_continued_at_the_reset_and_its_queue_follows(sim, fleetview):
    configure(sim, fleetview, resume=True)
    sim.start("codex", "api")
    start_daemon(fleetview)
    stopped = run_out(sim, fleetview, "api", seconds=6)
    sim.refill("codex")
    [planned] = fleetview.json("orders")
    assert (planned["kind"], planned["by"], planned["attempt"]) == ("continue", "recovery", 1)
    pane = fleetview.panes()["api"]
    assert (pane["needs_operator"], pane["resumes_at"][:19]) == (False, planned["due_at"][:19])
    later = succeed(fleetview, "send", "api", "next #short", "--queue").stdout.strip()

    last = json.loads(succeed(fleetview, "wait", stopped, "--follow", "--json").stdout)
    assert (last["continues"], last["started_at"] >= planned["due_at"]) == (stopped, True)
    succeed(fleetview, "wait", later)
    assert received_by(fleetview, "api") == ["migrate #short", GO_ON, "next #short"]


def test_a_cli_that_continues_by_itself_is_left_to_and_is_followed(sim, fleetview):
    configure(sim, fleetview, "claude", resume=True)
    sim.start("claude", "api")
    start_daemon(fleetview)
    stopped = run_out(sim, fleetview, "api", "claude", seconds=6)
    sim.refill("claude")
    assert json.loads(succeed(fleetview, "wait", stopped, "--follow", "--json").stdout)["continues"] == stopped
    assert orders(fleetview, "state") == [("cancelled",)]


def test_a_sender_that_follows_runs_the_policy_itself(sim, fleetview):
    configure(sim, fleetview, retry=True)
    sim.start("codex", "api")
    assert fleetview("send", "api", "task #overloaded", "--wait").exit_code == 11
    assert fleetview.json("orders") == []
    succeed(fleetview, "send", "api", "task #overloaded", "--wait", "--follow")
    assert received_by(fleetview, "api") == ["task #overloaded", "task #overloaded", GO_ON]


def test_it_gives_up_after_its_attempts_across_restarts_and_notifies_once(sim, fleetview, home):
    log = home / "notified"
    command = json.dumps(["sh", "-c", 'cat >> "$0"', str(log)])
    notifications = f"[notifications]\ncommand = {command}\ndebounce = 0"
    configure(sim, fleetview, retry=True, attempts=2, prompt="go on #overloaded", extra=notifications)
    sim.start("codex", "api")
    daemon = start_daemon(fleetview)
    succeed(fleetview, "send", "api", "task #overloaded")
    wait_for(lambda: ("done",) in orders(fleetview, "state"))
    kill(daemon.pid)
    start_daemon(fleetview)
    until_orders(fleetview, [("done", 1), ("done", 2), ("failed", 2)], "state", "attempt")
    assert fleetview("wait", "t1", "--follow").exit_code == 11
    fleetview.until("api", needs_operator=True)
    wait_for(lambda: log.exists() and log.read_text().endswith("\n"))
    assert ["gave up" in line for line in log.read_text().splitlines()] == [True]


@pytest.mark.parametrize("tag", ["auth", "empty", "cut-off"])
def test_what_would_only_fail_again_needs_the_operator(sim, fleetview, tag):
    configure(sim, fleetview, "claude", "ab", resume=True, retry=True, restart=True, failover=True)
    sim.start("claude", "api")
    assert fleetview("send", "api", f"task #{tag}", "--wait", "--follow").exit_code in (11, 12, 13)
    assert (fleetview.json("orders"), fleetview.json("recover", "--dry-run")) == ([], [])


@pytest.mark.parametrize("how", ["cancel", "interrupt", "settle", "prompt in the pane", "exempt"])
def test_an_operator_calls_a_recovery_off_and_it_is_not_planned_again(sim, tmux, fleetview, how):
    configure(sim, fleetview, retry=True, backoff=3000)
    pane = sim.start("codex", "api")
    daemon = start_daemon(fleetview)
    fleetview("send", "api", "task #overloaded", "--wait")
    succeed(fleetview, "rename", "api", "parser")
    assert orders(fleetview, "state") == [("waiting",)]
    {
        "cancel": lambda: fleetview("cancel", "o1"),
        "interrupt": lambda: fleetview("interrupt", pane),
        "settle": lambda: fleetview("settle", pane, "--as", "failed"),
        "prompt in the pane": lambda: sim.say(pane, "never mind #short"),
        "exempt": lambda: tmux("set", "-p", "-t", pane, "@fleetview-recover", "off"),
    }[how]()
    until_orders(fleetview, [("continue", "cancelled")])
    kill(daemon.pid)
    start_daemon(fleetview)
    assert orders(fleetview, "state") == [("cancelled",)]


def test_an_incident_moves_within_its_pool_and_spreads_evenly(sim, fleetview):
    configure(sim, fleetview, accounts="abcd", pools={"d": "private"}, failover=True)
    names = [f"agent-{number}" for number in range(4)]
    panes = [sim.start("codex", name) for name in names]
    sim.spend("codex")
    for name, pane in zip(names, panes, strict=True):
        sim.say(pane, "migrate #short")
        fleetview.until(name, outcome="backend_exhausted")
    planned = fleetview.json("recover", "--dry-run")
    assert (sorted(order["credential"][-1] for order in planned), fleetview.json("orders")) == (list("bbcc"), [])

    start_daemon(fleetview)
    moved = [fleetview.until(name, outcome="completed") for name in names]
    assert ([pane["id"] for pane in moved], sorted(pane["credential"][-1] for pane in moved)) == (panes, list("bbcc"))
    assert not list(sim.folder("codex", "d").rglob("*.jsonl"))


def test_an_idle_worker_leaves_a_spent_account_only_if_prompts_wait_for_it(sim, fleetview):
    configure(sim, fleetview, accounts="ab", failover=True)
    for name in ("queued", "idle"):
        sim.start("codex", name)
    succeed(fleetview, "quarantine", "codex-a", "--for", "2h")
    turn = fleetview.json("send", "queued", "task #short", "--queue", "--wait", "--timeout", "40s")
    assert (turn["credential"], orders(fleetview, "name", "kind")[1:]) == ("codex-b", [("queued", "restart")])


def test_one_worker_tries_first_and_the_others_wait_on_if_it_is_refused(sim, fleetview):
    configure(sim, fleetview, resume=True)
    names = [f"agent-{number}" for number in range(3)]
    panes = [sim.start("codex", name) for name in names]
    sim.spend("codex", resets_at=time.time() + 7200)
    for name, pane in zip(names, panes, strict=True):
        sim.say(pane, "migrate #short")
        fleetview.until(name, outcome="backend_exhausted")
    start_daemon(fleetview)
    fleetview("unquarantine", "codex-a")
    wait_for(lambda: [turn["outcome"] for turn in fleetview.json("turns")] == ["backend_exhausted"] * 4)
    wait_for(lambda: orders(fleetview, "state").count(("waiting",)) == 3)
    assert sum(received_by(fleetview, name).count(GO_ON) for name in names) == 1

    sim.refill("codex")
    fleetview("unquarantine", "codex-a")
    for name in names:
        fleetview.until(name, outcome="completed")


def test_a_crashed_agent_is_restarted_and_one_that_was_ended_on_purpose_is_not(sim, fleetview):
    configure(sim, fleetview, restart=True)
    panes = {name: sim.start("codex", name) for name in ("ended", "crashed")}
    start_daemon(fleetview)
    for (name, pane), number in zip(panes.items(), (signal.SIGTERM, signal.SIGKILL), strict=True):
        succeed(fleetview, "send", name, "migrate #hang")
        wait_for(lambda name=name: received_by(fleetview, name))
        kill(sim.pid(pane), number)
    succeed(fleetview, "wait", "t2", "--follow")
    assert orders(fleetview, "name", "kind") == [("crashed", "restart"), ("crashed", "continue")]
    assert until_worker(fleetview, "ended", state="lost")["needs_operator"]


@pytest.mark.parametrize(
    ("command", "when"), [("set-option", "before"), ("respawn-pane", "before"), ("respawn-pane", "after")]
)
def test_a_move_is_made_once_wherever_its_carrier_is_killed(sim, tmux, fleetview, command, when):
    tmux("set", "-g", "remain-on-exit", "off")
    configure(sim, fleetview, accounts="ab", failover=True)
    pane = sim.start("codex", "api")
    stopped = run_out(sim, fleetview, "api")
    killed_at(sim, fleetview, command, 1, when)
    succeed(fleetview, "wait", stopped, "--follow", "--timeout", "60s")
    assert orders(fleetview, "kind", "state") == [("restart", "done"), ("continue", "done")]
    assert (fleetview.panes()["api"]["id"], received_by(fleetview, "api")) == (pane, ["migrate #short", GO_ON])
    assert (len(fleetview.json("workers")), tmux("show", "-pv", "-t", pane, "remain-on-exit")) == (1, "")


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_restore_starts_one_agent_wherever_its_carrier_is_killed(sim, tmux, fleetview, when):
    configure(sim, fleetview, restore=True)
    sim.start("codex", "api")
    succeed(fleetview, "rename", "api", "parser")
    stopped = succeed(fleetview, "send", "parser", "migrate #hang").stdout.strip()
    wait_for(lambda: received_by(fleetview, "parser"))
    lose_server(tmux, fleetview)
    tmux.start()
    killed_at(sim, fleetview, "new-session", 1, when, env={BOOT_VARIABLE: "the next"})
    start_daemon(fleetview, env={BOOT_VARIABLE: "the next"})
    succeed(fleetview, "wait", stopped, "--follow", "--timeout", "60s")
    assert (len(tmux("list-panes", "-a").splitlines()), len(fleetview.json("workers"))) == (1, 1)
    assert received_by(fleetview, "parser") == ["migrate #hang", GO_ON]


def test_recover_acts_once_whatever_the_settings(sim, fleetview):
    sim.start("claude", "api")
    stopped = crash_in_turn(sim, fleetview, "api")
    assert [(order["id"], order["kind"]) for order in fleetview.json("recover", "--dry-run")] == [(None, "restart")]
    assert [order["state"] for order in fleetview.json("recover")] == ["done"]
    assert fleetview.until("api", outcome="completed")["turn"]["continues"] == stopped
    assert fleetview.json("recover") == []


def test_the_daemon_restores_after_a_reboot_and_not_after_a_killed_server(sim, tmux, fleetview, monkeypatch):
    configure(sim, fleetview, restore=True, restart=True)
    sim.start("codex", "api")
    daemon = start_daemon(fleetview)
    stopped = succeed(fleetview, "send", "api", "migrate #hang").stdout.strip()
    wait_for(lambda: received_by(fleetview, "api"))
    lose_server(tmux, fleetview)
    assert (fleetview("wait", stopped, "--follow").exit_code, fleetview.json("orders")) == (16, [])
    assert worker(fleetview, "api")["needs_operator"]

    kill(daemon.pid)
    start_daemon(fleetview, env={BOOT_VARIABLE: "the next"})
    succeed(fleetview, "wait", stopped, "--follow")
    assert received_by(fleetview, "api") == ["migrate #hang", GO_ON]


def test_doctor_says_when_nothing_would_carry_recovery_out(sim, fleetview):
    configure(sim, fleetview, resume=True)
    sim.start("codex", "api")
    assert "no daemon, console or `watch` is running" in fleetview("doctor").stdout
    start_daemon(fleetview)
    assert "ok    recovery: resume on" in succeed(fleetview, "doctor").stdout
