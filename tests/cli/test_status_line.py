"""`fleetview statusline`, with the input that Claude Code 2.1 gives it, cut down."""

import json
import os
import subprocess
import sys
import time

import pytest

from fleetview.agents.claude import status_line
from fleetview.agents.claude.status_readings import load_reading, reading_files
from fleetview.settings.state_folder import status_line_folder
from tests.support.launches import name_accounts
from tests.support.meters import five_hours
from tests.support.scripted import as_bytes, prompt
from tests.support.simulated import sign_in
from tests.support.waiting import wait_for

RESET = int(time.time()) + 7200


def status(percent=None, api_time=160, session="8475d061", **fields):
    limits = {"rate_limits": {"five_hour": {"used_percentage": percent, "resets_at": RESET}}} if percent else {}
    return json.dumps({"session_id": session, "cost": {"total_api_duration_ms": api_time}, **limits, **fields}).encode()


def run(given, *words, flags=(), **variables):
    argv = [sys.executable, *flags, "-m", "fleetview", "statusline", *map(str, words)]
    return subprocess.run(argv, input=given, capture_output=True, env=os.environ | variables, timeout=30)


def recorded():
    return [meter for path in reading_files(status_line_folder()) for meter in load_reading(path).meters]


@pytest.fixture
def login(home, monkeypatch):
    folder = home / "claude-a"
    sign_in("claude", folder, "ada")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder))
    return folder


@pytest.mark.parametrize("given", [status(42), b"", b"\xff not JSON", b"[" * 300_000], ids=len)
def test_the_users_command_gets_the_same_input_and_its_results_are_unchanged(login, given):
    result = run(given, r"cat; printf '\033[1m\377'; echo oops >&2; exit 3")
    assert (result.stdout, result.stderr, result.returncode) == (given + b"\x1b[1m\xff", b"oops\n", 3)


def test_that_command_may_be_a_line_a_file_or_words_and_need_not_read(login, home):
    script = home / "my line.sh"
    script.write_text("echo mine")
    script.chmod(0o700)
    for words in ([script], ["echo mine"], ["--", "echo", "mine"], ["printf", "%s\\n", "mine"]):
        assert run(b" " * 300_000, *words).stdout == b"mine\n"


def test_a_recording_that_fails_or_hangs_is_not_noticed(login, home):
    (home / "file").touch()
    for words, shown in ((["echo mine"], b"mine\n"), ([], b"")):
        result = run(status(42), *words, XDG_STATE_HOME=str(home / "file"))
        assert (result.stdout, result.stderr, result.returncode) == (shown, b"", 0)

    # The recorder is made to wait for a pipe.
    pipe = home / "pipe"
    os.mkfifo(pipe)
    (home / "sitecustomize.py").write_text(f"import os\nos.nice = lambda _: open({str(pipe)!r}).read()")
    assert run(status(42), "echo mine", PYTHONPATH=str(home)).stdout == b"mine\n"
    assert recorded() == []
    pipe.write_text("go on")
    wait_for(recorded)


def test_the_users_command_waits_for_no_library(login):
    imports = run(status(42), "true", flags=["-X", "importtime"]).stderr.decode()
    assert "fleetview.cli.status_line" in imports
    assert [
        name for name in ("click", "msgspec", "psutil", "json", "logging", "fleetview.core") if name in imports
    ] == []


def test_figures_are_dated_by_the_response_that_brought_them(login):
    run(status(api_time=0))
    before = time.time()
    run(status(42))
    [first] = recorded()
    assert (first.used_percent, first.resets_at, before <= first.as_of <= time.time()) == (42, RESET, True)

    run(status(api_time=0, session="other"))
    run(status(60, session="other"))
    [second] = recorded()
    run(status(42))  # The first session's line is drawn again.
    run(status(42, api_time=0, session="after /clear"))
    assert (second.used_percent, recorded()) == (60, [second])


def test_those_of_a_session_that_was_running_already_are_as_old_as_its_transcript(login, home):
    (home / "talk.jsonl").write_bytes(as_bytes(prompt("go", at=RESET - 15_000)))
    run(status(42, transcript_path=str(home / "talk.jsonl")))
    assert [meter.as_of for meter in recorded()] == [RESET - 15_000]


def test_those_of_a_token_are_not_taken_for_the_logins(login):
    agent = subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=os.environ | {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"})
    run(status(42), CLAUDE_PID=str(agent.pid))
    agent.communicate()
    assert recorded() == []


def test_a_reading_reaches_the_credentials_of_its_login_and_no_other(login, sim, fleetview):
    sim.sign_in("claude", "b", "grace")
    name_accounts(sim, fleetview, "claude", "ab")
    run(status(42), "true")
    wait_for(recorded)
    (status_line_folder() / "logins/damaged.json").write_bytes(b"\xff{")
    assert five_hours(fleetview.json("credentials")) == {"claude-a": 42}
    sim.sign_in("claude", "a", "someone else")
    assert five_hours(fleetview.json("credentials")) == {}


def test_old_figures_do_not_become_fresh_when_the_total_of_time_rises_late(login, home, monkeypatch):
    (home / "talk.jsonl").write_bytes(as_bytes(prompt("go", at=time.time() - 100)))
    monkeypatch.setattr(status_line, "_REPEAT_AFTER", 0)
    monkeypatch.delenv("CLAUDE_PID", raising=False)
    own = {"transcript_path": str(home / "talk.jsonl")}
    for given in (status(20, **own), status(97, session="other"), status(20, api_time=300, **own)):
        status_line.record_status(given, status_line_folder())
    assert [meter.used_percent for meter in recorded()] == [97]
