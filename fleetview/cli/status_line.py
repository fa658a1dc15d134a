"""`fleetview statusline`, which Claude Code runs several times a second.

This process becomes the user's own command, and a child that nobody waits for does the recording. So no failure and no
delay of fleetview's can reach the status line. It imports next to nothing, because the user's command waits for that.
"""

import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

NAME = "statusline"

_SHELL = "/bin/sh"
_LONGEST_RECORDING = 20  # seconds


def run_status_line(words: Sequence[str]) -> None:
    """One word is a line for the shell, as in Claude Code's settings. Several are a program and its arguments."""
    status = sys.stdin.buffer.read() if sys.stdin else b""
    if not words:
        with suppress(Exception):
            _record(status)
        return
    _fork_recorder(status)
    # Python ignores these two, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    is_shell_line = len(words) == 1 and not os.path.isfile(words[0])  # noqa: PTH113 (pathlib is slow to import)
    script = [words[0]] if is_shell_line else ['"$@"', "sh", *words]
    os.execv(_SHELL, ["sh", "-c", *script])


def _fork_recorder(status: bytes) -> None:
    """Afterwards this process's standard input gives `status` again."""
    reading_end, writing_end = os.pipe()
    os.dup2(reading_end, 0)
    os.set_blocking(writing_end, False)
    written = os.write(writing_end, status)
    with suppress(OSError):  # With no process to spare, the status line still gets all that a pipe holds.
        if os.fork() == 0:
            os.close(reading_end)
            _be_recorder(status, written, writing_end)
    os.close(writing_end)


def _be_recorder(status: bytes, written: int, writing_end: int) -> None:
    """It lets go of Claude Code's pipes first, because Claude Code reads them to their ends."""
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        os.setsid()
        signal.alarm(_LONGEST_RECORDING)
        os.set_blocking(writing_end, True)
        with suppress(BrokenPipeError), os.fdopen(writing_end, "wb") as pipe:
            pipe.write(status[written:])
        os.nice(10)
        _record(status)
    finally:
        os._exit(0)


def _record(status: bytes) -> None:
    from fleetview.agents.claude.status_line import record_status
    from fleetview.settings.state_folder import status_line_folder

    record_status(status, status_line_folder())
