"""A moment in the past, as people type it."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

from fleetview.core.model.errors import UsageError
from fleetview.core.text.format import one_line, parse_duration

_DAYS_AGO = {"today": 0, "yesterday": 1}
_TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def parse_moment(text: str, now: float) -> float:
    """The Unix time of "8h" ago, of the last "22:30", of the start of "yesterday", or of "2026-12-30 22:30".

    A time without a zone is local.
    """
    typed = text.strip()
    with suppress(ValueError, OverflowError, UsageError):
        return _moment(typed, datetime.fromtimestamp(now))
    raise UsageError(f"{one_line(text, 40)!r} is not a time: expected one like 8h, 22:30, yesterday or 2026-12-30")


def _moment(typed: str, now: datetime) -> float:
    if typed.lower() in _DAYS_AGO:
        day = now.date() - timedelta(days=_DAYS_AGO[typed.lower()])
        return datetime.combine(day, time()).timestamp()
    if _DATE.match(typed):
        return datetime.fromisoformat(typed.upper()).timestamp()

    if typed.isdigit():
        raise ValueError("a bare number could be a year, a day or a length of time")
    of_day = _TIME_OF_DAY.fullmatch(typed)
    if of_day is None:
        return now.timestamp() - parse_duration(typed.removesuffix("ago"))
    hour, minute, second = (int(number or 0) for number in of_day.groups())
    today = datetime.combine(now.date(), time(hour, minute, second))
    return (today if today <= now else today - timedelta(days=1)).timestamp()
