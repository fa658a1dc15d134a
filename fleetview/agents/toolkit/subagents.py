"""The outcomes of a subagent's run that are the same for every CLI."""

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.values import Subagent

EMPTY_RESULT = "EMPTY_RESULT"
WORKER_EXITED = "WORKER_EXITED_WITHOUT_RESULT"


def finished_run(run: Subagent, answer: str, partial: str = "") -> Subagent:
    """A run that its CLI calls a success, which it is only if it said something."""
    if answer.strip():
        return replace(run, outcome=Outcome.COMPLETED, answer=answer)
    error = f"{EMPTY_RESULT}: {run.model or 'the model'} returned no output"
    return replace(run, outcome=Outcome.EMPTY_RESULT, partial=partial or None, error=error, diagnostics=(EMPTY_RESULT,))


def vanished_run(run: Subagent) -> Subagent:
    """A run whose process ended before it did."""
    error = f"{WORKER_EXITED}: the process that ran it is gone"
    return replace(run, outcome=Outcome.WORKER_EXITED, error=error, diagnostics=(WORKER_EXITED,))


def went_wrong(run: Subagent) -> bool:
    """Whether a run has ended, and not well."""
    return run.outcome not in (Outcome.OPEN, Outcome.COMPLETED)
