"""Gemini's subagents. The parent's call says `success` whatever became of the run, and only its text tells."""

from dataclasses import replace
from pathlib import Path

from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import finished
from fleetview.agents.toolkit.journal import header_of
from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent
from fleetview.host.tail import files_like, stamp_of

TOOLS = ("invoke_agent", "delegate_to_agent")

_UNFINISHED = {"MAX_TURNS": Outcome.TURN_BUDGET, "ABORTED": Outcome.INTERRUPTED}


def _folder(parent: Path) -> Path | None:
    session_id = header_of(str(parent)).text("sessionId")
    return parent.parent / session_id if session_id.replace("-", "").isalnum() else None


def ended(parent: Path, call: Fields, report: str) -> Subagent:
    folder, agent_id = _folder(parent), call.text("agentId")
    run = Subagent(call.text("id"), transcript=str(folder / f"{agent_id}.jsonl") if folder and agent_id else None)
    headline, _, rest = report.partition("\n")
    if call.text("status") == "cancelled":
        return replace(run, outcome=Outcome.INTERRUPTED)
    if "' failed. Error: " in headline:
        return replace(run, outcome=Outcome.BACKEND_ERROR, error=report.partition(" failed. Error: ")[2])
    if call.text("status") == "error":
        return replace(run, outcome=Outcome.FAILED, error=report)
    if not rest.startswith("Termination Reason: "):
        return finished(run, report)
    reason, _, result = rest.removeprefix("Termination Reason: ").partition("\nResult:")
    if reason == "GOAL":
        return finished(run, result.strip())
    return replace(run, outcome=_UNFINISHED.get(reason, Outcome.FAILED), error=f"{reason}: {result.strip()}")


def last_progress(parent: Path) -> float | None:
    """When any subagent of a conversation last wrote. A run's id reaches its parent only at its end."""
    folder = _folder(parent)
    stamps = filter(None, map(stamp_of, files_like(folder, "*.jsonl") if folder else ()))
    return max((written / 1e9 for _, _, written in stamps), default=None)
