"""How much of each allowance a Codex account has used, from the `rate_limits` of a `token_count`."""

import zlib
from collections.abc import Iterable

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.credentials.meters import length_name, new_meter
from fleetview.core.model.values import Meter

_OF_THE_ACCOUNT = ("", "codex")  # any other `limit_id` is one model's


def meters_of(limits: JsonObject, at: float | None) -> tuple[Meter, ...]:
    """Which window is the primary one differs between plans, so each is named by its length."""
    is_of_account = limits.text("limit_id") in _OF_THE_ACCOUNT
    model = "" if is_of_account else limits.text("limit_name") or limits.text("limit_id")
    meters = []
    for place in ("primary", "secondary"):
        window = limits.child(place)
        used_percent = window.number("used_percent")
        if used_percent is not None:
            minutes = window.count("window_minutes")
            length = length_name(minutes) if minutes else place
            meters.append(new_meter(length, used_percent, _reset_time(window, at), at or 0.0, model))
    return tuple(meters)


def checksum_of_figures(meters: Iterable[Meter]) -> int:
    figures = [(meter.window, meter.used_percent, meter.resets_at) for meter in meters]
    return zlib.crc32(ascii(figures).encode())


def _reset_time(window: JsonObject, at: float | None) -> float | None:
    resets_at = window.time("resets_at")
    if resets_at:
        return resets_at
    remaining = window.number("resets_in_seconds")
    return at + remaining if at and remaining else None
