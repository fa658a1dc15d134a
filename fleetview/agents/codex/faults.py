"""How a Codex turn failed, and how much of each allowance it has used."""

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault, Meter

_CAUSES_BY_CODE = {
    "usage_limit_exceeded": Cause.SPENT,
    "unauthorized": Cause.LOGIN,
    "context_window_exceeded": Cause.CONTEXT,
    "rate_limit_exceeded": Cause.THROTTLED,
}
_CAUSES_BY_STATUS = {401: Cause.LOGIN, 429: Cause.THROTTLED}
_HOUR_MINUTES = 60
_DAY_MINUTES = 24 * 60


def failure_in(error: JsonObject, at: float | None, reset_at: float | None) -> Stop:
    """`reset_at` is when the allowance that was last recorded as full resets."""
    text = error.text("message")
    if is_truncation(text):
        return Stop(at, Ending.CUT_OFF)
    cause = _cause_of(error)
    if cause is not Cause.SPENT:
        return Stop(at, Ending.FAILED, fault=Fault(cause, text))
    is_one_model = "usage limit for " in text
    return Stop(at, Ending.FAILED, fault=Fault(cause, text, reset_at, model="" if is_one_model else None))


def is_truncation(error: str) -> bool:
    return error.endswith("reason: max_output_tokens")


def _cause_of(error: JsonObject) -> Cause:
    """The code is either a string, or the only key of an object that has the details."""
    details = error.child("codex_error_info")
    code = details.names()[0] if details else error.text("codex_error_info")
    if "spend_limit" in code:
        return Cause.SPENT
    if code in _CAUSES_BY_CODE:
        return _CAUSES_BY_CODE[code]
    return _CAUSES_BY_STATUS.get(details.count(code, "http_status_code"), Cause.OTHER)


def meters_of(limits: JsonObject, at: float | None) -> tuple[Meter, ...]:
    meters = []
    for window in (limits.child("primary"), limits.child("secondary")):
        used_percent = window.number("used_percent")
        if used_percent is not None:
            meters.append(Meter(_window_name(window.count("window_minutes")), used_percent, _reset_time(window, at)))
    return tuple(meters)


def _window_name(minutes: int) -> str:
    if minutes >= _DAY_MINUTES:
        return f"{round(minutes / _DAY_MINUTES)}d"
    if minutes >= _HOUR_MINUTES:
        return f"{round(minutes / _HOUR_MINUTES)}h"
    return f"{minutes}m"


def _reset_time(window: JsonObject, at: float | None) -> float | None:
    resets_at = window.time("resets_at")
    if resets_at:
        return resets_at
    remaining = window.number("resets_in_seconds")
    return at + remaining if at and remaining else None
