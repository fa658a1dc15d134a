"""Agents that leave their pane's process, move to a worktree, erase their arguments or fail at once."""

import re
import shlex
import subprocess
import time
from datetime import UTC, datetime

import psutil
import pytest

from tests.support.engine import monitor_of
from tests.support.scripted import RULE, answer, as_bytes, at_rest, at_work, limit, prompt, tool_step
from tests.support.stand_in import StandIn, install, shell_script
from tests.support.waiting import wait_for

CREDIT = '400 {"type":"error","error":{"message":"Your credit balance is too low to access the Anthropic API."}}'


def write(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(as_bytes(rows))


class ClaudeFolder:
    """The files that Claude Code and its daemon keep."""

    def __init__(self, home):
        self.home = home
        self.path = home / ".claude"
        self.processes = []

    def transcript(self, session):
        return self.path / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(self.home)) / f"{session}.jsonl"

    def session(self, pid, session, **fields):
        file = self.path / f"sessions/{pid}.json"
        file.unlink(missing_ok=True)
        write(file, {"pid": pid, "sessionId": session, "cwd": str(self.home), "status": "busy", **fields})

    def start_job(self, job, name="parser work", **variables):
        """The `variables` are its daemon's, and do not show in its own process."""
        if not self.processes:
            daemon = self._start("daemon", variables)
            write(self.path / "daemon/roster.json", {"supervisorPid": daemon.pid})
        process = self._start("bg-spare", {"CLAUDE_CODE_SESSION_KIND": "bg"})
        self.session(process.pid, f"{job}-0", jobId=job, name=name)
        return process

    def _start(self, subcommand, variables):
        environment = {"HOME": str(self.home), **variables}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([*install("claude"), subcommand], env=environment, cwd=self.home, **pipes)
        process.stdout.read(1)
        self.processes.append(process)
        return process


@pytest.fixture
def claude(home):
    folder = ClaudeFolder(home)
    yield folder
    for process in folder.processes:
        process.kill()
        process.communicate()


def hand_over(tmux, fleetview, claude, **variables):
    """A turn that `/background` has given to a job, which has yet to write its copy of the rows."""
    rows = [*prompt("fix the parser"), *tool_step("Looking.")]
    api = StandIn(tmux, "claude", rows=at_work("❯ fix the parser"))
    claude.session(api.pid, "old")
    write(claude.transcript("old"), *rows)
    fleetview.until("api", outcome="open")
    job = claude.start_job("8153f1ed", **variables)
    write(claude.transcript("old"), {"type": "continued-in", "continuedInSessionId": "8153f1ed-0"})
    return api, job, rows


def outcomes(fleetview):
    return [turn["outcome"] for turn in fleetview.json("turns")]


@pytest.mark.parametrize("pane_closes", [False, True])
def test_a_turn_that_goes_to_the_background_is_followed_to_its_end(tmux, fleetview, claude, pane_closes):
    api, _, rows = hand_over(tmux, fleetview, claude)
    tmux.kill(api.id)
    if pane_closes:
        tmux("kill-pane", "-t", api.id)
    assert outcomes(fleetview) == ["open"]
    write(claude.transcript("8153f1ed-0"), *rows, *answer("Fixed."))
    wait_for(lambda: outcomes(fleetview) == ["completed"])
    (turn,) = fleetview.json("turns")
    assert (turn["answer"], turn["session_id"]) == ("Fixed.", "8153f1ed-0")


@pytest.mark.parametrize(("status", "is_typed"), [("idle", True), ("", False)])
def test_a_crashed_turn_with_no_end_takes_a_prompt_if_claude_says_it_is_idle(tmux, fleetview, claude, status, is_typed):
    """As Claude Code 2.1.358 draws a resumed conversation in auto mode. A streaming answer can look the same."""
    earlier = ["❯ hello", "", "● Hi! Ready when you are.", "", "✻ Cogitated for 0s · done 10:34 AM", ""]
    unfinished = ["❯ fix the parser", "", "● Let me check what the workflow defines.", "", "  Listed 1 directory", ""]
    box = [RULE[:60], "❯ ", RULE[:60], "  ⏵⏵ auto mode on (shift+tab to cycle)"]
    api = StandIn(tmux, "claude", rows=[*earlier, *unfinished, *box])
    claude.session(api.pid, "old", status="idle")
    write(claude.transcript("old"), *prompt("fix the parser", at=time.time() - 600))
    fleetview.until("api", outcome="worker_exited")
    claude.session(api.pid, "old", status=status)
    fleetview("send", "api", "go on", "--timeout", "1")
    assert ("go on" in [turn["prompt"] for turn in fleetview.json("turns")]) is is_typed


def test_a_background_turn_fails_when_its_job_dies(tmux, fleetview, claude):
    api, job, _ = hand_over(tmux, fleetview, claude)
    tmux.kill(api.id)
    fleetview.until("api", state="dead", outcome="open")
    job.kill()
    fleetview.until("api", outcome="worker_exited")


def test_a_background_turns_limit_is_the_daemons_and_not_the_panes(tmux, fleetview, claude):
    api, _, rows = hand_over(tmux, fleetview, claude, ANTHROPIC_AUTH_TOKEN="made-up-token")
    tmux.kill(api.id)
    write(claude.transcript("8153f1ed-0"), *rows, *limit())
    fleetview.until("api", outcome="backend_exhausted")
    (quarantined,) = fleetview.quarantined()
    assert quarantined.startswith("claude-key-")


def test_the_list_of_agents_says_nothing_of_the_turn_that_was_left_for_it(tmux, fleetview, claude):
    fleetview.configure("[timers]\ngrace = 0.1\n")
    api, _, rows = hand_over(tmux, fleetview, claude)
    claude.session(api.pid, "old", parkedJobId="8153f1ed")
    api.do(f"print('\\033[2J\\033[H' + {chr(10).join(at_rest())!r})")
    tmux("select-pane", "-t", api.id, "-T", "claude agents")
    grace_is_long_over = time.monotonic() + 1.5
    wait_for(lambda: outcomes(fleetview) != ["open"] or time.monotonic() > grace_is_long_over)
    write(claude.transcript("8153f1ed-0"), *rows, *answer("Fixed."))
    fleetview.until("api", outcome="completed", session_id="8153f1ed-0")


def test_an_attached_pane_follows_the_job_that_its_title_names(tmux, fleetview, claude):
    claude.start_job("8153f1ed")
    claude.start_job("b4ef5c4f", name="the docs")
    api = StandIn(tmux, "claude", "attach", "8153", rows=at_rest())
    fleetview.until("api", session_id="8153f1ed-0", credential="claude")
    tmux("select-pane", "-t", api.id, "-T", "✳ the docs")
    fleetview.until("api", session_id="b4ef5c4f-0")


def test_what_a_chore_starts_is_not_the_panes_agent(tmux, fleetview):
    chore = StandIn(tmux, "claude", "agents")
    chore.do(f"import subprocess; subprocess.Popen({[*install('claude'), '--session-id', 'a']!r}, stdin=-1, stdout=-1)")
    assert fleetview.panes() == {}


def make_worktree(folder, branch):
    git = folder.parent / f"git-{branch}"
    git.mkdir(parents=True)
    (git / "HEAD").write_text(f"ref: refs/heads/{branch}\n")
    folder.mkdir()
    (folder / ".git").write_text(f"gitdir: {git}\n")
    return folder


def test_a_running_watcher_follows_an_agent_into_a_worktree(tmux, home):
    worktree = make_worktree(home / "feat", "worktree-feat")
    api = StandIn(tmux, "gemini", "-w", "feat")
    with monitor_of(tmux) as monitor:
        assert monitor.poll().panes[0].cwd == str(home)
        api.do(f"os.chdir({str(worktree)!r}); print('moved')")
        wait_for(
            lambda: [(pane.cwd, pane.branch) for pane in monitor.poll().panes] == [(str(worktree), "worktree-feat")]
        )


def test_codex_works_in_a_worktree_that_its_process_never_enters(tmux, fleetview, home):
    worktree = make_worktree(home / ".codex/worktrees/26cc/project", "feat")
    StandIn(tmux, "codex", "--worktree", rows=["  GPT · ~/.codex/worktrees/26cc/project", "  ? for shortcuts"])
    fleetview.until("api", cwd=str(worktree), branch="feat")


def test_codex_works_in_the_folder_that_it_is_told_to(tmux, fleetview, home):
    worktree = make_worktree(home / "other", "feat")
    StandIn(tmux, "codex", "-C", "other")
    fleetview.until("api", cwd=str(worktree), branch="feat")


@pytest.mark.parametrize(
    ("program", "printed", "outcome"),
    [
        ("pi", CREDIT, "backend_exhausted"),
        ("gemini", "An unexpected critical error occurred: API key not valid. (Status: 400)", "backend_error"),
    ],
)
def test_a_headless_run_that_failed_before_it_was_seen_is_a_failed_turn(
    tmux, fleetview, home, program, printed, outcome
):
    # tmux may lose what a program prints in the instant of its exit, so this one is ended afterwards.
    script = shell_script(program, "sh", "-c", f"echo {shlex.quote(printed)}; read _")
    pane = tmux.spawn(script, "-p", "hi", name="api")
    tmux.wait_to_show(pane, "400")
    tmux.kill(pane)
    fleetview.until("api", outcome=outcome)


def pi_session(home, name, asked, error):
    now = datetime.now(UTC).isoformat()
    reply = {"role": "assistant", "provider": "anthropic", "content": [], "stopReason": "error", "errorMessage": error}
    write(
        home / ".pi/agent/sessions" / f"--{str(home)[1:].replace('/', '-')}--" / f"{name}.jsonl",
        {"type": "session", "id": name, "timestamp": now, "cwd": str(home)},
        {"type": "message", "id": f"{name}1", "timestamp": now, "message": {"role": "user", "content": asked}},
        {"type": "message", "id": f"{name}2", "parentId": f"{name}1", "timestamp": now, "message": reply},
    )


def test_a_headless_run_does_not_take_the_transcript_of_one_that_has_failed(tmux, home):
    failed = StandIn(tmux, "pi", name="failed")
    StandIn(tmux, "pi", name="slow")
    with monitor_of(tmux) as monitor:
        monitor.poll()
        pi_session(home, "a", "first", CREDIT)
        failed.do(f"print({CREDIT!r})")
        tmux.kill(failed.id)
        no_record_is_in_flight = time.monotonic() + 2
        wait_for(lambda: monitor.poll() and time.monotonic() > no_record_is_in_flight)
        panes = {pane.name: pane for pane in monitor.poll().panes}
    assert panes["slow"].session_id is None


def test_a_headless_run_claims_only_the_prompt_that_it_was_given(tmux, fleetview, home):
    StandIn(tmux, "pi", "-p", "first", name="first")
    StandIn(tmux, "pi", "-p", "second", name="second")
    pi_session(home, "a", "first", CREDIT)
    fleetview.until("first", session_id="a")


def test_tmux_gives_the_arguments_that_pi_has_erased(tmux, fleetview, home, monkeypatch):
    write(home / ".pi/agent/auth.json", {"anthropic": {"type": "oauth"}})
    StandIn(tmux, "pi", "--model", "anthropic/opus", "--api-key", "made-up-key")
    monkeypatch.setattr(psutil.Process, "cmdline", lambda _: ["pi", "", ""])
    for _ in ("found", "restored from the ledger"):
        assert fleetview.panes()["api"]["credential"].startswith("pi-key-")


def test_with_an_empty_environment_pi_is_bound_and_its_transcript_proves_its_login(tmux, fleetview, home, monkeypatch):
    write(home / ".pi/agent/auth.json", {"anthropic": {"type": "oauth"}})
    StandIn(tmux, "pi", rows=[CREDIT])
    monkeypatch.setattr(psutil.Process, "environ", lambda _: {})
    assert fleetview.panes()["api"]["credential"] is None
    pi_session(home, "a", "first", CREDIT)
    fleetview.until("api", session_id="a", credential="pi-anthropic")


def test_a_dollar_sign_is_listed_as_it_was_written(tmux, fleetview):
    """tmux 3.4 prints a backslash before it."""
    api = StandIn(tmux, "claude", rows=at_rest())
    name = r"$a-${b}-\$c-$1"
    tmux("set", "-p", "-t", api.id, "@fleetview-credential", name)
    fleetview.until("api", credential=name)
