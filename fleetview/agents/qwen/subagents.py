"""Qwen's subagents. The parent's call says `success` whatever became of the run, and only its display tells."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.toolkit.folder_index import file_with_key
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.subagents import finished_run
from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent

TOOLS = ("agent", "task")

_OUTCOMES_BY_REASON = {"MAX_TURNS": Outcome.TURN_BUDGET, "CANCELLED": Outcome.INTERRUPTED}
_NO_OUTPUT = "(subagent produced no model-visible output)"
_EMPTY_RESPONSE = "Model stream ended with empty response text"
_MODEL_ERROR = re.compile(r"Failed to run subagent|Unhandled error|API Error")


def folder_of_runs(parent: str) -> Path:
    transcript = Path(parent)
    return transcript.parent.parent / "subagents" / transcript.stem


def transcript_of_call(parent: str, call_id: str) -> str | None:
    file = file_with_key(folder_of_runs(parent), call_id, _possible_calls)
    return str(file) if file else None


def _possible_calls(file: Path) -> list[str]:
    """The name is `agent-TYPE-CALL.jsonl`, where both the type and the call's id may have hyphens."""
    if not file.name.startswith("agent-") or file.suffix != ".jsonl":
        return []
    words = file.stem.split("-")
    return ["-".join(words[start:]) for start in range(1, len(words))]


def run_after_result(call_id: str, result: JsonObject, report: str) -> Subagent:
    """The run as its tool call left it: ended, or going on in the background."""
    display = result.child("resultDisplay")
    status = display.text("status") if result.text("status") == "success" else result.text("status")
    if status == "background":
        return Subagent(call_id, awaited=True)
    reason = display.text("terminateReason")
    if reason in _OUTCOMES_BY_REASON:
        return Subagent(call_id, outcome=_OUTCOMES_BY_REASON[reason], error=reason)
    if status == "completed":
        return _ended_run(call_id, status, report)
    return _ended_run(call_id, status, reason or report)


def runs_in_notification(text: str) -> Iterator[Subagent]:
    """The background runs whose end a notification reports. Their words are escaped, so they hold no tags."""
    for notification in text.split("<task-notification>")[1:]:
        call_id = _element(notification, "tool-use-id")
        if call_id and _element(notification, "summary").startswith("Agent "):
            yield _ended_run(call_id, _element(notification, "status"), _element(notification, "result"))


def _ended_run(call_id: str, status: str, report: str) -> Subagent:
    run = Subagent(call_id)
    if status == "completed":
        return finished_run(run, "" if report == _NO_OUTPUT else report)
    if _EMPTY_RESPONSE in report:
        return finished_run(run, "")
    if status == "cancelled":
        return replace(run, outcome=Outcome.INTERRUPTED)
    outcome = Outcome.BACKEND_ERROR if _MODEL_ERROR.search(report) else Outcome.FAILED
    return replace(run, outcome=outcome, error=report or status)


def _element(text: str, name: str) -> str:
    _, _, rest = text.partition(f"<{name}>")
    return html.unescape(rest.partition(f"</{name}>")[0])
