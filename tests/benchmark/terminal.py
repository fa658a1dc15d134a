"""The console as a real process, on a pseudo-terminal of 200x50 in true colour."""

import os
import re
import subprocess
import termios
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil
import pyte

from tests.benchmark.bench import Bench

_COLUMNS, _ROWS = 200, 50
_PRIVATE = re.compile(rb"\x1b\[[<>=?][\d;]*\$?[a-zA-Z]")  # modes and queries, of which pyte knows only some
_SETTLING = 2.0


class Console:
    def __init__(self, bench: Bench, variables: Mapping[str, str] | None = None, command: Sequence[str] = ()) -> None:
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (_ROWS, _COLUMNS))
        environment = bench.environment | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | dict(variables or {})
        self._screen, self._output = pyte.Screen(_COLUMNS, _ROWS), deque[tuple[float, bytes]]()
        self._stream = pyte.ByteStream(self._screen)
        self.started, self.bytes = time.perf_counter(), 0
        self._child = subprocess.Popen(
            command or bench.command(), env=environment, stdin=slave, stdout=slave, stderr=slave, start_new_session=True
        )
        os.close(slave)
        self.process, self._reader = psutil.Process(self._child.pid), threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with suppress(OSError):
            while data := os.read(self._master, 1 << 16):
                self._output.append((time.perf_counter(), data))
                self.bytes += len(data)

    def press(self, key: str) -> float:
        pressed = time.perf_counter()
        os.write(self._master, key.encode())
        return pressed

    def shown(self, pattern: str) -> str | None:
        rows = (
            "".join(row[x].data for x in range(_COLUMNS)) for row in map(self._screen.buffer.get, range(_ROWS)) if row
        )
        return next((found[0] for row in rows if (found := re.search(pattern, row))), None)

    def painted(self, is_shown: Callable[[], object]) -> float:
        """When the bytes arrived that made it true. They are emulated later, so as not to delay their arrival."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and self._child.poll() is None:
            for at in self.updates():
                if is_shown():
                    return at
            time.sleep(0.1)
        raise RuntimeError("the console did not paint it:\n" + "\n".join(self._screen.display))

    def updates(self) -> Iterator[float]:
        """Emulate what has arrived, piece by piece, and yield the time of each piece."""
        while self._output:
            at, data = self._output.popleft()
            self._stream.feed(_PRIVATE.sub(b"", data))
            yield at

    def catch_up(self) -> None:
        for _ in self.updates():
            pass

    def close(self) -> None:
        self._child.terminate()
        self._child.wait()
        self._reader.join()
        os.close(self._master)


@contextmanager
def console_on(bench: Bench) -> Iterator[Console]:
    """Yields once it shows the whole fleet, and has loaded what it draws."""
    console = Console(bench)
    try:
        size = len(bench.fleet.panes)
        console.painted(lambda: console.shown(rf"\b({size}|{size:,}) agents"))
        time.sleep(_SETTLING)
        yield console
        bench.note_memory()
    finally:
        console.close()
