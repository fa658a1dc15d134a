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

_ENTER, _LEAVE = "\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[?7l", "\x1b[?7h\x1b[?25h\x1b[?2004l\x1b[?1049l"
_PASTE, _PASTED = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"\x1b\[[\d;]*[@-~]|\x1bO.|.", re.DOTALL)


class Key(NamedTuple):
    text: str
    is_paste: bool = False


class Terminal:
    def __init__(self) -> None:
        self._cooked = termios.tcgetattr(0)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unread = self._title = ""
        self._rows: dict[int, str] = {}
        self._signals, ringer = os.pipe()
        os.set_blocking(ringer, False)
        signal.set_wakeup_fd(ringer)
        for number in (signal.SIGWINCH, signal.SIGCONT, signal.SIGUSR1):
            signal.signal(number, lambda *_: None)
        self.cues = 0  # how often SIGUSR1 has come

    def take(self) -> None:
        tty.setraw(0, termios.TCSANOW)
        self.width, self.height = os.get_terminal_size(0)
        self._rows.clear()
        self._write(_ENTER)

    def give_back(self) -> None:
        self._write(_LEAVE)
        termios.tcsetattr(0, termios.TCSANOW, self._cooked)

    def suspend(self) -> None:
        self.give_back()
        os.kill(0, signal.SIGTSTP)
        self.take()

    def wait(self, seconds: float | None) -> list[Key] | None:
        """The keys, which are none after a signal. None if the time has simply passed."""
        ready = select.select([0, self._signals], [], [], seconds)[0]
        if self._signals in ready:
            self.cues += os.read(self._signals, 100).count(signal.SIGUSR1)
            self.take()
        if 0 in ready:
            if not (data := os.read(0, 1 << 16)):
                raise SystemExit(1)
            self._unread += self._decoder.decode(data)
        return list(self._keys()) if ready else None

    def _keys(self) -> Iterator[Key]:
        while found := _KEY.match(self._unread):
            if found[0] != _PASTE:
                self._unread = self._unread[found.end() :]
                yield Key(found[0])
            elif _PASTED in self._unread:
                pasted, _, self._unread = self._unread[len(_PASTE) :].partition(_PASTED)
                yield Key(pasted.replace("\r\n", "\n").replace("\r", "\n"), is_paste=True)
            else:
                return

    def paint(self, rows: Sequence[tuple[int, str]], title: str) -> None:
        changed = [(number, row) for number, row in rows if self._rows.get(number) != row]
        output = "".join(f"\x1b[{number + 1}H\x1b[0m\x1b[K{row}" for number, row in changed)
        self._write(output + (f"\x1b]0;{title}\a" if title != self._title else ""))
        self._rows.update(changed)
        self._title = title

    def _write(self, text: str) -> None:
        data = text.encode(errors="replace")
        while data:
            data = data[os.write(1, data) :]
