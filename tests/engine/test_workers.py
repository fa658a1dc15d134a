"""A worker keeps its name, its history and its options through every process, pane and account that it has."""

import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from fleetview.core.model.ids import Ref
from tests.ledger.released import sql
from tests.support.engine import one_server_of
from tests.support.nights import GO_ON, configure, kill, orders, received_by, until_worker, worker
from tests.support.stand_in import shell_script
from tests.support.stored import stored_text
from tests.support.waiting import wait_for

SECRET = "sk-ant-" + "x9Kp" * 8


@pytest.fixture
def caller(sim, monkeypatch):
    """This process can start the simulated agents."""
    for name, value in sim.environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(sim.project)


def succeed(fleetview, *words):
    result = fleetview(*words)
    assert result.exit_code == 0, result.output
    return result


def arguments_of(sim, pane):
    words = psutil.Process(sim.pid(pane)).cmdline()
    return words[next(index for index, word in enumerate(words) if word.endswith(".py")) + 1 :]


def crash_in_turn(sim, fleetview, name):
    pane = fleetview.panes()[name]["id"]
    succeed(fleetview, "send", name, "hello #short", "--wait")
    turn = succeed(fleetview, "send", name, "migrate #hang").stdout.strip()
    wait_for(lambda: "migrate #hang" in received_by(fleetview, name))
    kill(sim.pid(pane))
    until_worker(fleetview, name, state="lost", unfinished=True)
    return turn


# Starting


def test_start_works_on_a_fresh_install_and_keeps_the_environment_off_every_record(
    sim, tmux, fleetview, caller, monkeypatch
):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    started = fleetview.json("start", "claude", "--name", "a#{pid};", "--prompt", "hello #short")
    pane = fleetview.until("a#{pid};", outcome="completed")
    assert (started["state"], started["pane"], started["id"]) == ("running", pane["id"], pane["worker"])
    assert (started["cwd"], started["credential"]) == (str(sim.project.resolve()), "claude")
    assert psutil.Process(sim.pid(pane["id"])).environ()["DEPLOY_TOKEN"] == SECRET
    in_tmux = tmux("list-panes", "-aF", "#{pane_start_command}") + tmux("show-environment", "-t", pane["id"])
    assert (SECRET in in_tmux, SECRET in stored_text()) == (False, False)


def test_start_starts_the_tmux_server_and_names_workers_apart(sim, tmux, fleetview, caller):
    tmux.stop()
    wait_for(lambda: fleetview("status").exit_code == 1)
    assert [fleetview.json("start", "codex")["name"] for _ in range(2)] == ["project", "project-2"]
    assert fleetview("start", "codex", "--name", "project").exit_code == 2


@pytest.mark.parametrize(
    "words",
    [
        ("nonesuch",),
        ("claude", "--dir", "missing"),
        ("claude", "--dir", "~nobodyhere/x"),
        ("claude", "--name", "t4"),
        ("claude", "--", "-p", "hi"),
    ],
)
def test_a_bad_start_makes_nothing(tmux, fleetview, caller, words):
    assert (fleetview("start", *words).exit_code, fleetview.json("workers"), tmux("list-sessions")) == (2, [], "")


def test_an_agent_that_exits_at_once_is_no_success_and_its_words_are_quoted(sim, tmux, fleetview, caller):
    (sim.bin / "claude").write_text("#!/bin/sh\necho no licence\nexit 3\n")
    result = fleetview("start", "claude")
    assert (result.exit_code, "no licence" in result.stderr, tmux("list-sessions")) == (1, True, "")
    assert [found for found in fleetview.json("workers") if found["state"] != "closed"] == []


def test_a_worktree_is_its_own_and_close_leaves_its_work(sim, tmux, fleetview, caller):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    assert fleetview("start", "claude", "--worktree", "fix/login").exit_code == 2
    subprocess.run([*git, "init", "-q"], check=True)
    assert "has no commit yet" in fleetview("start", "claude", "--worktree", "fix/login").stderr
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "first"], check=True)
    started = fleetview.json("start", "claude", "--worktree", "fix/login")
    assert fleetview.until("login", branch="fix/login")["cwd"] == started["cwd"] != str(sim.project)
    (Path(started["cwd"]) / "draft.txt").write_text("work")
    assert fleetview.json("close", "login")["state"] == "closed"
    assert ((Path(started["cwd"]) / "draft.txt").read_text(), tmux("list-sessions")) == ("work", "")


# Ending


def test_an_agent_that_is_quit_is_closed_and_one_that_crashes_is_lost_even_without_its_pane(sim, tmux, fleetview):
    tmux("set", "-g", "remain-on-exit", "off")
    quit_pane = sim.start("claude", "quit")
    sim.start("claude", "crashed")
    crash_in_turn(sim, fleetview, "crashed")
    kill(sim.pid(quit_pane), signal.SIGTERM)
    assert not until_worker(fleetview, "quit", state="closed", pane=None)["needs_operator"]
    assert until_worker(fleetview, "crashed", pane=None)["needs_operator"]
    assert (fleetview.panes(), fleetview("status", "--summary").stdout) == ({}, "1 need you\n")
    assert fleetview("restore", "quit", "--yes").exit_code == 1
    assert not fleetview.json("close", "crashed")["needs_operator"]


def test_close_is_refused_in_a_turn_and_leaves_a_shell_with_its_other_jobs(sim, tmux, fleetview):
    pane = sim.start("claude", "api", under_shell=True)
    agent = sim.pid(pane)
    succeed(fleetview, "send", "api", "task #hang")
    succeed(fleetview, "send", "api", "later", "--queue")
    assert (fleetview("close", "api").exit_code, psutil.pid_exists(agent)) == (1, True)
    assert fleetview.json("close", "api", "--force")["state"] == "closed"
    assert (psutil.pid_exists(agent), orders(fleetview, "state")) == (False, [("cancelled",)])
    assert (tmux("display", "-p", "-t", pane, "#{pane_dead}"), fleetview.panes()) == ("0", {})


def test_a_worker_is_named_by_its_id_and_can_be_renamed(sim, fleetview):
    sim.start("claude", "api")
    sim.start("claude", "web")
    worker_id = worker(fleetview, "api")["id"]
    assert fleetview("rename", worker_id, "web").exit_code == 2
    assert fleetview.json("rename", worker_id, "the parser")["name"] == "the parser"
    assert json.loads(fleetview("send", worker_id, "hi #short", "--wait", "--json").stdout)["name"] == "the parser"
    assert fleetview.panes()["the parser"]["worker"] == worker_id


def test_a_pane_that_is_named_like_a_worker_is_still_that_pane(sim, fleetview):
    sim.start("claude", "first")
    fleetview.until("first", worker="w1")
    pane = sim.start("claude", "w1")
    assert json.loads(fleetview("send", "w1", "hi #short", "--json").stdout)["pane"] == pane


# Restarting


@pytest.mark.parametrize(
    ("agent", "under_shell"), [("claude", False), ("codex", False), ("claude", True), ("codex", "bash --norc")]
)
def test_a_crashed_agent_is_restarted_in_place_and_its_work_continued(sim, tmux, fleetview, agent, under_shell):
    options = {"claude": ["--disallowedTools=Bash"], "codex": ["--sandbox=read-only"]}[agent]
    pane = sim.start(agent, "api", args=options, under_shell=under_shell)
    shell = tmux("display", "-p", "-t", pane, "#{pane_pid}")
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    stopped = crash_in_turn(sim, fleetview, "api")
    before = worker(fleetview, "api")

    after = json.loads(succeed(fleetview, "restart", "api", "--json").stdout)
    assert [after[field] for field in ("id", "pane", "session_id")] == [before["id"], pane, before["session_id"]]
    last = fleetview.until("api", outcome="completed")["turn"]
    assert (last["continues"], received_by(fleetview, "api")) == (stopped, ["hello #short", "migrate #hang", GO_ON])
    assert options[0] in arguments_of(sim, pane)
    assert (len(fleetview.json("workers")), len(fleetview.json("turns", "api"))) == (1, 3)
    assert (tmux("display", "-p", "-t", pane, "#{pane_pid}") == shell) == bool(under_shell)


@pytest.mark.parametrize("under_shell", [False, True])
def test_a_living_agent_keeps_its_pane_although_that_would_close_with_it(sim, tmux, fleetview, under_shell):
    tmux("set", "-g", "remain-on-exit", "off")
    pane = sim.start("claude", "api", under_shell=under_shell, env={"DEPLOY_TOKEN": SECRET})
    succeed(fleetview, "send", "api", "hello #short", "--wait")
    old = sim.pid(pane)
    assert fleetview.json("restart", "api")["pane"] == pane
    assert (sim.pid(pane) != old, psutil.Process(sim.pid(pane)).environ()["DEPLOY_TOKEN"]) == (True, SECRET)
    assert (tmux("show", "-pv", "-t", pane, "remain-on-exit"), received_by(fleetview, "api")) == ("", ["hello #short"])
    assert SECRET not in stored_text()


def test_a_restart_is_refused_in_a_turn_unless_it_is_forced(sim, fleetview):
    sim.start("claude", "api")
    turn = succeed(fleetview, "send", "api", "migrate #hang").stdout.strip()
    assert fleetview("restart", "api").exit_code == 1
    succeed(fleetview, "restart", "api", "--force")
    assert fleetview.until("api", outcome="completed")["turn"]["continues"] == turn


def test_a_restart_makes_a_pane_for_one_that_has_closed_since_the_last_pass(sim, tmux, fleetview):
    pane = sim.start("claude", "api")
    crash_in_turn(sim, fleetview, "api")
    with one_server_of(tmux) as server:
        server.poll()
        tmux("kill-pane", "-t", pane)
        restarted = server.restart(Ref("api"), continues=False).worker
    assert restarted.pane not in (None, pane)


def test_work_that_is_not_continued_is_flagged(sim, fleetview):
    sim.start("claude", "api")
    crash_in_turn(sim, fleetview, "api")
    restarted = fleetview.json("restart", "api", "--no-continue")
    assert (restarted["state"], restarted["unfinished"], restarted["needs_operator"]) == ("running", True, True)
    assert GO_ON not in received_by(fleetview, "api")
    succeed(fleetview, "recover", "api")
    fleetview.until("api", outcome="completed", needs_operator=False)


@pytest.mark.parametrize("shell", ["sh -i", "bash --norc"])
@pytest.mark.parametrize("keys", ["echo half", "echo whole\n"])
def test_nothing_is_typed_into_a_shell_that_someone_has_used(sim, tmux, fleetview, keys, shell):
    """A plain `sh` does not even show what is typed, as the killed agent has left the terminal."""
    pane = sim.start("claude", "api", under_shell=shell)
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    crash_in_turn(sim, fleetview, "api")
    wait_for(lambda: "shell_screen" in sql(fleetview.ledger, "SELECT details FROM workers")[0][0])
    sim.press(pane, keys)
    result = fleetview("restart", "api")
    assert (result.exit_code, "its shell" in result.stderr, "launcher" in tmux.show(pane)) == (1, True, False)
    assert fleetview.json("restore", "api", "--yes")[0]["pane"] != pane
    assert fleetview.until("api", outcome="completed")["worker"] == "w1"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_conversation_moves_to_another_account_and_back(sim, fleetview, agent):
    configure(sim, fleetview, agent, "ab")
    pane = sim.start(agent, "api")
    assert fleetview("send", "api", "migrate #late-limit", "--wait").exit_code == 10
    assert fleetview("restart", "api", "--credential", f"{agent}-a").exit_code == 3
    assert fleetview.json("restart", "api")["credential"] == f"{agent}-b"
    fleetview.until("api", outcome="completed")
    fleetview("unquarantine", f"{agent}-a")
    succeed(fleetview, "restart", "api", "--credential", f"{agent}-a")
    succeed(fleetview, "send", "api", "again #short", "--wait")

    assert [(found["id"], found["credential"]) for found in fleetview.panes().values()] == [(pane, f"{agent}-a")]
    assert [turn["credential"][-1] for turn in fleetview.json("turns")] == ["a", "b", "a"]
    assert received_by(fleetview, "api") == ["migrate #late-limit", GO_ON, "again #short"]


def test_a_key_that_was_only_seen_is_not_used_again(sim, fleetview):
    pane = sim.start("claude", "api", env={"ANTHROPIC_API_KEY": SECRET})
    old = sim.pid(pane)
    result = fleetview("restart", "api")
    assert (result.exit_code, "key_variable" in result.stderr, sim.pid(pane)) == (1, True, old)


def test_a_restart_whose_agent_does_not_come_up_fails_and_can_be_tried_again(sim, fleetview):
    pane = sim.start("claude", "api")
    crash_in_turn(sim, fleetview, "api")
    programs = {file: file.read_text() for file in (sim.bin / "claude", sim.bin / "claude.py")}
    (sim.bin / "claude").write_text("#!/bin/sh\nexit 3\n")
    (sim.bin / "claude.py").write_text("raise SystemExit(3)")
    result = fleetview("restart", "api")
    assert (result.exit_code, "as soon as" in result.stderr) == (1, True)
    until_worker(fleetview, "api", state="lost", needs_operator=True)
    for file, text in programs.items():
        file.write_text(text)
    assert fleetview.json("restart", "api")["pane"] == pane


def test_a_conversation_that_is_resumed_by_hand_is_the_same_worker_and_is_not_restored(sim, tmux, fleetview):
    pane = sim.start("claude", "api")
    crash_in_turn(sim, fleetview, "api")
    lost = worker(fleetview, "api")
    tmux("kill-pane", "-t", pane)
    sim.start("claude", "again", args=["--resume", lost["session_id"]])
    fleetview.until("again", session_id=lost["session_id"])
    assert [found["state"] for found in fleetview.json("workers") if found["state"] != "closed"] == ["running"]


# Restoring


def lose_server(tmux, fleetview):
    tmux.stop()
    wait_for(lambda: all(found["pane"] is None for found in fleetview.json("workers")))


def test_restore_brings_back_what_went_with_the_server_and_only_with_yes(sim, tmux, fleetview):
    for name, agent in {"busy": "claude", "idle": "codex", "closed": "claude"}.items():
        sim.start(agent, name)
        succeed(fleetview, "send", name, "hello #short", "--wait")
    succeed(fleetview, "close", "closed")
    stopped = succeed(fleetview, "send", "busy", "migrate #hang").stdout.strip()
    succeed(fleetview, "send", "busy", "afterwards #short", "--queue")
    sessions = {name: pane["session_id"] for name, pane in fleetview.panes().items()}
    lose_server(tmux, fleetview)

    assert [(found["name"], found["unfinished"]) for found in fleetview.json("restore")] == [
        ("busy", True),
        ("idle", False),
    ]
    assert fleetview("status").exit_code == 1
    at_once = [fleetview.start("restore", "--yes") for _ in range(2)]
    assert [command.wait(timeout=60) for command in at_once] == [0, 0]
    assert fleetview.json("restore", "--yes") == []

    succeed(fleetview, "wait", "o1")
    wait_for(lambda: {name: pane["session_id"] for name, pane in fleetview.panes().items()} == sessions)
    assert sorted(tmux("list-panes", "-aF", "#{session_name}").split()) == ["busy", "idle"]
    assert received_by(fleetview, "busy") == ["hello #short", "migrate #hang", GO_ON, "afterwards #short"]
    assert received_by(fleetview, "idle") == ["hello #short"]
    assert [turn["continues"] for turn in fleetview.json("turns", "busy")] == [None, None, stopped, None]


def test_restore_stops_after_three_failures_in_a_row(sim, tmux, fleetview):
    folder = sim.home / "gone"
    folder.mkdir()
    for number in range(4):
        sim.start("claude", f"agent-{number}", cwd=folder)
    wait_for(lambda: len(fleetview.panes()) == 4)
    lose_server(tmux, fleetview)
    folder.rmdir()
    result = fleetview("restore", "--yes")
    assert (result.exit_code, orders(fleetview, "state")) == (1, [("failed",)] * 3)
    assert "1 more" in result.stderr


def test_agents_that_a_shutdown_ends_before_their_server_are_still_restored(sim, tmux, fleetview):
    panes = [sim.start("claude", name) for name in ("one", "two")]
    watch = fleetview.watch()
    wait_for(lambda: len(watch.events) >= 2)
    for pane in panes:
        kill(sim.pid(pane), signal.SIGTERM)
    wait_for(lambda: {found["state"] for found in fleetview.json("workers")} == {"closed"})
    lose_server(tmux, fleetview)
    assert [found["name"] for found in fleetview.json("restore")] == ["one", "two"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agents_last_frame_is_not_taken_for_the_prompt_of_a_shell_that_is_slow_to_draw_it(sim, fleetview, agent):
    """tmux would wake a shell that was the pane's own process."""
    outer = shell_script("outer", "env", "PS1=$ ", "bash", "--norc")
    shell = psutil.Process(sim.pid(sim.start(agent, "api", under_shell=outer)))
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    succeed(fleetview, "send", "api", "migrate #hang")
    wait_for(lambda: "migrate #hang" in received_by(fleetview, "api"))
    shell.suspend()
    kill(shell.children()[0].pid)
    wait_for(lambda: sql(fleetview.ledger, "SELECT state FROM workers") == [("lost",)])
    shell.resume()
    succeed(fleetview, "restart", "api")
    fleetview.until("api", outcome="completed")
