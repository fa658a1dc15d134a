"""The turns of agents that `run` becomes, where no pane's watcher records them."""

import json
import os
import pty
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from fleetview.demo.launchers import FOLDER_VARIABLES
from fleetview.engine.paneless import passes
from tests.support.stored import stored_text
from tests.support.waiting import wait_for

HEADLESS = {"claude": "-p", "codex": "exec"}
SECRET = "correct horse battery staple 7"


class Cron:
    """Starts agents outside tmux, with and without `run`."""

    def __init__(self, fleetview, sim):
        self.fleetview, self.sim = fleetview, sim

    def name_accounts(self, agent, accounts="a"):
        entry = '[[credentials]]\nname = "{0}-{1}"\nagent = "{0}"\nfolder = "{2}"\n'
        self.fleetview.configure("".join(entry.format(agent, one, self.sim.folder(agent, one)) for one in accounts))

    def start(self, agent, *arguments, env=None, **options):
        env = self.sim.environment() | (env or {})
        return self.fleetview.start("run", agent, *arguments, env=env, cwd=self.sim.project, **options)

    def run(self, agent, *arguments, **options):
        process = self.start(agent, HEADLESS[agent], *arguments, **options)
        process.wait()
        return process

    def start_waiting(self, agent):
        """A run that has become its agent, and reads its prompt from its standard input."""
        process = self.start(agent, HEADLESS[agent], stdin=subprocess.PIPE)

        def has_become_its_agent():
            words = psutil.Process(process.pid).cmdline()  # there are none in the middle of an exec
            return words and "run" not in words

        wait_for(lambda: has_become_its_agent() and self.noted())
        return process

    def by_hand(self, agent, *arguments):
        env = os.environ | self.sim.environment() | {FOLDER_VARIABLES[agent]: str(self.sim.folder(agent))}
        command = [self.sim.bin / agent, HEADLESS[agent], *arguments]
        subprocess.run(command, env=env, cwd=self.sim.project, capture_output=True, check=False)

    def command_line(self, *words):
        variables = [f"{name}={value}" for name, value in self.sim.environment().items()]
        return ["env", *variables, *self.fleetview.argv("run", *words)]

    def turns(self):
        return self.fleetview.json("turns", "--extended")

    def outcomes(self):
        return sorted((turn["prompt"], turn["outcome"]) for turn in self.turns())

    def workers(self):
        return self.fleetview.json("workers")

    def noted(self):
        with closing(sqlite3.connect(self.fleetview.ledger)) as ledger:
            return ledger.execute("SELECT count(*) FROM runs WHERE socket = ''").fetchone()[0]

    def is_written(self, text):
        return any(text in path.read_text() for path in self.sim.home.glob("c*-*/**/*.jsonl"))


def pick_on_another_server(home):
    command = [sys.executable, "-m", "fleetview", "-S", home / "no.sock", "pick", "--agent", "claude"]
    return subprocess.run(command, capture_output=True, check=False).returncode


@pytest.fixture
def cron(fleetview, sim):
    cron = Cron(fleetview, sim)
    cron.name_accounts("claude")
    return cron


@pytest.mark.parametrize("agent", HEADLESS)
def test_a_limit_quarantines_before_the_next_run_chooses(cron, sim, fleetview, agent):
    cron.name_accounts(agent, "ab")
    sim.spend(agent, "a")
    assert [cron.run(agent, f"job {number}").returncode for number in range(3)] == [1, 0, 0]
    assert [(turn["pane"], turn["credential"], turn["outcome"]) for turn in cron.turns()] == [
        ("", f"{agent}-a", "backend_exhausted"),
        ("", f"{agent}-b", "completed"),
        ("", f"{agent}-b", "completed"),
    ]
    assert fleetview.json("turns") == []
    assert [(worker["state"], worker["pane"]) for worker in cron.workers()] == [("closed", None)] * 3
    assert cron.noted() == 0


def test_a_command_on_another_server_reads_it_and_masks_its_secrets(cron, fleetview, home):
    cron.run("claude", f"use {SECRET} #limit", env={"DEPLOY_PASSWORD": SECRET})
    assert pick_on_another_server(home) == 3
    assert cron.outcomes() == [("use ******* ***** ******* ****** * #limit", "backend_exhausted")]
    assert SECRET not in stored_text()


def test_read_only_writes_nothing(cron, fleetview):
    cron.run("claude", "job #limit")
    before = fleetview.ledger.read_bytes()
    assert fleetview("--read-only", "turns", "--extended").exit_code == 0
    assert (fleetview.ledger.read_bytes(), cron.noted()) == (before, 1)


def test_it_settles_once_under_many_commands(cron, fleetview):
    cron.run("claude", "job")
    commands = [fleetview.start("turns", "--extended", "--json") for _ in range(5)]
    assert [len(json.load(command.stdout)) for command in commands] == [1] * 5
    watch = fleetview.watch("--extended", "--after", "0")
    wait_for(lambda: any(event["type"] == "worker" for event in watch.events))
    assert [event["type"] for event in watch.events if event.get("turn")] == ["turn_started", "turn_settled"]


@pytest.mark.parametrize("agent", HEADLESS)
def test_runs_at_once_keep_their_own_turns(cron, agent):
    cron.name_accounts(agent)
    prompts = [f"#tools job {number}" for number in (1, 10, 100)]
    runs = {prompt: cron.start(agent, HEADLESS[agent], prompt) for prompt in prompts}
    for process in runs.values():
        process.wait()
    assert {turn["prompt"]: turn["name"] for turn in cron.turns()} == {
        prompt: f"{agent}-{process.pid}" for prompt, process in runs.items()
    }


def test_runs_that_cannot_be_told_apart_still_quarantine(cron, fleetview):
    runs = [cron.start_waiting("claude") for _ in range(2)]
    runs[1].communicate("job #limit")
    runs[0].kill()
    runs[0].wait()
    assert fleetview.quarantined() == ["claude-a"]
    assert cron.outcomes() == [("job #limit", "backend_exhausted")]


def test_a_killed_run_has_exited_and_wait_sees_it(cron, fleetview):
    process = cron.start("claude", "-p", "job #hang")
    [turn] = wait_for(cron.turns)
    assert (turn["outcome"], fleetview.tmux.spawn("cat") and fleetview.panes()) == ("open", {})
    waiting = fleetview.start("wait", turn["id"], "--json")
    process.kill()
    assert "worker_exited" in waiting.stdout.read()
    assert [worker["state"] for worker in cron.workers()] == ["closed"]


def test_a_run_with_no_transcript_takes_nobody_elses(cron, fleetview, monkeypatch):
    process = cron.start_waiting("claude")
    process.kill()
    process.wait()
    assert cron.turns() == []
    cron.by_hand("claude", "job #limit")
    assert (cron.turns(), cron.noted()) == ([], 1)
    monkeypatch.setattr(passes, "_WRITTEN_AFTER_DEATH", 0)
    assert (cron.turns(), cron.workers(), fleetview.quarantined(), cron.noted()) == ([], [], [], 0)


def test_a_run_that_fails_to_start_does_not_take_another_prompt(cron, fleetview):
    assert cron.run("claude", "my job", "--resume", "unknown").returncode == 1
    cron.by_hand("claude", "their job #limit")
    assert (cron.turns(), fleetview.quarantined()) == ([], [])


def test_a_later_conversation_with_the_same_prompt_is_not_the_runs(cron, sim, fleetview):
    cron.run("claude", "job")
    sim.spend("claude")
    cron.by_hand("claude", "job")
    assert (cron.outcomes(), fleetview.quarantined()) == ([("job", "completed")], [])


def test_only_its_own_turn_of_a_resumed_conversation_is_the_runs(cron, sim, fleetview):
    cron.by_hand("claude", "earlier #limit")
    [transcript] = sim.folder("claude").glob("projects/*/*.jsonl")
    cron.run("claude", "mine #short", "--resume", transcript.stem)
    cron.by_hand("claude", "later #limit", "--resume", transcript.stem)
    assert (cron.outcomes(), fleetview.quarantined()) == ([("mine #short", "completed")], [])


def test_an_interactive_neighbour_keeps_its_turn(cron, sim, fleetview):
    pane = sim.start("claude", "api")
    process = cron.start_waiting("claude")
    sim.say(pane, "theirs")
    wait_for(lambda: cron.is_written("theirs"))
    process.communicate("mine")
    fleetview.until("api", outcome="completed")
    assert {turn["prompt"]: turn["pane"] for turn in cron.turns()} == {"theirs": pane, "mine": ""}


def test_a_run_in_a_watched_pane_is_that_panes(cron, tmux, sim, fleetview):
    pane = tmux.spawn(*cron.command_line("claude", "-p"), name="api", cwd=sim.project)
    fleetview.until("api", agent="claude")
    watch = fleetview.watch()
    wait_for(lambda: watch.events)
    sim.press(pane, "job\r\x04")
    wait_for(lambda: any(event["type"] == "turn_settled" for event in watch.events))
    wait_for(lambda: cron.noted() == 0)
    assert ([turn["pane"] for turn in cron.turns()], len(cron.workers())) == ([pane], 1)


def test_a_pane_that_was_seen_before_its_transcript_gets_its_turn(cron, tmux, sim, fleetview, home):
    cron.name_accounts("codex")
    os.mkfifo(home / "prompt")
    line = shlex.join(cron.command_line("codex", "exec"))
    pane = tmux.spawn("sh", "-c", f"cat {home}/prompt | {line} >/dev/null; echo over; cat", name="api", cwd=sim.project)
    fleetview.until("api", agent="codex")
    (home / "prompt").write_text("job #limit")
    tmux.wait_to_show(pane, "over")
    assert [(turn["pane"], turn["outcome"]) for turn in cron.turns()] == [(pane, "backend_exhausted")]
    assert (len(cron.workers()), fleetview.quarantined()) == (1, ["codex-a"])


def test_the_limit_of_a_living_run_on_an_unwatched_server_quarantines(cron, tmux, sim, fleetview, home):
    pane = tmux.spawn(*cron.command_line("claude", "job #limit"), name="api", cwd=sim.project)
    wait_for(lambda: cron.is_written("rate_limit"))
    assert pick_on_another_server(home) == 3
    fleetview.until("api", outcome="backend_exhausted")
    assert ([turn["pane"] for turn in cron.turns()], len(cron.workers()), cron.noted()) == ([pane], 1, 0)


def test_a_run_in_a_pane_that_nobody_saw_is_recorded(cron, tmux, sim):
    line = shlex.join(cron.command_line("claude", "-p", "job #limit"))
    pane = tmux.spawn("sh", "-c", f"{line}; echo over; cat", cwd=sim.project)
    tmux.wait_to_show(pane, "over")
    assert cron.outcomes() == [("job #limit", "backend_exhausted")]


def test_an_interactive_run_outside_tmux_is_recorded_and_never_typed_into(cron, fleetview):
    keyboard, terminal = pty.openpty()
    process = cron.start("claude", "first #short", stdin=terminal, stdout=subprocess.DEVNULL)
    wait_for(lambda: cron.outcomes() == [("first #short", "completed")])
    os.write(keyboard, b"\x1b[200~second #limit\x1b[201~\r")
    wait_for(fleetview.quarantined)
    [worker] = cron.workers()
    assert (len(cron.turns()), worker["state"], worker["pane"]) == (2, "running", None)
    for words in (("restart", worker["id"]), ("send", worker["id"], "go on", "--queue")):
        assert "runs in no pane" in fleetview(*words).output
    process.kill()
    process.wait()
    assert [worker["state"] for worker in cron.workers()] == ["closed"]
    os.close(keyboard)
    os.close(terminal)
