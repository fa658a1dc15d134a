"""Whether a completed response of opencode's ends its turn, and how."""

from fleetview.agents.opencode.store import Part
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault

_REJECTIONS = ("The user rejected permission", "The user dismissed this question")
_LIMIT_HEADER = "anthropic-ratelimit-unified"
_EPOCH_DIGITS = 10


def ending_of(response: JsonObject, parts: list[Part]) -> Stop | None:
    """None if the turn goes on."""
    at = response.time("time", "completed")
    finish = response.text("finish")
    tools = [part.data for part in parts if part.kind == "tool"]
    if "error" in response:
        return _failure(response.child("error"), at)
    if at is None or response.flag("summary"):
        return None
    # Neither a refused permission nor Esc between retries stores an error. An overflow looks the same, and goes on.
    if not finish or any(tool.text("state", "error").startswith(_REJECTIONS) for tool in tools):
        return Stop(at, Ending.INTERRUPTED, final=False)
    if tools or finish in ("tool-calls", "unknown"):
        return None
    if finish == "stop":
        return Stop(at, Ending.FINISHED)
    if finish == "length":
        return Stop(at, Ending.CUT_OFF)
    return Stop(at, Ending.FAILED, fault=Fault(Cause.OTHER, f"the response ended with {finish!r}"))


def _failure(error: JsonObject, at: float | None) -> Stop:
    name = error.text("name")
    data = error.child("data")
    text = data.text("message") or name
    if name == "MessageAbortedError":
        return Stop(at, Ending.INTERRUPTED)
    if name == "MessageOutputLengthError":
        return Stop(at, Ending.CUT_OFF)
    if name == "ContextOverflowError":
        return Stop(at, Ending.FAILED, final=False, fault=Fault(Cause.CONTEXT, text))
    if name == "ProviderAuthError" or data.count("statusCode") == 401:
        return Stop(at, Ending.FAILED, fault=Fault(Cause.LOGIN, text))
    return Stop(at, Ending.FAILED, fault=_spent_allowance(data, text) or Fault(Cause.OTHER, text))


def _spent_allowance(data: JsonObject, text: str) -> Fault | None:
    """A spent subscription and a throttle have one status and one wording. Only the rest of the response differs."""
    headers = data.child("responseHeaders")
    if data.count("statusCode") == 429 and headers.text(f"{_LIMIT_HEADER}-status") == "rejected":
        reset = headers.text(f"{_LIMIT_HEADER}-reset")
        reset_at = float(reset) if reset.isdecimal() and len(reset) <= _EPOCH_DIGITS else None
        is_one_model = headers.text(f"{_LIMIT_HEADER}-representative-claim").startswith("seven_day_")
        return Fault(Cause.SPENT, text, reset_at, model="" if is_one_model else None)
    return spent_by_body(data.text("responseBody"), text)


def spent_by_body(response_body: str, text: str) -> Fault | None:
    """OpenAI's responses name a spent allowance as such."""
    error = JsonObject.parse(response_body).child("error")
    if error.text("type") in ("usage_limit_reached", "insufficient_quota"):
        return Fault(Cause.SPENT, text, error.time("resets_at"))
    return None
