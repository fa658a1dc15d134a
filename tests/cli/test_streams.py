"""Closed or full standard streams, and crashes, give one line and no traceback."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.scripted import Scripted

needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


def redirected(argv, redirection):
    return subprocess.run(["sh", "-c", f'exec "$@" {redirection}', "sh", *argv], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("words", "redirection", "code", "cause"),
    [
        (["status"], ">&-", 1, "standard output is closed"),
        (["status", "--json"], ">&-", 1, "standard output is closed"),
        (["watch"], ">&-", 1, "standard output is closed"),
        (["send", "api", "hello"], ">&-", 1, "standard output is closed"),
        (["send", "api", "-"], "<&-", 2, "standard input, which is closed"),
        (["send", "api", "-"], "0>/dev/null", 2, "standard input cannot be read"),
        ([], "<&-", 2, "needs a terminal"),
        pytest.param(["status"], ">/dev/full", 1, "No space left", marks=needs_full_device),
        pytest.param(["watch", "--json"], ">/dev/full", 1, "No space left", marks=needs_full_device),
        pytest.param(["--help"], ">/dev/full", 1, "No space left", marks=needs_full_device),
    ],
)
def test_a_stream_that_cannot_be_used_gives_one_line(tmux, fleetview, words, redirection, code, cause):
    api = Scripted(tmux, "api")
    ended = redirected(fleetview.argv(*words), redirection)
    assert (ended.returncode, len(ended.stderr.splitlines()), cause in ended.stderr) == (code, 1, True), ended.stderr
    assert api.typed == b""


@pytest.mark.parametrize("redirection", ["2>&-", pytest.param("2>/dev/full", marks=needs_full_device)])
def test_commentary_that_cannot_be_written_changes_no_exit_code(tmux, fleetview, redirection):
    Scripted(tmux, "api")
    assert redirected(fleetview.argv("wait", "t9"), redirection).returncode == 2
    assert redirected(fleetview.argv("turns"), redirection).returncode == 0


CRASH = """
import os
from fleetview.cli import main
from fleetview.engine.local import LocalFleet

LocalFleet.status = lambda *_: {}[os.environ["DEPLOY_TOKEN"]]
main.main()
"""


@pytest.mark.parametrize("options", [[], ["--read-only"]])
def test_a_crash_is_logged_without_secrets_and_says_where(tmux, fleetview, monkeypatch, options):
    monkeypatch.setenv("DEPLOY_TOKEN", key := "Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2")
    ended = redirected([sys.executable, "-c", CRASH, "-S", tmux.socket, *options, "status"], "")
    log = fleetview.ledger.with_name("fleetview.log")
    assert (ended.returncode, ended.stderr) == (1, f"fleetview: crashed with KeyError; {log} has the details\n")
    assert ("Traceback" in log.read_text(), key in log.read_text()) == (True, False)
