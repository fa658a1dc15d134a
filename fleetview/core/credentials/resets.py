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
# the same time tomorrow, and quarantining a good credential for a day costs more than trying a spent one again.
_JUST_PASSED = timedelta(hours=2)
# A shorter countdown is a retry's back-off, and says nothing about the allowance.
_LONGEST_BACK_OFF = 300
_HALF_A_YEAR = 6  # months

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
_DATE_AND_TIME = rf"(?i){_LEAD}(?:(?:{_DAY}),?(?:at)?)?(?:{_CLOCK})?"
_WAIT = rf"""(?i)(?:(?:resets?|tryagain|retry)(?:in|after)|(?:retry|reset)Delay\\?"?:\\?"?){_DURATION}"""
_SECONDS = r"""resets_in_seconds\\?"?:(\d{1,9})"""
_COUNTDOWN = rf"(?i)retryingin{_DURATION}"


def read_reset(text: str, seen_at: float, zone: tzinfo) -> float | None:
    """The reset time that `text` states. `zone` is the agent's, for a time that names none."""
    squeezed = "".join(text[:_LONGEST_TEXT].split())
    return next(_stated_resets(squeezed, seen_at, zone), None)


def _stated_resets(text: str, seen_at: float, zone: tzinfo) -> Iterator[float]:
    """From the most exact form to the least."""
    for found in re.finditer(_EPOCH, text):
        yield float(found[1])
    for found in re.finditer(_DATE_AND_TIME, text):
        try:
            seen = datetime.fromtimestamp(seen_at, zone_at(text, found.end(), zone, seen_at))
            moment = _moment_meant(found, seen)
        except (ValueError, OverflowError):
            continue  # There is no such date or time.
        if moment:
            yield moment.timestamp()
    for found in re.finditer(_WAIT, text):
        yield seen_at + _seconds(found["amounts"])
    for found in re.finditer(_SECONDS, text):
        yield seen_at + int(found[1])
    for found in re.finditer(_COUNTDOWN, text):
        seconds = _seconds(found["amounts"])
        if seconds > _LONGEST_BACK_OFF:
            yield seen_at + seconds


def _seconds(amounts: str) -> float:
    total = 0.0
    for number, unit in re.findall(_AMOUNT, amounts.lower()):
        symbol = "ms" if unit == "ms" else unit[0]
        total += float(number) * _UNITS[symbol]
    return total


def _moment_meant(found: re.Match[str], seen: datetime) -> datetime | None:
    """The first candidate that is still ahead or has only just passed, else the last one."""
    candidates: list[datetime] = []
    for day in _days(found, seen.date()):
        candidates += _moments_on(day, found, seen.tzinfo)
    if not candidates:
        return None
    now = seen.astimezone(UTC)
    recent = [moment for moment in candidates if moment > now - _JUST_PASSED]
    if not recent:
        return candidates[-1]
    # When the clocks go back, a time that has just passed comes round again within the hour.
    if len(recent) > 1 and recent[0] < now <= recent[1] <= recent[0] + timedelta(hours=1):
        return recent[1]
    return recent[0]


def _days(found: re.Match[str], today: date) -> list[date]:
    """The days that the words may mean, earliest first."""
    if found["iso"]:
        return [date.fromisoformat(found["iso"])]
    if found["slashed"]:
        month, day, year = map(int, found["slashed"].split("/"))
        return [date(year, month, day)]
    month_name = found["month"] or found["month_after"]
    if month_name:
        month = _MONTHS.index(month_name[:3].lower()) + 1
        day = int(found["day"] or found["day_after"])
        year = int(found["year"]) if found["year"] else _nearest_year(month, today)
        return [date(year, month, day)]
    if found["relative"]:
        return [today + timedelta(days=1) if found["relative"].lower() == "tomorrow" else today]
    from_yesterday = [today + timedelta(days=ahead) for ahead in range(-1, 8)]
    if found["weekday"]:
        return [day for day in from_yesterday if _WEEKDAYS[day.weekday()] == found["weekday"].lower()]
    return from_yesterday[:3] if found["hour"] else []


def _nearest_year(month: int, today: date) -> int:
    months_ahead = month - today.month
    if months_ahead < -_HALF_A_YEAR:
        return today.year + 1
    if months_ahead > _HALF_A_YEAR:
        return today.year - 1
    return today.year


def _moments_on(day: date, found: re.Match[str], zone: tzinfo | None) -> list[datetime]:
    """The time on that day, in UTC: twice where the clocks go back over it."""
    minute = int(found["minute"] or 0)
    second = int(found["second"] or 0)
    local = datetime(day.year, day.month, day.day, _hour_of(found), minute, second, tzinfo=zone)
    earlier = local.astimezone(UTC)
    later = local.replace(fold=1).astimezone(UTC)
    return [earlier, later] if later > earlier else [earlier]


def _hour_of(found: re.Match[str]) -> int:
    """On the clock of 24 hours."""
    hour = int(found["hour"] or 0)
    if not found["half"]:
        return hour
    if not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + 12 if found["half"].lower() == "p" else hour % 12
