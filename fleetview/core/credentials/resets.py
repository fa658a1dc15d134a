"""Reads when a limit resets from the words of its notice.

Notices leave out whatever a reader would take for granted: the zone, the date, the year. Each gap is filled from the
moment when the notice was first seen. The text is read without its spaces, since a wrap may fall anywhere.
"""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo

from fleetview.core.credentials.zones import zone_at

_LONGEST_TEXT = 8000
# A time of day this far behind has just passed. No allowance that is named by the hour alone lasts from then until
# the same time tomorrow, and benching a good account for a day costs more than trying a spent one again.
_JUST_PASSED = timedelta(hours=2)
# A shorter countdown is a retry's back-off, and says nothing about the allowance.
_LONGEST_BACK_OFF = 300

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}

_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}?\.?"
_LEAD = r"(?:resets?|tryagain|retry|automatically|cycleends|available(?:again)?)(?:at|on|:)?"
_DAY = (
    r"(?P<iso>\d{4}-\d\d-\d\d)T?|(?P<slashed>\d\d?/\d\d?/\d{4})"
    rf"|(?P<month>{_MONTH})(?P<day>\d\d?)(?:st|nd|rd|th)?(?:,?(?P<year>20\d\d)(?![:ap]))?"
    rf"|(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]{{0,6}}?(?=,|at|\d)|(?P<relative>today|tomorrow)"
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?=:\d\d|[ap]\.?m)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?)?(?:(?P<half>[ap])\.?m)?"
    rf"(?:on(?P<day_after>\d\d?)(?P<month_after>{_MONTH}))?"
)
_AMOUNT = (
    r"(\d{1,9}(?:\.\d{1,12})?)(ms|w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?!onth)(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
)
_DURATION = rf"(?:~|about)?(?P<amounts>(?:{_AMOUNT}(?:,|and)?)+)"

# Compiled by `re` on first use: most commands read no reset.
_EPOCH = r"""(?i)(?:limitreached\||resets_?at\\?"?:)(\d{10})(?!\d)"""
_MOMENT = rf"(?i){_LEAD}(?:(?:{_DAY}),?(?:at)?)?(?:{_CLOCK})?"
_WAIT = rf"""(?i)(?:(?:resets?|tryagain|retry)(?:in|after)|(?:retry|reset)Delay\\?"?:\\?"?){_DURATION}"""
_SECONDS = r"""resets_in_seconds\\?"?:(\d{1,9})"""
_COUNTDOWN = rf"(?i)retryingin{_DURATION}"


def read_reset(text: str, seen_at: float, zone: tzinfo) -> float | None:
    """The reset time that `text` states. `zone` is the agent's, for a time that names none."""
    return next(_resets("".join(text[:_LONGEST_TEXT].split()), seen_at, zone), None)


def _resets(text: str, seen_at: float, zone: tzinfo) -> Iterator[float]:
    """From the most exact form to the least."""
    yield from (float(found[1]) for found in re.finditer(_EPOCH, text))
    for found in re.finditer(_MOMENT, text):
        try:
            yield from _moment(found, datetime.fromtimestamp(seen_at, zone_at(text, found.end(), zone, seen_at)))
        except (ValueError, OverflowError):
            continue  # no such date or time
    yield from (seen_at + _seconds(found["amounts"]) for found in re.finditer(_WAIT, text))
    yield from (seen_at + int(found[1]) for found in re.finditer(_SECONDS, text))
    countdowns = (_seconds(found["amounts"]) for found in re.finditer(_COUNTDOWN, text))
    yield from (seen_at + seconds for seconds in countdowns if seconds > _LONGEST_BACK_OFF)


def _seconds(amounts: str) -> float:
    parts = re.findall(_AMOUNT, amounts.lower())
    return sum(float(number) * _UNITS[unit if unit == "ms" else unit[0]] for number, unit in parts)


def _moment(found: re.Match[str], seen: datetime) -> Iterator[float]:
    """The first candidate that is still ahead or has only just passed, else the last one."""
    moments = [moment for day in _days(found, seen.date()) for moment in _on(day, found, seen.tzinfo)]
    now = seen.astimezone(UTC)
    recent = [moment for moment in moments if moment > now - _JUST_PASSED]
    # When the clocks go back, a time that has just passed comes round again within the hour.
    repeated = [moment for moment in recent[1:2] if recent[0] < now <= moment <= recent[0] + timedelta(hours=1)]
    yield from (moment.timestamp() for moment in repeated or recent[:1] or moments[-1:])


def _days(found: re.Match[str], today: date) -> list[date]:
    """The days that the words may mean, earliest first."""
    if found["iso"]:
        return [date.fromisoformat(found["iso"])]
    if found["slashed"]:
        month, day, year = map(int, found["slashed"].split("/"))
        return [date(year, month, day)]
    if name := found["month"] or found["month_after"]:
        month, day = _MONTHS.index(name[:3].lower()) + 1, int(found["day"] or found["day_after"])
        return [date(int(found["year"]), month, day) if found["year"] else _nearest(month, day, today)]
    if found["relative"]:
        return [today + timedelta(days=found["relative"].lower() == "tomorrow")]
    days = [today + timedelta(days=ahead) for ahead in range(-1, 8)]
    if found["weekday"]:
        return [day for day in days if _WEEKDAYS[day.weekday()] == found["weekday"].lower()]
    return days[:3] if found["hour"] else []


def _nearest(month: int, day: int, today: date) -> date:
    months_ahead = month - today.month
    return date(today.year + (months_ahead < -6) - (months_ahead > 6), month, day)


def _on(day: date, found: re.Match[str], zone: tzinfo | None) -> list[datetime]:
    """The time on that day, in UTC: twice where the clocks go back over it."""
    hour, minute, second = (int(found[name] or 0) for name in ("hour", "minute", "second"))
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    local = datetime(day.year, day.month, day.day, hour, minute, second, tzinfo=zone)
    first, second_time = (local.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
    return [first, second_time] if second_time > first else [first]
