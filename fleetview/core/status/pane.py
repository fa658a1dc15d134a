"""A pane as the operator sees it: the watcher's verdict first, and then what operators and quarantines add to it."""

import hashlib
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.checkpoint import NOT_UNDERSTOOD, TIED
from fleetview.core.model.enums import Activity, Cause, Outcome, State, Witness
from fleetview.core.model.observation import Observation, ProcessStatus, Timers, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.recovery import OWN_CONTINUATION
from fleetview.core.model.turn import PROMPT_NOT_TAKEN, Turn
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.view import Dialog, Pane, TurnSummary
from fleetview.core.status.conversation import newly_chosen_model
from fleetview.core.status.evidence import evidence_for
from fleetview.core.status.stored_pane import files_being_written
from fleetview.core.status.verdict import UNDONE, Verdict, decide
from fleetview.core.text.format import one_line
from fleetview.core.text.match import letters, screen_matches

_RECENT_TURNS = 8
_LONGEST_QUESTION = 2000
_NEEDS_OPERATOR = {State.NEEDS_INPUT, State.STALLED, State.EXHAUSTED, State.ERROR}
_STATES_WITHOUT_SCREEN = {State.UNKNOWN, State.DEAD}


class PaneFacts(Struct, frozen=True):
    """What is known of a pane without judging it."""

    id: str
    name: str
    agent: str
    first_seen: float = 0.0
    target: str = ""
    tmux_session: str = ""
    credential: str | None = None
    cwd: str = ""
    branch: str | None = None
    transcript: str | None = None
    session_id: str | None = None
    binding_evidence: str = ""  # why the transcript is this pane's
    why_unbound: str = ""
    diagnostics: tuple[str, ...] = ()
    unknown_rows: int = 0
    is_elsewhere: bool = False  # it runs behind ssh or in a container, and has its files there
    server: str | None = None
    worker: str | None = None


def build_pane(
    facts: PaneFacts,
    state: TurnState,
    observation: Observation,
    timers: Timers,
    before: Pane | None = None,
    changed_turns: Iterable[Turn] = (),
) -> Pane:
    """`before` is the pane as it was last built, which says since when it has had its state."""
    verdict = decide(state, observation, timers)
    latest = state.latest
    width, height = observation.size
    parsed = observation.parsed if verdict.state is not State.DEAD else None
    is_undone = verdict.occasion == UNDONE
    is_new = latest is not None and not latest.forced and (latest.settled_at or 0) >= facts.first_seen
    dialog = _dialog(facts, verdict, state, observation)
    has_new_dialog = _is_new_dialog(dialog, before)
    return Pane(
        id=facts.id,
        name=facts.name,
        target=facts.target,
        agent=facts.agent,
        state=verdict.state,
        reason=verdict.reason,
        since=observation.now if has_new_dialog else _since(verdict, state, before, observation.now),
        credential=facts.credential,
        model=_model(state, observation),
        cwd=facts.cwd,
        branch=facts.branch,
        tmux_session=facts.tmux_session,
        width=width,
        height=height,
        session_id=facts.session_id,
        transcript=facts.transcript,
        resumes_at=verdict.resumes_at,
        turn=latest.as_shown() if latest else None,
        open_turn=_newest_open_turn(state),
        recent=_recent(before.recent if before else (), state, changed_turns),
        evidence=evidence_for(verdict, state, observation, _binding_words(facts)),
        diagnostics=(*_release_diagnostics(facts, latest, observation), *facts.diagnostics),
        needs_operator=_needs_operator(verdict, state, observation),
        unread=is_new and not is_undone,
        answers_differ=_answers_differ(latest, observation),
        occasion=verdict.occasion,
        why_unbound="" if facts.transcript else facts.why_unbound,
        background=_background(verdict, parsed),
        queued=parsed.queued if parsed else (),
        is_undone=is_undone,
        is_screen_unknown=_is_screen_unknown(verdict, observation),
        unknown_rows=facts.unknown_rows,
        worker=facts.worker,
        dialog=dialog,
        writing=files_being_written(latest),
    )


def _dialog(facts: PaneFacts, verdict: Verdict, state: TurnState, observation: Observation) -> Dialog | None:
    parsed = observation.parsed
    if parsed is None or not state.history.has_dialog(observation) or verdict.state is State.DEAD:
        return None
    identity = f"{facts.server} {facts.id} {facts.first_seen} {state.history.dialog_occasion}"
    dialog_id = "d" + hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:12]
    question = _whole_question(state.history.dialog_question, parsed, verdict)
    if observation.activity is not Activity.DIALOG:
        return Dialog(dialog_id, question, state.history.dialog_choices)
    return Dialog(dialog_id, question, parsed.menu.labels if parsed.menu else ())


def _whole_question(on_screen: str, parsed: ParsedScreen, verdict: Verdict) -> str:
    """The screen's words come first. Of several calls that wait, the transcript does not say which is asked about."""
    words = " ".join(on_screen.split())
    if not words:
        return verdict.reason
    if letters(words) == letters(parsed.reason) and verdict.state is State.NEEDS_INPUT:
        words = verdict.reason  # A small pane shows the question without its command.
    if len(words) > _LONGEST_QUESTION:
        half = _LONGEST_QUESTION // 2 - 2
        words = f"{words[:half]} … {words[-half:]}"
    return one_line(words, _LONGEST_QUESTION)


def _is_new_dialog(dialog: Dialog | None, before: Pane | None) -> bool:
    if dialog is None or before is None:
        return False
    return before.dialog is None or before.dialog.id != dialog.id


def model_in_use(state: TurnState, observation: Observation) -> str | None:
    """The model that last answered or was chosen, or else the one that the screen names."""
    if state.model or observation.parsed is None:
        return state.model
    return observation.parsed.model


def _model(state: TurnState, observation: Observation) -> str | None:
    latest = state.latest
    of_turn = latest.model if latest else None
    if latest and latest.is_open:
        return of_turn or model_in_use(state, observation)
    known = state.model or of_turn or model_in_use(state, observation)
    return newly_chosen_model(known, observation) or known


def unjudged_pane(facts: PaneFacts, before: Pane | None, now: float) -> Pane:
    """For a pane whose judging failed. Its last verdict may no longer hold, so it is not shown."""
    pane = before or Pane(facts.id, facts.name, facts.target, facts.agent, State.UNKNOWN, since=now)
    return replace(
        pane,
        name=facts.name,
        state=State.UNKNOWN,
        reason="fleetview could not judge it",
        since=pane.since if pane.state is State.UNKNOWN else now,
        resumes_at=None,
        dialog=None,
        evidence=(),
        diagnostics=facts.diagnostics,
        needs_operator=False,
    )


def is_news(pane: Pane, before: Pane | None) -> bool:
    """Whether the change gets an event: a new state, or a new dialog in place of the last."""
    if before is None or pane.state is not before.state or _is_new_dialog(pane.dialog, before):
        return True
    return pane.state is State.NEEDS_INPUT and pane.occasion != before.occasion


def _since(verdict: Verdict, state: TurnState, before: Pane | None, now: float) -> float:
    latest = state.latest
    if before is None:
        if verdict.state is State.STALLED:
            return state.history.progress_at
        if latest and verdict.witness is Witness.TRANSCRIPT:
            return min(now, latest.settled_at or latest.started_at)
        return now

    turn_before = before.turn.id if before.turn else None
    turn_now = latest.id if latest else None
    has_new_occasion = bool(verdict.occasion) and verdict.occasion != before.occasion
    if before.state is verdict.state and turn_before == turn_now and not has_new_occasion:
        return before.since
    return now


def _newest_open_turn(state: TurnState) -> str | None:
    for turn in (state.latest, *reversed(state.turns)):
        if turn and turn.is_open:
            return turn.id
    return None


def _recent(before: tuple[TurnSummary, ...], state: TurnState, changed: Iterable[Turn]) -> tuple[TurnSummary, ...]:
    summaries = {}
    for summary in before:
        # An open turn that is no longer among the agent's was settled by someone else, with an outcome not known here.
        if summary.outcome is not Outcome.OPEN or state.turn(summary.id):
            summaries[summary.id] = summary
    for turn in (*changed, state.turn(state.pointers.latest)):
        if turn:
            summaries[turn.id] = TurnSummary(turn.id, turn.outcome, turn.started_at, turn.settled_at)
    in_order = sorted(summaries.values(), key=lambda summary: summary.started_at)
    return tuple(in_order[-_RECENT_TURNS:])


def _binding_words(facts: PaneFacts) -> str:
    if facts.transcript:
        return f"bound: {facts.binding_evidence}" if facts.binding_evidence else "bound"
    return unbound_words(facts.why_unbound)


def unbound_words(why_unbound: str) -> str:
    return f"unbound: {why_unbound}" if why_unbound else "unbound"


def _release_diagnostics(facts: PaneFacts, latest: Turn | None, observation: Observation) -> tuple[str, ...]:
    """Once its model has replied, a CLI on this machine has a transcript."""
    has_other_reason = facts.is_elsewhere or facts.why_unbound == TIED
    if observation.transcript is not TranscriptStatus.AWAITED or facts.transcript or has_other_reason:
        return ()
    parsed = observation.parsed
    shows_reply = parsed is not None and parsed.activity is Activity.READY and bool(parsed.prompts and parsed.reply)
    if not shows_reply and not (latest and _has_reached_model(latest)):
        return ()
    return (f"{NOT_UNDERSTOOD}, or is set to keep no transcript: none can be read, so the screen decides",)


def _has_reached_model(turn: Turn) -> bool:
    """A CLI that is not logged in refuses a prompt without recording it."""
    if turn.key is not None or PROMPT_NOT_TAKEN in turn.diagnostics:
        return False
    if turn.fault:
        return turn.fault.cause is not Cause.LOGIN
    return turn.outcome in (Outcome.COMPLETED, Outcome.CUT_OFF, Outcome.EMPTY_RESULT)


def _background(verdict: Verdict, parsed: ParsedScreen | None) -> str:
    if verdict.state in (State.WORKING, State.STALLED, State.DEAD):
        return ""
    return parsed.background if parsed else ""


def _is_screen_unknown(verdict: Verdict, observation: Observation) -> bool:
    parsed = observation.parsed
    if parsed is None or observation.headless or observation.is_generic or verdict.state in _STATES_WITHOUT_SCREEN:
        return False
    return parsed.activity is Activity.UNKNOWN and parsed.rule is None and not parsed.view


def _needs_operator(verdict: Verdict, state: TurnState, observation: Observation) -> bool:
    if verdict.resumes_at is not None and observation.now < verdict.resumes_at + OWN_CONTINUATION:
        return False
    if verdict.state is not State.DEAD:
        return verdict.state in _NEEDS_OPERATOR

    has_lost_its_daemon = observation.process is not ProcessStatus.GONE
    has_crashed = observation.exit_status not in (None, "exit status 0")
    if has_lost_its_daemon or has_crashed:
        return True
    latest = state.latest
    if latest is None or state.pointers.predates_process:
        return False
    return latest.outcome not in (Outcome.COMPLETED, Outcome.INTERRUPTED)


def _answers_differ(latest: Turn | None, observation: Observation) -> bool:
    """Whether the screen shows the latest turn at its end, with another reply than the transcript has."""
    if latest is None or not latest.answer or latest.source is not Witness.TRANSCRIPT or latest.subagents:
        return False
    parsed = observation.parsed
    if parsed is None or parsed.activity is not Activity.READY or not observation.is_bound:
        return False
    if parsed.reply is None or not parsed.prompts or not screen_matches(parsed.prompts[-1], latest.prompt):
        return False
    return not screen_matches(parsed.reply, latest.answer)
