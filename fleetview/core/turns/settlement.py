"""What a signal makes of a turn: its next phase or, where the table closes it, its outcome and the words for it."""

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.records import Ending
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, ForcedBy, Phase, Turn, TurnProgress
from fleetview.core.model.values import WORKER_EXITED, Fault
from fleetview.core.turns.lifecycle import CloseReason, Signal, transition

PARTIAL_LENGTH = 4000


class SignalContext(Struct, frozen=True):
    """Who gave a signal, when, and with what details."""

    at: float
    witness: Witness
    fault: Fault | None = None
    pane_text: str = ""  # stands in for the partial of a failure that left no reply
    exit_status: str | None = None
    forced_by: ForcedBy | None = None
    forced_as: Outcome = Outcome.FAILED


def apply_signal(turn: Turn, signal: Signal, context: SignalContext) -> Turn:
    target = transition(turn.phase, signal)
    if isinstance(target, CloseReason):
        return _close(turn, target, context)
    if target is turn.phase:
        return turn
    return replace(turn, phase=target)


def cut_partial(text: str, transcript: str | None) -> str | None:
    if len(text) <= PARTIAL_LENGTH:
        return text or None
    rest = f"the rest is in {transcript}" if transcript else "the rest was only on the pane's screen"
    return f"{text[:PARTIAL_LENGTH]}\n[… cut at {PARTIAL_LENGTH:,} characters; {rest}]"


def with_diagnostic(turn: Turn, diagnostic: str) -> Turn:
    if diagnostic in turn.diagnostics:
        return turn
    return replace(turn, diagnostics=(*turn.diagnostics, diagnostic))


def _close(turn: Turn, reason: CloseReason, context: SignalContext) -> Turn:
    settled_at = max(context.at, turn.started_at)
    closed = replace(turn, phase=Phase.SETTLED, source=context.witness, settled_at=settled_at)
    closed = _with_outcome(closed, reason, context)

    # An agent that answers a prompt with a limit has taken it.
    was_taken = turn.phase is not Phase.SENT or closed.outcome is Outcome.BACKEND_EXHAUSTED
    if not was_taken and reason is not CloseReason.FORCED:
        closed = with_diagnostic(closed, PROMPT_NOT_TAKEN)

    progress = turn.progress
    if not closed.answer:
        closed = replace(closed, partial=cut_partial(progress.all_text or context.pane_text, turn.transcript))
    kept = TurnProgress(step_id=progress.step_id, step_tokens=progress.step_tokens, files=progress.files)
    return replace(closed, progress=kept)


def _with_outcome(turn: Turn, reason: CloseReason, context: SignalContext) -> Turn:
    match reason:
        case CloseReason.BY_STOP:
            return _by_stop(turn)
        case CloseReason.SCREEN_ERROR:
            return _by_fault(turn, context.fault)
        case CloseReason.INTERRUPTED:
            return replace(turn, outcome=Outcome.INTERRUPTED)
        case CloseReason.NO_END:
            error = f"EMPTY_RESULT: the pane went idle with no final answer from {_model_name(turn)}"
            return _failed(turn, Outcome.EMPTY_RESULT, error, "final_response_missing")
        case CloseReason.NOT_TAKEN:
            error = "the agent showed no sign of taking the prompt, which may still be in its input box"
            return replace(turn, outcome=Outcome.BACKEND_ERROR, error=error)
        case CloseReason.EXITED:
            status = f" ({context.exit_status})" if context.exit_status else ""
            error = f"{WORKER_EXITED}: the agent's process ended{status} before it answered"
            return _failed(turn, Outcome.WORKER_EXITED, error, WORKER_EXITED)
        case CloseReason.BUDGET:
            return _failed(turn, Outcome.TURN_BUDGET, f"no answer within {turn.max_steps} steps", "TURN_BUDGET")
        case CloseReason.FORCED:
            return _by_operator(turn, context)


def _by_stop(turn: Turn) -> Turn:
    progress = turn.progress
    stop = progress.stop
    assert stop is not None, "the table closes by a stop only where there is one"
    turn = replace(turn, source=Witness.SCREEN if progress.from_screen else Witness.TRANSCRIPT)
    if stop.at:
        turn = replace(turn, settled_at=max(stop.at, turn.started_at))

    match stop.ending:
        case Ending.FAILED:
            return _by_fault(turn, stop.fault)
        case Ending.INTERRUPTED:
            return replace(turn, outcome=Outcome.INTERRUPTED)
        case Ending.CUT_OFF:
            stated = stop.fault.text if stop.fault else ""
            error = stated or f"{_model_name(turn)} reached its output limit"
            return replace(turn, outcome=Outcome.CUT_OFF, error=error)
        case Ending.FINISHED if progress.is_answer and progress.message.strip():
            return replace(turn, outcome=Outcome.COMPLETED, answer=progress.message)
        case Ending.FINISHED:
            missing = "final answer" if progress.all_text.strip() else "output"
            error = f"EMPTY_RESULT: {_model_name(turn)} gave no {missing}"
            return _failed(turn, Outcome.EMPTY_RESULT, error, "EMPTY_RESULT")


def _by_fault(turn: Turn, fault: Fault | None) -> Turn:
    is_spent = fault is not None and fault.cause is Cause.SPENT
    outcome = Outcome.BACKEND_EXHAUSTED if is_spent else Outcome.BACKEND_ERROR
    turn = replace(turn, fault=fault)
    if fault and fault.text.strip():
        return replace(turn, outcome=outcome, error=fault.text)
    error = f"the call to {_model_name(turn)} ended in an error, with no message"
    return _failed(turn, outcome, error, "ERROR_WITHOUT_TEXT")


def _by_operator(turn: Turn, context: SignalContext) -> Turn:
    forced_by = context.forced_by
    assert forced_by is not None, "only an operator gives this signal"
    turn = replace(turn, outcome=context.forced_as, forced_by=forced_by)
    if context.forced_as is not Outcome.COMPLETED:
        return replace(turn, error=forced_by.reason or f"settled as failed by {forced_by.by}")
    has_answer = turn.progress.is_answer and turn.progress.stop is not None
    return replace(turn, answer=turn.progress.message if has_answer else "")


def _failed(turn: Turn, outcome: Outcome, error: str, diagnostic: str) -> Turn:
    return with_diagnostic(replace(turn, outcome=outcome, error=error), diagnostic)


def _model_name(turn: Turn) -> str:
    return turn.model or f"{turn.agent}'s model"
