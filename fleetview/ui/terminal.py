"""The terminal's rough edges: it can vanish at any moment, it may be far away, and it can notify."""

import os
import re
from contextlib import suppress
from io import TextIOWrapper
from pathlib import Path
from typing import IO, cast

from textual.drivers.linux_driver import LinuxDriver

from fleetview.core.model.view import Alert
from fleetview.core.text.format import one_line

_COLOUR = r"(?:2;\d+;\d+;\d+|5;\d+)"
_STYLE = re.compile(rf"(\x1b\[0m)?\x1b\[((?:\d;)*)(38;{_COLOUR});(48;{_COLOUR})m|\x1b\[[\d;]*m")


class _Forgiving:
    """Textual's writer thread dies of an error, and the app then blocks for ever on that thread's full queue."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with suppress(OSError):
            self._file.write(compact(text))

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()


class HangupProofDriver(LinuxDriver):
    def start_application_mode(self) -> None:
        if not isinstance(self._file, _Forgiving):
            self._file = cast("TextIOWrapper", _Forgiving(cast("IO[str]", self._file)))
        if is_connected():
            super().start_application_mode()  # type: ignore[no-untyped-call]

    def run_input_thread(self) -> None:
        with suppress(OSError):
            super().run_input_thread()


def compact(output: str) -> str:
    """Textual resets and restates a whole style for each span. Where only the foreground changes, say only that."""
    setting = None

    def shorter(match: re.Match[str]) -> str:
        nonlocal setting
        follows_a_span, attributes, foreground, background = match.groups()
        before, setting = setting, (attributes, background)
        return f"\x1b[{foreground}m" if follows_a_span and before == setting else match[0]

    return _STYLE.sub(shorter, output)


def is_connected() -> bool:
    return os.isatty(0)


def silence_output() -> None:
    """After a hangup, whatever is printed on the way out would fail, and turn a clean exit into an error."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


def notification(alert: Alert) -> str:
    """OSC 9, wrapped inside tmux so that it reaches the terminal outside."""
    sequence = f"\x1b]9;fleetview: {one_line(f'{alert.title}: {alert.body}', 200)}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if os.environ.get("TMUX") else sequence
