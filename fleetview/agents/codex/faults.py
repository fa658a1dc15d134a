"""How a Codex turn failed, and how much of each allowance it has used."""

from fleetview.agents.toolkit.fields import Fields
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault, Meter

_CAUSES = {
    "usage_limit_exceeded": Cause.SPENT,
    "unauthorized": Cause.LOGIN,
    "context_window_exceeded": Cause.CONTEXT,
    "rate_limit_exceeded": Cause.THROTTLED,
}
_STATUSES = {401: Cause.LOGIN, 429: Cause.THROTTLED}
_MINUTES = ((24 * 60, "d"), (60, "h"), (1, "m"))


def failure(error: Fields, at: float | None, reset_at: float | None) -> Stop:
    text, details = error.text("message"), error.child("codex_error_info")
    if text.endswith("reason: max_output_tokens"):
        return Stop(at, Ending.CUT_OFF)
    code = error.text("codex_error_info") or next(iter(details.names()), "")
    cause = _CAUSES.get(code) or _STATUSES.get(details.count(code, "http_status_code"), Cause.OTHER)
    if "spend_limit" in code:
        cause = Cause.SPENT
    if cause is not Cause.SPENT:
        return Stop(at, Ending.FAILED, fault=Fault(cause, text))
    return Stop(at, Ending.FAILED, fault=Fault(cause, text, reset_at, "" if "usage limit for " in text else None))


def meters_of(limits: Fields, at: float | None) -> tuple[Meter, ...]:
    windows = (limits.child(name) for name in ("primary", "secondary"))
    return tuple(_meter(window, at) for window in windows if window.number("used_percent") is not None)


def _meter(window: Fields, at: float | None) -> Meter:
    minutes, remaining = window.count("window_minutes"), window.number("resets_in_seconds")
    size, unit = next((size, unit) for size, unit in _MINUTES if minutes >= size or size == 1)
    resets_at = window.time("resets_at") or (at + remaining if at and remaining else None)
    return Meter(f"{round(minutes / size)}{unit}", window.number("used_percent") or 0.0, resets_at)
