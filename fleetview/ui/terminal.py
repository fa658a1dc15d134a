"""The terminal's rough edges: it can vanish at any moment, it may be far away, and it can notify."""

import os
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path

from textual.drivers.linux_driver import LinuxDriver

from fleetview.core.model.view import Alert
from fleetview.core.text.format import one_line

_STDIN = 0
_STDOUT = 1
_STDERR = 2
_COLOUR = r"(?:2;\d+;\d+;\d+|5;\d+)"
# The first form is a style with both colours, perhaps after a reset. The second is any other style.
_STYLE = re.compile(rf"(\x1b\[0m)?\x1b\[((?:\d;)*)(38;{_COLOUR});(48;{_COLOUR})m|\x1b\[[\d;]*m")


class TerminalDriver(LinuxDriver):
    """Textual's driver, made to outlive its terminal. The app notices the loss at its next tick, and ends."""

    def write(self, data: str) -> None:
        """Write directly. Textual's writer thread dies of an error, and the app then blocks on its full queue."""
        encoding = sys.__stderr__.encoding if sys.__stderr__ else "utf-8"
        unwritten = compact(data).encode(encoding, errors="backslashreplace")
        with suppress(OSError):
            while unwritten:
                unwritten = unwritten[os.write(_STDERR, unwritten) :]

    def run_input_thread(self) -> None:
        try:
            super().run_input_thread()
        except OSError:
            # The terminal has gone.
            return
        except Exception as error:
            # Textual would catch it and print its own traceback. It is reported as any other thread's crash is.
            crash = (type(error), error, error.__traceback__, threading.current_thread())
            threading.excepthook(threading.ExceptHookArgs(crash))


def compact(output: str) -> str:
    """Textual resets and restates a whole style for each span. Where only the foreground changes, say only that."""
    current = None

    def shorten(match: re.Match[str]) -> str:
        nonlocal current
        reset, attributes, foreground, background = match.groups()
        previous = current
        current = (attributes, background)
        return f"\x1b[{foreground}m" if reset and previous == current else match[0]

    return _STYLE.sub(shorten, output)


def is_connected() -> bool:
    return os.isatty(_STDIN)


def give_output_an_encoding() -> None:
    """Textual's stand-in for stdout has none, and libtmux asks for it when the engine first imports that."""
    if not hasattr(sys.stdout, "encoding"):
        vars(sys.stdout)["encoding"] = "utf-8"


def reset_scrolling_region() -> None:
    """A tmux whose link breaks leaves one set. The cursor is saved and restored, because a reset moves it."""
    with suppress(OSError):
        os.write(_STDERR, b"\x1b7\x1b[r\x1b8")


def silence_output() -> None:
    """After a hangup, whatever is printed on the way out would fail, and turn a clean exit into an error."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), _STDOUT)
        os.dup2(nowhere.fileno(), _STDERR)


def notification(alert: Alert) -> str:
    """OSC 9, wrapped inside tmux so that it reaches the terminal outside."""
    text = one_line(f"{alert.title}: {alert.body}", 200)
    sequence = f"\x1b]9;fleetview: {text}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if os.environ.get("TMUX") else sequence
