"""What each witness says, and whether that agrees with the verdict."""

from fleetview.core.model.enums import Activity, Cause, Outcome, State, Witness
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.view import Evidence
from fleetview.core.sight import Life, Memory, Sight
from fleetview.core.status.verdict import Verdict
from fleetview.core.text.format import one_line

_IN_A_TURN = {State.WORKING, State.STALLED, State.NEEDS_INPUT}
_AFTER_A_TURN = {State.IDLE, State.EXHAUSTED, State.ERROR}
_SCREENS = {
    Activity.BUSY: ("busy", {State.WORKING, State.STALLED}),
    Activity.DIALOG: ("a dialog", {State.NEEDS_INPUT}),
    Activity.READY: ("ready for a prompt", _AFTER_A_TURN),
    Activity.DISCONNECTED: ("disconnected", {State.DEAD}),
}
_PHASES = {
    Phase.RUNNING: "the turn has no end yet",
    Phase.PAUSED: "the model has stopped, and the turn has no end yet",
    Phase.WAITING: "the turn waits for its subagent",
}


def weigh(verdict: Verdict, turn: Turn | None, memory: Memory, sight: Sight, binding: str) -> tuple[Evidence, ...]:
    """`binding` says how the transcript was bound, or why none is."""
    found = [_transcript(verdict, turn, binding), _screen(verdict, memory, sight.reading), _process(verdict, sight)]
    if turn and turn.forced_by:
        says = one_line(
            f"{turn.forced_by.by} settled the turn as {turn.outcome}: {turn.forced_by.reason}".removesuffix(": ")
        )
        found.append(Evidence(Witness.OPERATOR, says, decided=verdict.witness is Witness.OPERATOR))
    return tuple(found)


def _transcript(verdict: Verdict, turn: Turn | None, binding: str) -> Evidence:
    if turn is None or turn.key is None:
        return Evidence(Witness.TRANSCRIPT, binding)
    if turn.is_open:
        says, states = _PHASES[turn.phase], _IN_A_TURN
    elif turn.source is Witness.TRANSCRIPT:
        is_spent = turn.outcome is Outcome.BACKEND_EXHAUSTED
        says = f"the turn ended as {turn.outcome}"
        states = {State.IDLE, State.NEEDS_INPUT, State.DEAD, State.EXHAUSTED if is_spent else State.ERROR}
    else:
        late = "an answer came after the turn was settled" if turn.late_answer else "it records no end of the turn"
        return Evidence(Witness.TRANSCRIPT, f"{late}; {binding}")
    decided = verdict.witness is Witness.TRANSCRIPT
    return Evidence(Witness.TRANSCRIPT, f"{says}; {binding}", decided or verdict.state in states, decided)


def _screen(verdict: Verdict, memory: Memory, reading: ParsedScreen | None) -> Evidence:
    if reading is None:
        return Evidence(Witness.SCREEN, "no news")
    notice, decided = memory.notice, verdict.witness is Witness.SCREEN
    if notice and notice.dismissed:
        says, states = f"a notice that does not count: {notice.dismissed}", set()
    elif notice:
        is_spent = notice.fault.cause is Cause.SPENT
        says = "the CLI's own limit notice" if is_spent else "the CLI's own error"
        states = {State.EXHAUSTED} if is_spent else {State.EXHAUSTED, State.ERROR}
    elif reading.activity is Activity.UNKNOWN:
        return Evidence(Witness.SCREEN, "no rule matches", decided=decided)
    else:
        says, states = _SCREENS[reading.activity]
    is_frozen = verdict.state is State.DEAD and states is _AFTER_A_TURN
    return Evidence(
        Witness.SCREEN, says, None if is_frozen else verdict.state in states, decided, reading.rule, reading.row
    )


def _process(verdict: Verdict, sight: Sight) -> Evidence:
    says = {Life.ALIVE: "alive", Life.SUSPENDED: "suspended", Life.GONE: "gone"}[sight.life]
    if sight.exit_status:
        says += f" ({sight.exit_status})"
    if sight.runner_alive is not None:
        says += f"; the server that runs its turns is {'alive' if sight.runner_alive else 'gone'}"
    return Evidence(Witness.PROCESS, says, True, verdict.witness is Witness.PROCESS)
