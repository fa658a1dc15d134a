"""Claude Code's subagents: where their transcripts are, and how a run ended."""

from dataclasses import replace
from pathlib import Path

from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gist import Gist, catch_up, finished
from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent
from fleetview.host.tail import files_like, stamp_of

TOOLS = ("Agent", "Task")
_STOPPED = ("killed", "stopped", "cancelled")
_NO_OUTPUT = ("No assistant messages found", "(Subagent completed but returned no output.)")


def transcript_of_agent(parent: str, agent_id: str) -> str | None:
    if not agent_id.replace("-", "").replace("_", "").isalnum():
        return None
    name, folder = f"agent-{agent_id}.jsonl", Path(parent).parent
    places = (Path(parent).with_suffix("") / "subagents" / name, folder / "subagents" / name, folder / name)
    return str(next(filter(stamp_of, places), places[0]))


def transcript_of_call(parent: str, call_id: str) -> str | None:
    """A run in the foreground tells its parent its id only when it ends."""
    notes = files_like(Path(parent).with_suffix("") / "subagents", "*.meta.json")
    note = next((note for note in notes if Fields.load(note).text("toolUseId") == call_id), None)
    return str(note).removesuffix(".meta.json") + ".jsonl" if note else None


def ended(run: Subagent, status: str, report: str, decoder: type[Decoder] | None) -> Subagent:
    """The run's own transcript outranks its parent's: old releases report an API error as a completed run's answer."""
    gist = catch_up(Gist(run.transcript), decoder) if run.transcript and decoder else Gist()
    own = gist.verdict(run)
    if status in _STOPPED or report.startswith(("[Request interrupted", "The user doesn't want to proceed")):
        return replace(run, outcome=Outcome.INTERRUPTED, partial=gist.partial or None)
    if own.outcome not in (Outcome.OPEN, Outcome.COMPLETED):
        return own
    run = replace(run, model=own.model)
    if report.endswith(_NO_OUTPUT):
        return finished(run, "")
    if status == "completed":
        return finished(run, report or own.answer or "", gist.partial)
    outcome = Outcome.BACKEND_ERROR if "API error" in report else Outcome.FAILED
    return replace(run, outcome=outcome, error=report or status, partial=gist.partial or None)
