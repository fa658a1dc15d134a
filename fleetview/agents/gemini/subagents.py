"""Gemini's subagents. The parent's call says `success` whatever became of the run, and only its text tells."""

from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.toolkit.headers import header_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.listings import last_written
from fleetview.agents.toolkit.subagents import finished_run
from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent
from fleetview.host.tail import files_like

TOOLS = ("invoke_agent", "delegate_to_agent")

_REASON_LABEL = "Termination Reason: "
_OUTCOMES_BY_REASON = {"MAX_TURNS": Outcome.TURN_BUDGET, "ABORTED": Outcome.INTERRUPTED}


def ended_run(parent: Path, call: JsonObject, report: str) -> Subagent:
    """The run that a tool call started, with the outcome that its report gives."""
    folder = subagents_folder(parent)
    agent_id = call.text("agentId")
    transcript = str(folder / f"{agent_id}.jsonl") if folder and agent_id else None
    run = Subagent(call.text("id"), transcript=transcript)
    headline, _, rest = report.partition("\n")
    if call.text("status") == "cancelled":
        return replace(run, outcome=Outcome.INTERRUPTED)
    if "' failed. Error: " in headline:
        return replace(run, outcome=Outcome.BACKEND_ERROR, error=report.partition(" failed. Error: ")[2])
    if call.text("status") == "error":
        return replace(run, outcome=Outcome.FAILED, error=report)
    if not rest.startswith(_REASON_LABEL):
        return finished_run(run, report)
    reason, _, result = rest.removeprefix(_REASON_LABEL).partition("\nResult:")
    if reason == "GOAL":
        return finished_run(run, result.strip())
    return replace(run, outcome=_OUTCOMES_BY_REASON.get(reason, Outcome.FAILED), error=f"{reason}: {result.strip()}")


def last_progress(parent: Path) -> float | None:
    """When any subagent of a conversation last wrote. A run's id reaches its parent only at its end."""
    folder = subagents_folder(parent)
    if folder is None:
        return None
    times = [last_written(file) for file in files_like(folder, "*.jsonl")]
    return max((at for at in times if at is not None), default=None)


def subagents_folder(parent: Path) -> Path | None:
    session_id = header_of(str(parent)).text("sessionId")
    if not session_id.replace("-", "").isalnum():
        return None
    return parent.parent / session_id
