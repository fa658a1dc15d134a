"""A raw terminal: keys and pastes in, changed rows out."""

import codecs
import os
import re
import select
import signal
import termios
import tty
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# The alternate screen and bracketed paste are on, and the cursor and automatic wrapping are off.
_SET_MODES = "\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[?7l"
_RESET_MODES = "\x1b[?7h\x1b[?25h\x1b[?2004l\x1b[?1049l"
_PASTE_START = "\x1b[200~"
_PASTE_END = "\x1b[201~"
_KEY = re.compile(r"\x1b\[[\d;]*[@-~]|\x1bO.|.", re.DOTALL)


class Key(NamedTuple):
    """One key, or one whole paste."""

    text: str
    is_paste: bool = False


class Terminal:
    """This process's terminal. It remembers what it has painted, so that it writes only what changes."""

    def __init__(self) -> None:
        self._original_mode = termios.tcgetattr(0)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = ""
        self._title = ""
        self._rows: dict[int, str] = {}
        self._signals, signal_writer = os.pipe()
        os.set_blocking(signal_writer, False)
        signal.set_wakeup_fd(signal_writer)
        for number in (signal.SIGWINCH, signal.SIGCONT, signal.SIGUSR1):
            signal.signal(number, lambda *_: None)
        self.start_signals = 0  # how often SIGUSR1 has come

    def enter_raw_mode(self) -> None:
        tty.setraw(0, termios.TCSANOW)
        self.width, self.height = os.get_terminal_size(0)
        self._rows.clear()
        self._write(_SET_MODES)

    def restore(self) -> None:
        self._write(_RESET_MODES)
        termios.tcsetattr(0, termios.TCSANOW, self._original_mode)

    def suspend(self) -> None:
        self.restore()
        os.kill(0, signal.SIGTSTP)
        self.enter_raw_mode()

    def wait(self, seconds: float | None) -> list[Key] | None:
        """The keys, which are none after a signal. None if the time has simply passed."""
        ready = select.select([0, self._signals], [], [], seconds)[0]
        if self._signals in ready:
            self.start_signals += os.read(self._signals, 100).count(signal.SIGUSR1)
            self.enter_raw_mode()
        if 0 in ready:
            data = os.read(0, 1 << 16)
            if not data:
                raise SystemExit(1)
            self._unread += self._decoder.decode(data)
        return list(self._keys()) if ready else None

    def _keys(self) -> Iterator[Key]:
        while True:
            found = _KEY.match(self._unread)
            if found is None:
                return
            if found[0] != _PASTE_START:
                self._unread = self._unread[found.end() :]
                yield Key(found[0])
            elif _PASTE_END in self._unread:
                pasted, _, self._unread = self._unread[found.end() :].partition(_PASTE_END)
                yield Key(pasted.replace("\r\n", "\n").replace("\r", "\n"), is_paste=True)
            else:
                return  # The rest of the paste has yet to come.

    def paint(self, rows: Sequence[tuple[int, str]], title: str) -> None:
        changed = [(number, row) for number, row in rows if self._rows.get(number) != row]
        output = "".join(f"\x1b[{number + 1}H\x1b[0m\x1b[K{row}" for number, row in changed)
        if title != self._title:
            output += f"\x1b]0;{title}\a"
        self._write(output)
        self._rows.update(changed)
        self._title = title

    def _write(self, text: str) -> None:
        data = text.encode(errors="replace")
        while data:
            written = os.write(1, data)
            data = data[written:]
