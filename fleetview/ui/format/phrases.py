"""Times, counts and places, as the console words them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from fleetview.core.model.enums import State
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.view import Pane, Quarantine
from fleetview.core.text.format import count, duration

DAY = 86_400
EXCERPT_LENGTH = 600


def clock(at: float, now: float, seconds: bool = False) -> str:
    """A local time, with its date when it is about a day or more away."""
    if abs(at - now) > DAY * 0.9:
        pattern = "%b %d %H:%M"
    elif seconds:
        pattern = "%H:%M:%S"
    else:
        pattern = "%H:%M"
    try:
        return datetime.fromtimestamp(at).strftime(pattern)
    except (ValueError, OverflowError, OSError):
        # A transcript can state any number as a time.
        return "?"


def coarse_duration(seconds: float) -> str:
    """Never in seconds, so that an idle fleet sends nothing to the terminal."""
    return "<1m" if seconds < 60 else duration(seconds // 60 * 60)


def time_in_state(pane: Pane, now: float) -> str:
    if not pane.since:
        return ""
    if pane.stale_since is not None:
        return coarse_duration(pane.stale_since - pane.since)
    seconds = max(0.0, now - pane.since)
    if pane.state is State.WORKING and seconds < 60:
        return duration(seconds)
    return coarse_duration(seconds)


def release_time(quarantine: Quarantine, now: float) -> str:
    """What follows the word "until"."""
    if quarantine.until is None:
        return "released"
    guess = "~" if quarantine.until_is_guess else ""
    return f"{guess}{clock(quarantine.until, now)} ({coarse_duration(quarantine.until - now)})"


def amount(number: int) -> str:
    """Such as "861k" or "2.4M"."""
    for size, unit in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            decimals = 1 if number < size * 9.95 else 0
            return f"{number / size:.{decimals}f}{unit}"
    return str(number)


def name_panes(panes: Sequence[Pane]) -> str:
    return panes[0].name if len(panes) == 1 else count(len(panes), "agent")


def short_path(path: str, host: str) -> str:
    """Another host's home folder is not known here."""
    if host != LOCAL_HOST:
        return path
    home = str(Path.home())
    is_under_home = f"{path}/".startswith(f"{home}/")
    return "~" + path.removeprefix(home) if is_under_home else path


def excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT_LENGTH else text[:EXCERPT_LENGTH] + "…"


def join_present(separator: str, parts: Iterable[str | None]) -> str:
    """Join the parts that are neither empty nor None."""
    return separator.join(part for part in parts if part)
