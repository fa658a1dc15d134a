"""Running git for a bounded time, and reading a bounded amount of what it prints."""

import atexit
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from fleetview.core.model.errors import FleetviewError
from fleetview.core.text.format import one_line
from fleetview.host.clock import Deadline

MOST_OUTPUT = 8 << 20
_PLACES_OF_SETTINGS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")

_running: set["subprocess.Popen[bytes]"] = set()


class GitError(FleetviewError):
    """git is missing or too slow, or it has failed."""


class GitFailedError(GitError):
    """git has ended by itself, with a complaint."""


class Output(NamedTuple):
    """What git printed."""

    data: bytes
    is_cut: bool


def plain_environment() -> dict[str, str]:
    """Without the variables that lead git to another repository, or have it run a program or write a trace."""
    kept = {name: value for name, value in os.environ.items() if name in _PLACES_OF_SETTINGS or name[:4] != "GIT_"}
    return kept | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}


def run_git(words: Sequence[str], environment: Mapping[str, str], deadline: Deadline, given: bytes = b"") -> Output:
    """`given` is its input. It starts in no checkout, where a relative entry of PATH could find another `git`."""
    with ExitStack() as files:
        try:
            stdin = files.enter_context(tempfile.TemporaryFile())
            stderr = files.enter_context(tempfile.TemporaryFile())
            stdin.write(given)
            stdin.seek(0)
            process = subprocess.Popen(
                ["git", "--no-pager", *words],
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            why = "it is not on the PATH" if error.filename == "git" else error.strerror
            raise GitError(f"git cannot be run: {why}") from error
        output = _read_until_end(process, deadline)
        if output.is_cut or process.returncode == 0:
            return output
        if deadline.has_passed:
            raise GitError("git took too long, and was stopped")
        stderr.seek(max(0, stderr.tell() - 1000))
        last_words = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise GitFailedError(f"git has failed: {one_line(last_words) or process.returncode}")


def _read_until_end(process: "subprocess.Popen[bytes]", deadline: Deadline) -> Output:
    assert process.stdout
    timer = threading.Timer(max(0.0, deadline.seconds_left), _kill, [process])
    timer.daemon = True
    _running.add(process)
    try:
        timer.start()
        data = process.stdout.read(MOST_OUTPUT + 1)
        if len(data) <= MOST_OUTPUT:
            process.wait()
        return Output(data[:MOST_OUTPUT], len(data) > MOST_OUTPUT)
    finally:
        timer.cancel()
        _kill(process)
        process.stdout.close()
        process.wait()
        _running.discard(process)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """Its group too, because `git` may be a wrapper. Until it has been waited for, that group's id is still its own."""
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


@atexit.register
def _kill_all() -> None:
    for process in list(_running):
        _kill(process)
