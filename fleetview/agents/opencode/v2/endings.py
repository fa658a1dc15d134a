"""How a response of opencode 2's ends, and how the `idle` row after it ends the turn."""

from fleetview.agents.opencode.endings import spent_by_body
from fleetview.agents.opencode.v2.store import Message
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault

_CAUSES = {"provider.auth": Cause.LOGIN, "provider.chatgpt-limit": Cause.SPENT}


def ending_of_response(response: Message, content: list[JsonObject]) -> Stop | None:
    """None if another step is due. No such stop is final, because opencode may retry or ask for the rest."""
    at = response.completed_at
    finish = response.data.text("finish")
    if at is None or "retry" in response.data:
        return None
    if "error" in response.data:
        # A refused permission ends the turn in this way, and no `idle` row follows.
        return _failure(response.data.child("error"), at, final=False)
    if finish == "length":
        return Stop(at, Ending.CUT_OFF, final=False)
    if finish in ("", "tool-calls", "unknown") or any(part.text("type") == "tool" for part in content):
        return None
    if finish == "stop":
        return Stop(at, Ending.FINISHED, final=False)
    return Stop(at, Ending.FAILED, final=False, fault=Fault(Cause.OTHER, f"the response ended with {finish!r}"))


def ending_of_turn(idle: Message) -> Stop:
    at = idle.created_at
    outcome = idle.data.text("outcome")
    if outcome == "succeeded":
        return Stop(at, Ending.FINISHED)
    if outcome == "interrupted":
        return Stop(at, Ending.INTERRUPTED)
    if "error" in idle.data:
        return _failure(idle.data.child("error"), at, final=True)
    return Stop(at, Ending.FAILED, fault=Fault(Cause.OTHER, f"the turn ended with {outcome!r}"))


def _failure(error: JsonObject, at: float, final: bool) -> Stop:
    kind = error.text("type")
    if kind == "aborted":
        return Stop(at, Ending.INTERRUPTED, final)
    if kind == "output-limit":
        return Stop(at, Ending.CUT_OFF, final)
    # opencode's own "quota" is a guess from the wording, so the wording rules judge it.
    text = error.text("message") or kind
    fault = spent_by_body(error.text("response", "body"), text) or Fault(_CAUSES.get(kind, Cause.OTHER), text)
    return Stop(at, Ending.FAILED, final, fault)
