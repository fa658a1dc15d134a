"""The assistant rows that Claude Code makes up when a model call has failed."""

from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.values import Fault

_CAUSES = {"billing_error": Cause.SPENT, "authentication_failed": Cause.LOGIN}


def failure_in(row: JsonObject) -> Stop:
    at = row.time("timestamp")
    error = row.text("error")
    text = row.prose("message", "content")
    if error == "max_output_tokens" or "output token maximum" in text:
        return Stop(at, Ending.CUT_OFF, final=False)  # some releases write this, and then ask the model to go on
    if text.startswith("Prompt is too long"):
        return Stop(at, Ending.FAILED, final=False, fault=Fault(Cause.CONTEXT, text))  # a compaction may follow
    fault = _spent_allowance(row, text) or Fault(_CAUSES.get(error, Cause.OTHER), text)
    return Stop(at, Ending.FAILED, fault=fault)


def _spent_allowance(row: JsonObject, text: str) -> Fault | None:
    quota = row.child("quotaLimits")
    is_rejected = row.text("error") == "rate_limit" and quota.text("status") == "rejected"
    if not is_rejected and row.text("apiError") != "usage_limit_reached":
        return None
    # The account's windows are five_hour and seven_day. One model's is, for example, seven_day_opus.
    is_one_model = quota.text("rateLimitType").startswith(("seven_day_", "five_hour_"))
    return Fault(Cause.SPENT, text, reset_at=quota.time("resetsAt"), model="" if is_one_model else None)
