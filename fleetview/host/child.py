"""A program that is spoken to through its standard streams, and that never touches the terminal."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from fleetview.host.channel import Channel, Throttle

_PRINTED_KEPT = 8192
_LAST_WORDS_TIMEOUT = 0.5


class Child:
    """Starting it may raise an `OSError`. In a session of its own it cannot prompt, and gets no Ctrl-C."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, env=environment, start_new_session=True
        )
        assert self._process.stdin and self._process.stdout
        with self._process.stdin as writing, self._process.stdout as reading:
            self.channel = Channel(os.dup(reading.fileno()), os.dup(writing.fileno()))
        self._printed = b""
        self._listener = threading.Thread(target=self._keep_last_printed, name="stderr", daemon=True)
        self._listener.start()

    @property
    def printed(self) -> str:
        """The end of its standard error."""
        return self._printed.decode(errors="replace")

    def end(self, grace: float) -> int | None:
        """Close its input, and kill it if it does not then end in time. Returns its exit code if it did."""
        self.channel.close()
        try:
            exit_code = self._process.wait(grace)
        except subprocess.TimeoutExpired:
            exit_code = None
            # Its group has the jump hosts' ssh too. It is still ours, because its leader has not been waited for.
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_LAST_WORDS_TIMEOUT)
        self._listener.join(_LAST_WORDS_TIMEOUT)
        return exit_code

    def _keep_last_printed(self) -> None:
        assert self._process.stderr
        throttle = Throttle()
        with self._process.stderr as stream:
            while chunk := stream.read(_PRINTED_KEPT):
                self._printed = (self._printed + chunk)[-_PRINTED_KEPT:]
                throttle.pause()
