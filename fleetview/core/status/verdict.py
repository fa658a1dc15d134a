"""A pane's state and the reason for it, from its turns and what the witnesses say now."""

from msgspec import Struct

from fleetview.core.model.enums import Activity, Cause, Outcome, State, Witness
from fleetview.core.model.observation import Observation, ProcessStatus, Timers
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.turn_state import ScreenHistory, TurnState
from fleetview.core.model.values import Fault
from fleetview.core.status.conversation import is_undone
from fleetview.core.text.format import one_line

UNDONE = "undone"
"""The occasion of an idle pane whose last turn is no longer part of its conversation."""

_STILL_MOVING = 5.0  # seconds for which a change on a generic program's screen counts as work
_STATE_AFTER = {
    Outcome.BACKEND_EXHAUSTED: State.EXHAUSTED,
    Outcome.BACKEND_ERROR: State.ERROR,
    Outcome.EMPTY_RESULT: State.ERROR,
}
_NO_SCREEN = ParsedScreen()


class Verdict(Struct, frozen=True):
    """What a pane is doing, and which witness decided that."""

    state: State
    reason: str
    witness: Witness
    resumes_at: float | None = None
    occasion: str = ""  # differs when the same state has a new cause, which needs the operator afresh


def decide(state: TurnState, observation: Observation, timers: Timers) -> Verdict:
    """The order is that of trust: no screen revives a dead process, and no idle screen ends an open turn."""
    history = state.history
    parsed = observation.parsed or _NO_SCREEN
    activity = observation.activity
    running = _running_turn(state)

    by_process = _by_process(observation, running, state.latest)
    if by_process:
        return by_process

    error = history.current_error
    if error and _is_decisive(error.fault, running, observation):
        return _by_fault(_better_described(error.fault, state.latest), Witness.SCREEN, parsed, observation.now)
    if history.has_dialog(observation):
        witness = Witness.PROCESS if observation.goes_by_report else Witness.SCREEN
        return Verdict(State.NEEDS_INPUT, _question(parsed, running), witness, occasion=history.dialog_occasion)
    if activity is Activity.BUSY or (running and not _only_awaits_settling(running, observation)):
        return _at_work(running, state, observation, timers)
    if running:
        return Verdict(State.IDLE, "looks finished; waiting to be sure", Witness.SCREEN)
    if observation.is_generic and activity is Activity.UNKNOWN and _is_moving(history, observation.now):
        return Verdict(State.WORKING, "its screen is changing", Witness.SCREEN)
    return _between_turns(state, observation, parsed)


def forced_settlement(turn: Turn, words: str) -> str:
    """`words`, followed by the operator's reason if there is one."""
    reason = turn.forced_by.reason if turn.forced_by else ""
    return one_line(f"{words}: {reason}" if reason else words)


def _running_turn(state: TurnState) -> Turn | None:
    """The open turn that the model is working on, or else one that waits for its subagents."""
    open_turns = state.open_turns
    for turn in open_turns:
        if turn.phase is not Phase.WAITING:
            return turn
    if open_turns:
        return open_turns[0]
    latest = state.latest
    return latest if latest and latest.is_open else None


def _is_moving(history: ScreenHistory, now: float) -> bool:
    return history.moved_at is not None and 0 <= now - history.moved_at < _STILL_MOVING


def _by_process(observation: Observation, running: Turn | None, latest: Turn | None) -> Verdict | None:
    if observation.process is ProcessStatus.GONE:
        reason = "the agent has exited"
        if observation.exit_status:
            reason += f" ({observation.exit_status})"
        if running:
            reason += "; its server is still running the turn"
        elif latest and latest.outcome is Outcome.WORKER_EXITED:
            reason += " in the middle of a turn"
        return Verdict(State.DEAD, reason, Witness.PROCESS)
    if observation.daemon_alive is False:
        return Verdict(State.DEAD, "the server that runs its turns is gone", Witness.PROCESS)
    if observation.process is ProcessStatus.SUSPENDED:
        return Verdict(State.NEEDS_INPUT, "suspended; `fg` in its shell resumes it", Witness.PROCESS)
    if observation.activity is Activity.DISCONNECTED:
        return Verdict(State.DEAD, "it has lost the server that runs its turns", Witness.SCREEN)
    return None


def _is_decisive(fault: Fault, running: Turn | None, observation: Observation) -> bool:
    """Not where it may be left over from the turn before: a sent prompt takes a moment to replace it."""
    if running and running.phase is Phase.SENT:
        return False
    return fault.cause is Cause.SPENT or not observation.is_at_work


def _better_described(on_screen: Fault, latest: Turn | None) -> Fault:
    """A turn's own record knows more than the screen, such as whether a 429 was a spent allowance."""
    if latest is None or latest.fault is None:
        return on_screen
    if on_screen.cause is Cause.SPENT and latest.fault.cause is not Cause.SPENT:
        return on_screen
    return latest.fault


def _by_fault(fault: Fault, witness: Witness, parsed: ParsedScreen, now: float) -> Verdict:
    reason = one_line(fault.text)
    if fault.cause is not Cause.SPENT:
        return Verdict(State.ERROR, reason or "the model call failed, with no message", witness)
    if parsed.resumes:
        return Verdict(State.EXHAUSTED, reason, witness, resumes_at=fault.reset_at)
    if fault.reset_at is not None and fault.reset_at <= now:
        return Verdict(State.EXHAUSTED, "the limit has reset; it needs a prompt to go on", witness, occasion="reset")
    return Verdict(State.EXHAUSTED, reason, witness)


def _question(parsed: ParsedScreen, running: Turn | None) -> str:
    """A small pane hides the command that it asks about, and the transcript has it whole.

    A call with no argument to show, such as one that puts a question to the operator, says less than its dialog does.
    """
    tool = running.progress.tool if running else ""
    _, _, argument = tool.partition(": ")
    is_approval = parsed.in_turn and bool(parsed.dialog_text) and bool(argument)
    if tool and (is_approval or not parsed.reason):
        return f"approve? {tool}"
    return one_line(parsed.reason) or "waiting for an answer"


def _only_awaits_settling(turn: Turn, observation: Observation) -> bool:
    """With no transcript to say otherwise, an idle screen is believed while its turn waits to be settled."""
    is_from_screen = turn.key is None and turn.phase is not Phase.SENT and not observation.is_bound
    return is_from_screen and observation.activity is Activity.READY


def _at_work(running: Turn | None, state: TurnState, observation: Observation, timers: Timers) -> Verdict:
    latest = state.latest
    witness = Witness.PROCESS if observation.goes_by_report else Witness.SCREEN
    if running and running.key:
        witness = Witness.TRANSCRIPT

    progress_at = state.history.progress_at
    if latest and latest.forced:
        # The operator has attended to it, so the same stall is not reported again at once.
        progress_at = max(progress_at, latest.settled_at or 0)
    if observation.now - progress_at >= timers.stall:
        tool = running.progress.tool if running else ""
        reason = f"no progress in {tool}" if tool else "no progress and no final answer"
        return Verdict(State.STALLED, reason, witness)

    if running is None and latest and latest.forced_by:
        return Verdict(State.WORKING, f"still busy, after {latest.forced_by.by} settled its turn", witness)
    return Verdict(State.WORKING, _doing(running, observation), witness)


def _doing(turn: Turn | None, observation: Observation) -> str:
    on_screen = ""
    if observation.parsed and observation.activity is Activity.BUSY:
        on_screen = one_line(observation.parsed.reason)
    if turn is None:
        return on_screen
    if turn.phase is Phase.SENT:
        return "a prompt is on its way"
    if turn.phase is Phase.WAITING:
        names = ", ".join(child.description or child.id for child in turn.subagents if child.awaited)
        return one_line(f"waiting for its subagent: {names}")
    if turn.progress.tool:
        return f"running {turn.progress.tool}"
    if observation.activity is Activity.READY:
        return "looks idle, but the transcript has no final answer yet"
    return on_screen or one_line(turn.prompt)


def _between_turns(state: TurnState, observation: Observation, parsed: ParsedScreen) -> Verdict:
    latest = state.latest
    predates_process = state.pointers.predates_process
    if latest and is_undone(latest, observation):
        return Verdict(State.IDLE, "cleared or rewound since its last turn", Witness.SCREEN, occasion=UNDONE)
    if latest and latest.outcome in _STATE_AFTER and not predates_process and not latest.late_answer:
        if latest.fault and latest.fault.text.strip():
            return _by_fault(latest.fault, latest.source, parsed, observation.now)
        error = one_line(latest.error or "").removeprefix("EMPTY_RESULT: ")
        return Verdict(_STATE_AFTER[latest.outcome], error, latest.source)

    is_end_recorded = latest is not None and latest.key is not None and observation.is_bound
    if observation.activity is not Activity.READY and not is_end_recorded:
        reason = "no rule recognises its screen" if observation.parsed else "its screen could not be read"
        return Verdict(State.UNKNOWN, parsed.view or reason, Witness.SCREEN)
    if latest is None or (predates_process and latest.outcome is not Outcome.COMPLETED):
        return Verdict(State.IDLE, "", Witness.PROCESS if observation.goes_by_report else Witness.SCREEN)
    return Verdict(State.IDLE, _ending(latest), latest.source)


def _ending(turn: Turn) -> str:
    if turn.forced_by:
        return forced_settlement(turn, f"settled as {turn.outcome} by {turn.forced_by.by}")
    return one_line(turn.late_answer or turn.answer or turn.error or turn.outcome)
