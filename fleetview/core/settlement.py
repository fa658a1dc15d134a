"""What a signal makes of a turn: its next phase or, where the table closes it, its outcome and the words for it."""

from dataclasses import dataclass, replace

from fleetview.core.lifecycle import Close, Signal, transition
from fleetview.core.model.enums import Cause, Outcome, Witness
from fleetview.core.model.records import Ending
from fleetview.core.model.turn import ForcedBy, Phase, Turn, TurnProgress
from fleetview.core.model.values import Fault

PARTIAL_LENGTH = 4000


@dataclass(frozen=True, slots=True)
class Grounds:
    """Who gave a signal, when, and with what."""

    at: float
    witness: Witness
    fault: Fault | None = None
    pane_text: str = ""  # stands in for the partial of a failure that left no reply
    exit_status: str | None = None
    order: ForcedBy | None = None
    ordered: Outcome = Outcome.FAILED


def apply(turn: Turn, signal: Signal, grounds: Grounds) -> Turn:
    step = transition(turn.phase, signal)
    if isinstance(step, Phase):
        return turn if step is turn.phase else replace(turn, phase=step)
    closed = replace(turn, phase=Phase.SETTLED, source=grounds.witness, settled_at=max(grounds.at, turn.started_at))
    closed = _with_outcome(closed, step, grounds)
    if turn.phase is Phase.SENT and step is not Close.ORDER and closed.outcome is not Outcome.BACKEND_EXHAUSTED:
        closed = replace(closed, diagnostics=(*closed.diagnostics, "PROMPT_NOT_TAKEN"))
    if not closed.answer:
        closed = replace(closed, partial=cut_partial(turn.work.spoken or grounds.pane_text, turn.transcript))
    return replace(closed, work=TurnProgress(step_id=turn.work.step_id, step_tokens=turn.work.step_tokens))


def cut_partial(text: str, transcript: str | None) -> str | None:
    if len(text) <= PARTIAL_LENGTH:
        return text or None
    rest = f"the rest is in {transcript}" if transcript else "the rest was only on the pane's screen"
    return f"{text[:PARTIAL_LENGTH]}\n[… cut at {PARTIAL_LENGTH:,} characters; {rest}]"


def _with_outcome(turn: Turn, close: Close, grounds: Grounds) -> Turn:
    match close:
        case Close.LAST_WORD:
            return _by_last_word(turn)
        case Close.NOTICE:
            return _failed(turn, grounds.fault)
        case Close.INTERRUPTED:
            return replace(turn, outcome=Outcome.INTERRUPTED)
        case Close.NO_END:
            error = f"EMPTY_RESULT: the pane went idle with no final answer from {_model(turn)}"
            return _ended(turn, Outcome.EMPTY_RESULT, error, "final_response_missing")
        case Close.NOT_TAKEN:
            error = "the agent showed no sign of taking the prompt, which may still be in its input box"
            return replace(turn, outcome=Outcome.BACKEND_ERROR, error=error)
        case Close.EXITED:
            status = f" ({grounds.exit_status})" if grounds.exit_status else ""
            error = f"WORKER_EXITED_WITHOUT_RESULT: the agent's process ended{status} before it answered"
            return _ended(turn, Outcome.WORKER_EXITED, error, "WORKER_EXITED_WITHOUT_RESULT")
        case Close.BUDGET:
            return _ended(turn, Outcome.TURN_BUDGET, f"no answer within {turn.max_steps} steps", "TURN_BUDGET")
        case Close.ORDER:
            return _by_order(turn, grounds)


def _by_last_word(turn: Turn) -> Turn:
    work, stop = turn.work, turn.work.stop
    assert stop is not None
    turn = replace(
        turn,
        source=Witness.SCREEN if work.scraped else Witness.TRANSCRIPT,
        settled_at=max(stop.at, turn.started_at) if stop.at else turn.settled_at,
    )
    match stop.ending:
        case Ending.FAILED:
            return _failed(turn, stop.fault)
        case Ending.INTERRUPTED:
            return replace(turn, outcome=Outcome.INTERRUPTED)
        case Ending.CUT_OFF:
            error = stop.fault.text if stop.fault else ""
            return replace(turn, outcome=Outcome.CUT_OFF, error=error or f"{_model(turn)} reached its output limit")
        case Ending.FINISHED if work.is_answer and work.message.strip():
            return replace(turn, outcome=Outcome.COMPLETED, answer=work.message)
        case Ending.FINISHED:
            missing = "final answer" if work.spoken.strip() else "output"
            return _ended(turn, Outcome.EMPTY_RESULT, f"EMPTY_RESULT: {_model(turn)} gave no {missing}", "EMPTY_RESULT")


def _failed(turn: Turn, fault: Fault | None) -> Turn:
    outcome = Outcome.BACKEND_EXHAUSTED if fault and fault.cause is Cause.SPENT else Outcome.BACKEND_ERROR
    if fault and fault.text.strip():
        return replace(turn, outcome=outcome, fault=fault, error=fault.text)
    error = f"the call to {_model(turn)} ended in an error, with no message"
    return _ended(replace(turn, fault=fault), outcome, error, "ERROR_WITHOUT_TEXT")


def _by_order(turn: Turn, grounds: Grounds) -> Turn:
    assert grounds.order is not None
    turn = replace(turn, outcome=grounds.ordered, forced_by=grounds.order)
    if grounds.ordered is Outcome.COMPLETED:
        return replace(turn, answer=turn.work.message if turn.work.is_answer and turn.work.stop else "")
    return replace(turn, error=grounds.order.reason or f"settled as failed by {grounds.order.by}")


def _ended(turn: Turn, outcome: Outcome, error: str, diagnostic: str) -> Turn:
    return replace(turn, outcome=outcome, error=error, diagnostics=(*turn.diagnostics, diagnostic))


def _model(turn: Turn) -> str:
    return turn.model or f"{turn.agent}'s model"
