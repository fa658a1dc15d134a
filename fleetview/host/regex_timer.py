"""Time limits for a user's regular expressions.

A match in `re` can be stopped only by a signal, and only in the main thread. Another engine would read some patterns
differently. So each match is tried first in a worker process, with the same `re`, and is made here only if it ended
in time there. The worker counts its own processor time, so neither a busy machine nor a suspension counts.
"""

import atexit
import marshal
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from fleetview.core.model.errors import NoNewsError
from fleetview.core.screen.patterns import Operation

TIME_LIMIT = 0.25
# Whatever a match takes beyond this is taken off the limit of the next, and quicker matches earn it back. So a pattern
# that stays just under the limit cannot slow every screen down.
_FREE_SECONDS = 0.025

_WORKER_PROGRAM = Path(__file__).with_name("regex_worker.py")
_REPEAT = re.compile(r"[*+{]")
_CHOICE = re.compile(r"\||(?<!\()\?|(?<=\\\()\?")
_MOST_HARMLESS_CHOICES = 6


def may_be_slow(source: str) -> bool:
    """False for plain words with a few choices, which cannot backtrack far and so need no worker."""
    return bool(_REPEAT.search(source)) or len(_CHOICE.findall(source)) > _MOST_HARMLESS_CHOICES


class ProcessorTimeLimit:
    """The `TimeLimit` of one pattern."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.is_exceeded = False
        self._seconds_left = TIME_LIMIT

    def allows(self, regex: re.Pattern[str], operation: Operation, text: str) -> bool:
        if self.is_exceeded:
            return False
        used = _WORKER.time(regex, operation, text, self._seconds_left)
        if used is None:
            self.is_exceeded = True
            return False
        self._seconds_left = min(max(self._seconds_left - used, 0) + _FREE_SECONDS, TIME_LIMIT)
        return True


class _Worker:
    """The worker process. It is started when it is first needed, and all threads share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def time(self, regex: re.Pattern[str], operation: Operation, text: str, limit: float) -> float | None:
        """The seconds that an operation takes, or None if that is over the limit."""
        request = marshal.dumps((regex.pattern, regex.flags, operation, text, limit))
        with self._lock:
            # Something else may have killed the worker, which is no fault of the pattern. A new one is tried once.
            for _ in range(2):
                answer = self._ask(request)
                if answer:
                    return float(answer)
                if self.stop() == -signal.SIGPROF:
                    return None
        raise NoNewsError("your screen rules could not be tried: the process that times them keeps ending")

    def _ask(self, request: bytes) -> bytes:
        """Empty if the worker has ended."""
        process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            return process.stdout.readline()
        except BrokenPipeError:
            return b""
        except BaseException:
            # After an interruption, its answer would be taken for that of the next request.
            self.stop()
            raise

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", _WORKER_PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C and Ctrl-Z at the terminal are not meant for it.
            )
        except OSError as error:
            raise NoNewsError(f"your screen rules could not be tried: {error.strerror}") from error
        return self._process

    def stop(self) -> int | None:
        """End the worker, and return its exit code."""
        process = self._process
        if process is None:
            return None
        self._process = None
        # Leaving this block closes the pipes and waits.
        with suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()


_WORKER = _Worker()
atexit.register(_WORKER.stop)
