"""Readings of an account's windows: which is the newest, whether it still holds, and where its pace leads.

Use only grows until a window resets. So a reading of any age proves that at least so much is used, but only a fresh one
proves that there is room.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from math import inf

from fleetview.core.model.values import Meter
from fleetview.core.text.format import one_line

NEARLY_SPENT = 90.0
"""The percentage from which a window is nearly spent."""

FRESH_FOR = 3600.0
"""Seconds for which a reading is fresh."""

_CLOCK_SKEW = 300.0  # by so much a reading may lie ahead, because another host's clock dated it
_TOO_EARLY = 0.03  # in this first part of a window, one turn would set the pace
_MOST_WINDOWS = 16
_LONGEST_MODEL = 60
_UNIT_MINUTES = {"d": 24 * 60, "h": 60, "m": 1}
_LENGTH = re.compile(r"(\d{1,9})([dhm])\b")


def length_name(minutes: int) -> str:
    """In the largest unit that fits. Some releases of Codex state a window as a minute shorter than it is."""
    for unit in ("d", "h"):
        count = round(minutes / _UNIT_MINUTES[unit])
        if count and abs(count * _UNIT_MINUTES[unit] - minutes) <= 1:
            return f"{count}{unit}"
    return f"{minutes}m"


def new_meter(length: str, used_percent: float, resets_at: float | None, as_of: float, model: str = "") -> Meter:
    """One model's window gets a name of its own, so that it never stands in for the whole account's."""
    model = one_line(model, _LONGEST_MODEL)
    window = f"{length} {model}" if model else length
    return Meter(window, used_percent, resets_at, as_of, model or None)


def window_seconds(meter: Meter) -> float | None:
    """None where the CLI did not state the window's length."""
    found = _LENGTH.match(meter.window)
    return int(found[1]) * _UNIT_MINUTES[found[2]] * 60 if found else None


def holds_until(meter: Meter) -> float:
    """Its reset or, where none is stated, the latest that the reset can be."""
    return meter.resets_at or meter.as_of + (window_seconds(meter) or FRESH_FOR)


def is_current(meter: Meter, now: float) -> bool:
    """Whether its window is not known to have reset since it was read."""
    has_no_times = meter.resets_at is None and not meter.as_of
    return has_no_times or holds_until(meter) > now


def is_fresh(meter: Meter, now: float) -> bool:
    return is_current(meter, now) and -_CLOCK_SKEW <= now - meter.as_of < FRESH_FOR


def is_nearly_spent(meter: Meter, now: float) -> bool:
    """With no stated reset, its window may have reset at any time since, so only a fresh reading counts."""
    still_holds = is_current(meter, now) if meter.resets_at else is_fresh(meter, now)
    return still_holds and meter.used_percent >= NEARLY_SPENT


def _spent_at(meter: Meter) -> float | None:
    """At the mean pace from the window's start to the reading, if it never reset. None if there is no pace to go by."""
    length = window_seconds(meter)
    if meter.as_of and meter.used_percent >= 100:
        return meter.as_of
    if not meter.as_of or not length or meter.resets_at is None:
        return None
    started_at = meter.resets_at - length
    elapsed = meter.as_of - started_at
    if elapsed < length * _TOO_EARLY:
        return None
    return started_at + elapsed * 100 / meter.used_percent if meter.used_percent > 0 else inf


def runs_out_at(meter: Meter) -> float | None:
    """None if the reset comes first, or if there is no pace to go by."""
    spent_at = _spent_at(meter)
    return spent_at if spent_at is not None and spent_at < holds_until(meter) else None


def pace_words(meter: Meter, now: float, say_time: Callable[[float], str]) -> str:
    """Empty if there is no pace to go by."""
    if meter.used_percent >= 100:
        return "spent"
    spent_at = runs_out_at(meter)
    if spent_at is None:
        return "" if _spent_at(meter) is None else "lasts until the reset"
    return f"runs out {say_time(spent_at)}" if spent_at > now else "may have run out"


def newest(meters: Iterable[Meter], now: float) -> tuple[Meter, ...]:
    """The newest reading of each window, whatever their order. The whole account's come first, the shortest first.

    One that lies in the future is left out. It is from a clock that was wrong, and would outdate every true one.
    """
    dated = [meter for meter in meters if meter.as_of <= now + _CLOCK_SKEW]
    dated.sort(key=_recency)
    by_window = {meter.window: meter for meter in dated}
    kept = sorted(by_window.values(), key=_recency)[-_MOST_WINDOWS:]
    return tuple(sorted(kept, key=lambda meter: (meter.model or "", window_seconds(meter) or 0, meter.window)))


def has_news(known: Sequence[Meter], read: Sequence[Meter], now: float) -> bool:
    """Whether any that was read is newer than what is known of its window."""
    return any(meter not in known for meter in newest([*known, *read], now))


def _recency(meter: Meter) -> tuple[float, float, float, str]:
    """Of two readings from one moment, or with no date, the later is the fuller of those that reset last."""
    return meter.as_of, meter.resets_at or 0.0, meter.used_percent, meter.window
