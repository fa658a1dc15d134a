"""The outcomes of a subagent's run that are the same for every CLI."""

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent

EMPTY_RESULT = "EMPTY_RESULT"


def finished_run(run: Subagent, answer: str, partial: str = "") -> Subagent:
    """A run that its CLI calls a success, which it is only if it said something."""
    if answer.strip():
        return replace(run, outcome=Outcome.COMPLETED, answer=answer)
    error = f"{EMPTY_RESULT}: {run.model or 'the model'} returned no output"
    return replace(run, outcome=Outcome.EMPTY_RESULT, partial=partial or None, error=error, diagnostics=(EMPTY_RESULT,))


def went_wrong(run: Subagent) -> bool:
    """Whether a run has ended, and not well."""
    return run.outcome not in (Outcome.OPEN, Outcome.COMPLETED)
