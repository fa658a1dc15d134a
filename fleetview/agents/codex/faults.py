"""How a Codex turn failed."""

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault

_CAUSES_BY_CODE = {
    "usage_limit_exceeded": Cause.SPENT,
    "unauthorized": Cause.LOGIN,
    "context_window_exceeded": Cause.CONTEXT,
    "rate_limit_exceeded": Cause.THROTTLED,
}
_CAUSES_BY_STATUS = {401: Cause.LOGIN, 429: Cause.THROTTLED}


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
