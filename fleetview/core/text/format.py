"""Text and lengths of time, as people read and type them."""

import re

from fleetview.core.model.errors import UsageError

# Unicode has a picture for each of the first 32 control characters. The other dangerous ones have none.
CONTROL_PICTURES = {code: 0x2400 + code for code in range(0x20) if code not in b"\n\t"}
_OTHER_CONTROLS = range(0x7F, 0xA0)
_REORDERING = [0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A)]
_SURROGATES = range(0xD800, 0xE000)
_REPLACEMENT_CHARACTER = 0xFFFD
_VISIBLE = CONTROL_PICTURES | dict.fromkeys([*_OTHER_CONTROLS, *_REORDERING, *_SURROGATES], _REPLACEMENT_CHARACTER)

_MOST_DAYS = 3650
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(
    r"(\d{1,9}(?:\.\d{1,9})?) *(?:(d)(?:ays?)?|(h)(?:ours?|rs?)?|(m)(?:inutes?|ins?)?|(s)(?:econds?|ecs?)?) *"
)


def printable(text: str) -> str:
    """Make control and bidi characters visible, so that the text cannot steer a terminal. Newlines and tabs stay."""
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_VISIBLE)


def one_line(text: str, limit: int = 200) -> str:
    """The beginning of a text, printable, in at most `limit` characters."""
    # The text may be huge, so it is cut first, with room for the white space that is about to go.
    beginning = text.lstrip()[: limit * 8]
    line = printable(" ".join(beginning.split()))
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def duration(seconds: float) -> str:
    """Short and rounded down: "38s", "4m", "3h40m", "2d5h"."""
    minutes, second = divmod(max(0, int(seconds)), 60)
    hours, minute = divmod(minutes, 60)
    days, hour = divmod(hours, 24)
    if days:
        return f"{days}d{hour}h" if hour else f"{days}d"
    if hours:
        return f"{hours}h{minute}m" if minute else f"{hours}h"
    return f"{minutes}m" if minutes else f"{second}s"


def parse_duration(text: str) -> float:
    """The seconds in "2h", "1h 30m" or "90 seconds". A bare number is seconds too."""
    typed = text.strip().lower()
    if typed.replace(".", "", 1).isdigit():
        typed += "s"
    if not typed or _AMOUNT.sub("", typed):
        raise UsageError(f"{one_line(text, 40)!r} is not a length of time: expected one like 90s, 10m, 1h30m or 2d")
    seconds = sum(float(amount) * _UNITS["".join(unit)] for amount, *unit in _AMOUNT.findall(typed))
    if seconds > _MOST_DAYS * _UNITS["d"]:
        raise UsageError(f"{one_line(text, 40)!r} is too long: expected at most {_MOST_DAYS}d")
    return seconds
