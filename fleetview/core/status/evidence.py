"""What each witness says, and whether that agrees with the verdict."""

from fleetview.core.model.enums import Activity, Cause, Outcome, State, Witness
from fleetview.core.model.observation import Observation, ProcessStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.turn_state import ScreenError, TurnState
from fleetview.core.model.view import Evidence
from fleetview.core.status.verdict import Verdict, forced_settlement

_IN_A_TURN = {State.WORKING, State.STALLED, State.NEEDS_INPUT}
# What the screen says for each activity, and the states that this agrees with.
_SCREENS = {
    Activity.BUSY: ("busy", {State.WORKING, State.STALLED}),
    Activity.DIALOG: ("a dialog", {State.NEEDS_INPUT}),
    Activity.READY: ("ready for a prompt", {State.IDLE, State.EXHAUSTED, State.ERROR}),
    Activity.DISCONNECTED: ("disconnected", {State.DEAD}),
}
_PHASES = {
    Phase.RUNNING: "the turn has no end yet",
    Phase.PAUSED: "the model has stopped, and the turn has no end yet",
    Phase.WAITING: "the turn waits for its subagent",
}
_PROCESSES = {ProcessStatus.ALIVE: "alive", ProcessStatus.SUSPENDED: "suspended", ProcessStatus.GONE: "gone"}


def evidence_for(verdict: Verdict, state: TurnState, observation: Observation, binding: str) -> tuple[Evidence, ...]:
    """`binding` says how the transcript was bound, or why none is."""
    turn = state.latest
    found = [
        _transcript(verdict, turn, binding),
        _screen(verdict, state.history.error, observation.parsed),
        _process(verdict, observation),
    ]
    if turn and turn.forced_by:
        says = forced_settlement(turn, f"{turn.forced_by.by} settled the turn as {turn.outcome}")
        found.append(Evidence(Witness.OPERATOR, says, decided=verdict.witness is Witness.OPERATOR))
    return tuple(found)


def _transcript(verdict: Verdict, turn: Turn | None, binding: str) -> Evidence:
    if turn is None or turn.key is None:
        return Evidence(Witness.TRANSCRIPT, binding)
    if not turn.is_open and turn.source is not Witness.TRANSCRIPT:
        says = "an answer came after the turn was settled" if turn.late_answer else "it records no end of the turn"
        return Evidence(Witness.TRANSCRIPT, f"{says}; {binding}")

    if turn.is_open:
        says = _PHASES[turn.phase]
        agreeing = _IN_A_TURN
    else:
        says = f"the turn ended as {turn.outcome}"
        failure = State.EXHAUSTED if turn.outcome is Outcome.BACKEND_EXHAUSTED else State.ERROR
        agreeing = {State.IDLE, State.NEEDS_INPUT, State.DEAD, failure}
    decided = verdict.witness is Witness.TRANSCRIPT
    return Evidence(Witness.TRANSCRIPT, f"{says}; {binding}", decided or verdict.state in agreeing, decided)


def _screen(verdict: Verdict, error: ScreenError | None, parsed: ParsedScreen | None) -> Evidence:
    if parsed is None:
        return Evidence(Witness.SCREEN, "no news")
    decided = verdict.witness is Witness.SCREEN
    if error is None and parsed.activity is Activity.UNKNOWN:
        says = parsed.view or "no rule matches"
        return Evidence(Witness.SCREEN, says if decided else f"{says}, so the {verdict.witness} decides", None, decided)

    says, agreeing = _error_words(error) if error else _SCREENS[parsed.activity]
    agrees: bool | None = verdict.state in agreeing
    if error is None and parsed.activity is Activity.READY and verdict.state is State.DEAD:
        agrees = None  # a dead agent's screen stays as it was
    return Evidence(Witness.SCREEN, says, agrees, decided, parsed.rule, parsed.row)


def _error_words(error: ScreenError) -> tuple[str, set[State]]:
    if error.stale_reason:
        return f"a notice that does not count: {error.stale_reason}", set()
    if error.fault.cause is Cause.SPENT:
        return "the CLI's own limit notice", {State.EXHAUSTED}
    return "the CLI's own error", {State.EXHAUSTED, State.ERROR}


def _process(verdict: Verdict, observation: Observation) -> Evidence:
    says = _PROCESSES[observation.process]
    if observation.exit_status:
        says += f" ({observation.exit_status})"
    if observation.goes_by_report and observation.process is ProcessStatus.ALIVE:
        says += f"; its status file says {_SCREENS[observation.reported_activity][0]}"
    if observation.daemon_alive is not None:
        daemon = "alive" if observation.daemon_alive else "gone"
        says += f"; the server that runs its turns is {daemon}"
    return Evidence(Witness.PROCESS, says, True, verdict.witness is Witness.PROCESS)
