"""Times, counts and places, as the console words them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from fleetview.core.model.enums import State
from fleetview.core.model.view import Pane, Quarantine
from fleetview.core.text.format import duration

DAY = 86_400


def clock(at: float, now: float, seconds: bool = False) -> str:
    """A local time, with its date when it is about a day or more away."""
    pattern = "%b %d %H:%M" if abs(at - now) > DAY * 0.9 else "%H:%M:%S" if seconds else "%H:%M"
    try:
        return datetime.fromtimestamp(at).strftime(pattern)
    except (ValueError, OverflowError, OSError):  # a transcript can state any number as a time
        return "?"


def coarse(seconds: float) -> str:
    """Never in seconds, so that a fleet at rest leaves the terminal at rest."""
    return "<1m" if seconds < 60 else duration(seconds // 60 * 60)


def time_in_state(pane: Pane, now: float) -> str:
    if not pane.since:
        return ""
    seconds = max(0.0, now - pane.since)
    return duration(seconds) if pane.state is State.WORKING and seconds < 60 else coarse(seconds)


def release_time(quarantine: Quarantine, now: float) -> str:
    if quarantine.until is None:
        return "released"
    guess = "~" if quarantine.until_is_guess else ""
    return f"{guess}{clock(quarantine.until, now)} ({coarse(quarantine.until - now)})"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def amount(number: int) -> str:
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.{1 if number < size * 9.95 else 0}f}{unit}"
    return str(number)


def names(panes: Sequence[Pane]) -> str:
    return panes[0].name if len(panes) == 1 else count(len(panes), "agent")


def folder(path: str) -> str:
    home = str(Path.home())
    return "~" + path.removeprefix(home) if f"{path}/".startswith(f"{home}/") else path
