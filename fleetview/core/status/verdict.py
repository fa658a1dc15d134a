"""A pane's state and the reason for it, from its turns and what the witnesses say now."""

from dataclasses import dataclass

from fleetview.core.docket import Docket
from fleetview.core.model.enums import Activity, Cause, Outcome, State, Witness
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.values import Fault
from fleetview.core.sight import Life, Memory, Sight, Timers, Transcript
from fleetview.core.text.format import one_line

_MOVING = 5.0
_AFTERMATH = {
    Outcome.BACKEND_EXHAUSTED: State.EXHAUSTED,
    Outcome.BACKEND_ERROR: State.ERROR,
    Outcome.EMPTY_RESULT: State.ERROR,
}


@dataclass(frozen=True, slots=True)
class Verdict:
    state: State
    reason: str
    witness: Witness  # the one that decided
    resumes_at: float | None = None
    reset_passed: bool = False  # the limit is over, and the agent is not going on by itself


def decide(docket: Docket, memory: Memory, sight: Sight, timers: Timers) -> Verdict:
    """The order is that of trust: no screen revives a dead process, and no idle screen ends an open turn."""
    reading, latest = sight.reading or ParsedScreen(), docket.latest
    running = max(docket.open_turns, key=lambda turn: turn.phase is not Phase.WAITING, default=None)
    running = running or (latest if latest and latest.is_open else None)
    notice = memory.notice.fault if memory.notice and not memory.notice.dismissed else None
    if verdict := _by_process(sight, running, latest):
        return verdict
    if notice and _is_last_word(notice, running, sight):
        return _by_fault(_better_told(notice, latest), Witness.SCREEN, reading, sight.now)
    if sight.activity is Activity.DIALOG:
        return Verdict(State.NEEDS_INPUT, _question(reading, running), Witness.SCREEN)
    if sight.activity is Activity.BUSY or (running and not _only_looks_open(running, sight)):
        return _at_work(running, latest, memory, sight, timers)
    if running:
        return Verdict(State.IDLE, "looks finished; waiting to be sure", Witness.SCREEN)
    is_moving = memory.moved_at is not None and 0 <= sight.now - memory.moved_at < _MOVING
    if sight.is_generic and sight.activity is Activity.UNKNOWN and is_moving:
        return Verdict(State.WORKING, "its screen is changing", Witness.SCREEN)
    return _at_rest(docket, sight, reading)


def _by_process(sight: Sight, running: Turn | None, latest: Turn | None) -> Verdict | None:
    if sight.life is Life.GONE:
        reason = f"the agent has exited ({sight.exit_status})" if sight.exit_status else "the agent has exited"
        if running:
            reason += "; its server is still running the turn"
        elif latest and latest.outcome is Outcome.WORKER_EXITED:
            reason += " in the middle of a turn"
        return Verdict(State.DEAD, reason, Witness.PROCESS)
    if sight.runner_alive is False:
        return Verdict(State.DEAD, "the server that runs its turns is gone", Witness.PROCESS)
    if sight.life is Life.SUSPENDED:
        return Verdict(State.NEEDS_INPUT, "suspended; `fg` in its shell resumes it", Witness.PROCESS)
    if sight.activity is Activity.DISCONNECTED:
        return Verdict(State.DEAD, "it has lost the server that runs its turns", Witness.SCREEN)
    return None


def _is_last_word(notice: Fault, running: Turn | None, sight: Sight) -> bool:
    """Not where it may be left over from the turn before: a sent prompt takes a moment to replace it."""
    if running and running.phase is Phase.SENT:
        return False
    return notice.cause is Cause.SPENT or not sight.is_at_work


def _better_told(notice: Fault, latest: Turn | None) -> Fault:
    """A turn's own record knows more than the screen, such as whether a 429 was a spent allowance."""
    if latest is None or latest.fault is None:
        return notice
    return notice if notice.cause is Cause.SPENT and latest.fault.cause is not Cause.SPENT else latest.fault


def _by_fault(fault: Fault, witness: Witness, reading: ParsedScreen, now: float) -> Verdict:
    reason = one_line(fault.text)
    if fault.cause is not Cause.SPENT:
        return Verdict(State.ERROR, reason or "the model call failed, with no message", witness)
    if reading.resumes:
        return Verdict(State.EXHAUSTED, reason, witness, resumes_at=fault.reset_at)
    if fault.reset_at is not None and fault.reset_at <= now:
        return Verdict(State.EXHAUSTED, "the limit has reset; it needs a prompt to go on", witness, reset_passed=True)
    return Verdict(State.EXHAUSTED, reason, witness)


def _question(reading: ParsedScreen, running: Turn | None) -> str:
    """A small pane hides the command that it asks about, and the transcript has it whole."""
    if running and running.work.tool and (reading.in_turn or not reading.reason):
        return f"approve? {running.work.tool}"
    return one_line(reading.reason) or "waiting for an answer"


def _only_looks_open(turn: Turn, sight: Sight) -> bool:
    """With no transcript to say otherwise, an idle screen is believed while its turn waits to be settled."""
    is_scraped = turn.key is None and turn.phase is not Phase.SENT and sight.transcript is not Transcript.BOUND
    return is_scraped and sight.activity is Activity.READY


def _at_work(running: Turn | None, latest: Turn | None, memory: Memory, sight: Sight, timers: Timers) -> Verdict:
    witness = Witness.TRANSCRIPT if running and running.key else Witness.SCREEN
    attended_at = latest.settled_at if latest and latest.forced else None
    if sight.now - max(memory.progress_at, attended_at or 0) >= timers.stall:
        doing = f"in {running.work.tool}" if running and running.work.tool else "and no final answer"
        return Verdict(State.STALLED, f"no progress {doing}", witness)
    if running is None and latest and latest.forced_by:
        return Verdict(State.WORKING, f"still busy, after {latest.forced_by.by} settled its turn", witness)
    return Verdict(State.WORKING, _doing(running, sight), witness)


def _doing(turn: Turn | None, sight: Sight) -> str:
    on_screen = one_line(sight.reading.reason) if sight.reading and sight.activity is Activity.BUSY else ""
    if turn is None:
        return on_screen
    if turn.phase is Phase.SENT:
        return "a prompt is on its way"
    if turn.phase is Phase.WAITING:
        names = ", ".join(child.description or child.id for child in turn.subagents if child.awaited)
        return one_line(f"waiting for its subagent: {names}")
    if turn.work.tool:
        return f"running {turn.work.tool}"
    if sight.activity is Activity.READY:
        return "looks idle, but the transcript has no final answer yet"
    return on_screen or one_line(turn.prompt)


def _at_rest(docket: Docket, sight: Sight, reading: ParsedScreen) -> Verdict:
    latest = docket.latest
    if latest and not docket.place.inherited and latest.outcome in _AFTERMATH and not latest.late_answer:
        if latest.fault and latest.fault.text.strip():
            return _by_fault(latest.fault, latest.source, reading, sight.now)
        error = one_line(latest.error or "").removeprefix("EMPTY_RESULT: ")
        return Verdict(_AFTERMATH[latest.outcome], error, latest.source)
    has_ended = latest is not None and latest.key is not None and sight.transcript is Transcript.BOUND
    if sight.activity is not Activity.READY and not has_ended:
        reason = "no rule recognises its screen" if sight.reading else "its screen could not be read"
        return Verdict(State.UNKNOWN, reason, Witness.SCREEN)
    if latest is None or (docket.place.inherited and latest.outcome is not Outcome.COMPLETED):
        return Verdict(State.IDLE, "", Witness.SCREEN)
    return Verdict(State.IDLE, _ending(latest), latest.source)


def _ending(turn: Turn) -> str:
    if turn.forced_by:
        return one_line(f"settled as {turn.outcome} by {turn.forced_by.by}: {turn.forced_by.reason}".removesuffix(": "))
    return one_line(turn.late_answer or turn.answer or turn.error or turn.outcome)
