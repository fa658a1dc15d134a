"""Orders and recovery where something else happens in the middle: an operator, a death, or a loss."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.engine.test_recovery import run_out
from tests.engine.test_workers import SECRET, caller, crash_in_turn, lose_server, succeed  # noqa: F401
from tests.support.nights import (
    configure,
    kill,
    killed_at,
    orders,
    start_daemon,
    until_orders,
    until_worker,
)
from tests.support.stored import stored_text
from tests.support.waiting import wait_for


def test_a_move_changes_the_credential_that_a_pane_option_names(sim, tmux, fleetview):
    configure(sim, fleetview, accounts="ab", failover=True)
    tmux("set", "-p", "-t", sim.start("codex", "api"), "@fleetview-credential", "codex-a")
    stopped = run_out(sim, fleetview, "api")
    assert fleetview.json("wait", stopped, "--follow", "--timeout", "40s")["credential"] == "codex-b"


@pytest.mark.parametrize("lost", ["option", "conversation"])
def test_a_restart_that_has_lost_something_sets_no_queue_to_work(sim, fleetview, lost):
    option = "--settings=" + json.dumps({"env": {"TOKEN": SECRET}, "permissions": {"deny": ["Bash"]}})
    sim.start("claude", "api", args=[option] if lost == "option" else [])
    succeed(fleetview, "send", "api", "hello #short", "--wait")
    succeed(fleetview, "send", "api", "now commit it #short", "--queue")
    flags = []
    if lost == "conversation":
        Path(fleetview.panes()["api"]["transcript"]).unlink()
        flags = ["--force"]
    assert "its prompts are held" in succeed(fleetview, "restart", "api", *flags).stderr
    assert orders(fleetview, "state", "held")[0] == ("waiting", True)

    succeed(fleetview, "send", "api", "by hand #short", "--wait")
    succeed(fleetview, "wait", "o1", "--timeout", "30s")
    assert SECRET not in stored_text()


def test_a_worker_whose_conversation_was_cleared_is_not_continued_and_can_be_restarted(sim, fleetview):
    configure(sim, fleetview, "claude", resume=True)
    pane = sim.start("claude", "api")
    start_daemon(fleetview)
    run_out(sim, fleetview, "api", "claude")
    sim.say(pane, "/clear")
    until_orders(fleetview, [("continue", "cancelled")])
    assert not fleetview.json("restart", "api")["unfinished"]


def test_a_continuation_whose_agent_has_died_does_not_hide_that(sim, fleetview):
    pane = sim.start("codex", "api")
    start_daemon(fleetview)
    run_out(sim, fleetview, "api")
    succeed(fleetview, "recover", "api")
    kill(sim.pid(pane))
    until_worker(fleetview, "api", state="lost", needs_operator=True)


def test_orders_that_are_cancelled_because_their_agent_has_gone_notify(sim, fleetview, home):
    log = home / "notified"
    command = json.dumps(["sh", "-c", 'cat >> "$0"', str(log)])
    configure(sim, fleetview, retry=True, backoff=3000, extra=f"[notifications]\ncommand = {command}\ndebounce = 0")
    pane = sim.start("codex", "api", under_shell=True)
    start_daemon(fleetview)
    fleetview("send", "api", "task #overloaded", "--wait")
    kill(sim.pid(pane))
    wait_for(lambda: log.exists() and "has exited" in log.read_text())
    until_orders(fleetview, [("continue", "cancelled")])


@pytest.mark.parametrize("how", ["interrupt", "send", "close"])
def test_an_operator_takes_over_from_a_move_that_was_left_half_done(sim, fleetview, how):
    configure(sim, fleetview, accounts="ab", failover=True)
    sim.start("codex", "api")
    run_out(sim, fleetview, "api")
    killed_at(sim, fleetview, "respawn-pane", 1, "after")
    fleetview.until("api", credential="codex-b")
    succeed(fleetview, *{"send": ["send", "api", "instead #short"]}.get(how, [how, "api"]))
    start_daemon(fleetview)
    until_orders(fleetview, [("restart", "done")])


def test_a_command_that_waits_finishes_the_restarts_that_it_has_begun(sim, fleetview):
    configure(sim, fleetview, accounts="ab", failover=True)
    sim.start("codex", "api")
    sim.start("codex", "other", account="b")
    run_out(sim, fleetview, "api")
    succeed(fleetview, "send", "other", "quick #short", "--queue", "--wait")
    assert ("restart", "done") in orders(fleetview, "kind", "state")


def test_a_forced_restart_does_not_wait_for_a_prompt_that_is_half_typed(sim, tmux, fleetview):
    pane = sim.start("claude", "api")
    succeed(fleetview, "send", "api", "hello #short", "--wait")
    succeed(fleetview, "send", "api", "task #short", "--queue")
    killed_at(sim, fleetview, "load-buffer", 1, "after")
    tmux("copy-mode", "-t", pane)
    start_daemon(fleetview)
    until_orders(fleetview, [("running", "api is in copy mode")], "state", "waits_for")
    assert fleetview.start("restart", "api", "--force", "--no-continue").wait(timeout=40) == 0
    assert orders(fleetview, "state") == [("failed",), ("done",)]


def test_a_suspended_agent_is_not_restarted(sim, tmux, fleetview):
    pane = sim.start("claude", "api", under_shell="bash --norc")
    agent = sim.pid(pane)
    sim.press(pane, "\x1a")
    tmux.wait_to_show(pane, "Stopped")
    result = fleetview("restart", "api")
    assert (result.exit_code, "suspended" in result.stderr, sim.pid(pane)) == (1, True, agent)


def test_a_continuation_has_what_is_left_of_the_step_budget(sim, fleetview):
    configure(sim, fleetview, retry=True, prompt="go on #loop\n")
    sim.start("codex", "api")
    words = ("task #overloaded", "--max-steps", "2", "--wait", "--follow", "--timeout", "30s")
    assert fleetview("send", "api", *words).exit_code == 14


def test_recover_fails_with_its_order(sim, fleetview):
    sim.start("claude", "api")
    crash_in_turn(sim, fleetview, "api")
    (sim.bin / "claude.py").write_text("raise SystemExit(3)")
    assert (fleetview("recover", "api").exit_code, orders(fleetview, "state")) == (1, [("failed",)])


def test_a_secret_in_the_continuation_is_refused(sim, fleetview, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    configure(sim, fleetview, prompt=f"go on with {SECRET}")
    result = fleetview("status")
    assert (result.exit_code, SECRET in result.output) == (2, False)


def test_two_workers_do_not_share_a_worktree(fleetview, caller):  # noqa: F811
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    assert [fleetview("start", "claude", "--worktree", "fix").exit_code for _ in range(2)] == [0, 1]


def test_restore_takes_the_last_server_that_had_workers(sim, tmux, fleetview):
    for name in ("last month", "yesterday", None):
        if name:
            sim.start("claude", name)
            fleetview.until(name)
        lose_server(tmux, fleetview)
        wait_for(lambda: fleetview("status").exit_code == 1)
        tmux.start()
    assert [found["name"] for found in fleetview.json("restore")] == ["yesterday"]
    succeed(fleetview, "restore", "--yes")
    assert (fleetview.json("restore"), len(fleetview.json("restore", "last month"))) == ([], 1)
