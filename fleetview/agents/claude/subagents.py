"""Claude Code's subagents: where their transcripts are, and how a run ended."""

from pathlib import Path

from msgspec.structs import replace

from fleetview.agents.toolkit.folder_index import file_with_key
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.subagents import finished_run, went_wrong
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent
from fleetview.host.tail import stamp_of

TOOLS = ("Agent", "Task")
_METADATA = ".meta.json"
_STOPPED_STATUSES = ("killed", "stopped", "cancelled")
_STOPPED_REPORTS = ("[Request interrupted", "The user doesn't want to proceed")
_EMPTY_REPORTS = ("No assistant messages found", "(Subagent completed but returned no output.)")


def is_subagent_transcript(path: str) -> bool:
    return Path(path).name.startswith("agent-")


def transcript_of_agent(parent: str, agent_id: str) -> str | None:
    """The file, in whichever place the release keeps it, or else where it should appear."""
    if not agent_id.replace("-", "").replace("_", "").isalnum():
        return None
    name = f"agent-{agent_id}.jsonl"
    project = Path(parent).parent
    expected = subagents_folder(parent) / name
    for place in (expected, project / "subagents" / name, project / name):
        if stamp_of(place):
            return str(place)
    return str(expected)


def transcript_of_call(parent: str, call_id: str) -> str | None:
    """A run in the foreground tells its parent its id only when it ends, but its metadata names the call."""
    metadata = file_with_key(subagents_folder(parent), call_id, _calls_named_in)
    return str(metadata).removesuffix(_METADATA) + ".jsonl" if metadata else None


def _calls_named_in(file: Path) -> list[str] | None:
    if not file.name.endswith(_METADATA):
        return []
    metadata = JsonObject.load(file)
    return [metadata.text("toolUseId")] if metadata else None


def subagents_folder(parent: str) -> Path:
    return Path(parent).with_suffix("") / "subagents"


def ended_run(run: Subagent, status: str, report: str, summary: TranscriptSummary) -> Subagent:
    """A run with its outcome, from the `status` and `report` that its parent got and the `summary` of its own rows.

    Its own transcript outranks its parent's, because old releases report an API error as a completed run's answer.
    """
    if status in _STOPPED_STATUSES or report.startswith(_STOPPED_REPORTS):
        return replace(run, outcome=Outcome.INTERRUPTED, partial=summary.partial or None)
    by_own_rows = summary.with_ending(run)
    if went_wrong(by_own_rows):
        return by_own_rows
    run = replace(run, model=by_own_rows.model)
    if report.endswith(_EMPTY_REPORTS):
        return finished_run(run, "")
    if status == "completed":
        return finished_run(run, report or by_own_rows.answer or "", summary.partial)
    outcome = Outcome.BACKEND_ERROR if "API error" in report else Outcome.FAILED
    return replace(run, outcome=outcome, error=report or status, partial=summary.partial or None)
