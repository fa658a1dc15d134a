"""The time zone that a notice names after a time."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_ZONE = re.compile(
    r"\((?P<place>[A-Z][\w+-]{1,30}(?:/[\w+-]{1,30}){1,2})\)"
    r"|\(?(?:GMT|UTC)?(?P<sign>[-+−])(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d))?(?![\d/-])"
    r"|\(?(?P<letters>Z(?![a-z])|UTC|GMT|A[KE][SD]T|[CEW]ES?T|[ECMPAH][SD]T|[BIJK]ST|NZ[SD]T)"
)
# Hours from UTC. Where letters are ambiguous, these are what an English locale means by them.
_OFFSETS = {
    "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
    "AST": -4, "ADT": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "AKST": -9, "AKDT": -8, "HST": -10, "HDT": -9, "IST": 5.5, "JST": 9, "KST": 9,
    "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip


def zone_at(text: str, position: int, own: tzinfo, now: float) -> tzinfo:
    """The zone that squeezed `text` names at `position`. With none, or one unknown here, the agent's `own`."""
    found = _ZONE.match(text, position)
    if not found:
        return own
    if found["place"]:
        return _place(found["place"], own)
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(offset if found["sign"] == "+" else -offset)
    # Letters can be ambiguous, and the agent most likely means its own zone by them.
    local = datetime.fromtimestamp(now, own)
    if found["letters"] == local.tzname():
        return timezone(local.utcoffset() or timedelta())
    return timezone(timedelta(hours=_OFFSETS[found["letters"]]))


def _place(name: str, own: tzinfo) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return UTC if name.endswith("UTC") else own
