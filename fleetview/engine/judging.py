"""From all that was gathered about one agent to its turns and its verdict. Nothing here does I/O."""

from dataclasses import replace
from functools import partial

from fleetview.core.budget import Rein, defies_budget, needs_nudge
from fleetview.core.docket import Docket
from fleetview.core.fold import Fold
from fleetview.core.model.enums import Activity, Outcome, State, Witness
from fleetview.core.model.records import Gap, Meters, Note, Record, Step, SubagentUpdate
from fleetview.core.model.turn import Turn, TurnProgress
from fleetview.core.model.view import Pane, TurnSummary
from fleetview.core.observation import observe
from fleetview.core.recheck import Recheck
from fleetview.core.sight import Life, Sight, Timers, Transcript
from fleetview.core.status.evidence import weigh
from fleetview.core.status.verdict import Verdict, decide
from fleetview.core.text.match import screen_matches
from fleetview.engine.dossier import Watched
from fleetview.host.environment import time_zone
from fleetview.settings.rules import Rules

_RECENT_TURNS = 8
_NO_WORK = TurnProgress()
_NEEDY = {State.NEEDS_INPUT, State.STALLED, State.EXHAUSTED, State.ERROR}


def sight_of(one: Watched, now: float) -> Sight:
    dossier = one.dossier
    return Sight(
        now=now,
        reading=one.reading,
        rows=one.rows,
        size=(int(one.listed.width), int(one.listed.height)) if one.listed else (0, 0),
        looked=one.looked,
        life=one.life,
        runner_alive=one.runner_alive,
        runner_born=dossier.runner.started_at if dossier.runner else None,
        exit_status=dossier.exit_status if one.life is Life.GONE else None,
        status=one.link.activity,
        transcript=one.transcript,
        replays=dossier.replays,
        headless=dossier.headless,
        is_generic=dossier.agent == "generic",
    )


def advance(one: Watched, docket: Docket, rules: Rules, timers: Timers, now: float, until: float | None = None) -> None:
    """The transcript speaks first, so that no timer and no death settles a turn whose answer is on disk."""
    dossier = one.dossier
    interpret = partial(rules.interpret, dossier.agent, time_zone(dossier.zone))
    born = dossier.process.started_at if dossier.process else None
    for delivery in one.deliveries:
        binding = delivery.binding
        if (docket.blank.transcript, docket.blank.session_id) != (binding.path, binding.session_id):
            docket.blank = replace(docket.blank, transcript=binding.path, session_id=binding.session_id)
        Fold(docket, now, interpret, born, until).feed(delivery.records)
        for record in delivery.records:
            _note(one, record, now)
    records, one.deliveries = [record for delivery in one.deliveries for record in delivery.records], []
    if not one.is_behind:
        sight = sight_of(one, now)
        observe(dossier.memory, docket, sight, interpret)
        Recheck(docket, dossier.memory, sight, timers).run()
        one.owed = _rein(docket, records)


def _rein(docket: Docket, records: list[Record]) -> Rein | None:
    if any(change.turn.outcome is Outcome.TURN_BUDGET for change in docket.changes):
        return Rein.INTERRUPT
    if docket.latest and any(defies_budget(docket.latest, record) for record in records):
        return Rein.INTERRUPT
    if (turn := docket.current) and needs_nudge(turn):
        docket.put(replace(turn, work=replace(turn.work, nudged=True)))
        return Rein.NUDGE
    return None


def _note(one: Watched, record: Record, now: float) -> None:
    dossier, memory, at = one.dossier, one.dossier.memory, min(now, record.at or now)
    if isinstance(record, Step):
        dossier.model, dossier.provider = record.model or dossier.model, record.provider or dossier.provider
    if isinstance(record, SubagentUpdate):
        memory.progress_at = max(memory.progress_at, at if record.at else 0)
    elif not isinstance(record, Note | Meters | Gap):
        memory.hear_of_progress(at)


def blank_turn(one: Watched) -> Turn:
    dossier, binding = one.dossier, one.dossier.current_binding
    return Turn(
        id="",
        pane=dossier.pane,
        name=one.name,
        agent=dossier.agent,
        started_at=0.0,
        cwd=dossier.cwd,
        credential=dossier.credential,
        model=one.model,
        session_id=binding.session_id if binding else None,
        transcript=binding.path if binding else None,
    )


def judge(one: Watched, docket: Docket, timers: Timers, now: float) -> Pane:
    dossier, listed, before, latest = one.dossier, one.listed, one.pane, docket.latest
    sight, binding = sight_of(one, now), dossier.current_binding
    verdict = decide(docket, dossier.memory, sight, timers)
    still_open = [turn.id for turn in (*docket.open_turns, latest) if turn and turn.is_open]
    return Pane(
        id=dossier.pane,
        name=one.name,
        target=listed.target if listed else "",
        agent=dossier.agent,
        state=verdict.state,
        reason=verdict.reason,
        since=_since(one, verdict, latest, now),
        credential=dossier.credential,
        model=(latest.model if latest else None) or one.model,
        cwd=dossier.cwd,
        branch=one.branch,
        tmux_session=listed.session if listed else "",
        width=int(listed.width) if listed else 0,
        height=int(listed.height) if listed else 0,
        session_id=binding.session_id if binding else None,
        transcript=binding.path if binding else None,
        resumes_at=verdict.resumes_at,
        turn=latest and without_work(latest),
        open_turn=still_open[-1] if still_open else None,
        recent=_recent(before.recent if before else (), docket),
        evidence=weigh(verdict, latest, dossier.memory, sight, _binding_note(one)),
        diagnostics=_diagnostics(one),
        needs_operator=verdict.state in _NEEDY or (verdict.state is State.DEAD and _died_badly(one, latest)),
        unread=latest is not None and (latest.settled_at or 0) >= dossier.first_seen and not latest.forced,
        answers_differ=_answers_differ(one, latest),
    )


def without_work(turn: Turn) -> Turn:
    return turn if turn.work == _NO_WORK else replace(turn, work=_NO_WORK)


def _since(one: Watched, verdict: Verdict, latest: Turn | None, now: float) -> float:
    before = one.pane
    if before is None:
        if verdict.state is State.STALLED:
            return one.dossier.memory.progress_at
        is_by_turn = latest is not None and verdict.witness is Witness.TRANSCRIPT
        return min(now, latest.settled_at or latest.started_at) if latest and is_by_turn else now
    is_same_turn = (before.turn and before.turn.id) == (latest and latest.id)
    has_just_reset = verdict.reset_passed and verdict.reason != before.reason
    return before.since if before.state is verdict.state and is_same_turn and not has_just_reset else now


def _recent(marks: tuple[TurnSummary, ...], docket: Docket) -> tuple[TurnSummary, ...]:
    turns = [turn for turn in docket.turns.values() if turn.id in docket.touched or turn is docket.latest]
    known = {mark.id: mark for mark in marks if mark.outcome is not Outcome.OPEN or mark.id in docket.turns}
    known |= {turn.id: TurnSummary(turn.id, turn.outcome, turn.started_at, turn.settled_at) for turn in turns}
    return tuple(sorted(known.values(), key=lambda mark: mark.started_at)[-_RECENT_TURNS:])


def _binding_note(one: Watched) -> str:
    dossier = one.dossier
    if binding := dossier.current_binding:
        return f"bound: {binding.evidence}" if binding.evidence else "bound"
    return f"unbound: {dossier.why_unbound}" if dossier.why_unbound else "unbound"


def _diagnostics(one: Watched) -> tuple[str, ...]:
    tally, found = one.dossier.tally, list(one.troubles.values())
    if tally.is_broken:
        found.append("its transcript is in a format that this release cannot read, so the screen decides")
    for number, kind in ((tally.unreadable, "unreadable"), (tally.unknown, "unknown")):
        if number:
            found.append(f"skipped {number} {kind} transcript row{'s' * (number > 1)}")
    return tuple(found)


def _died_badly(one: Watched, latest: Turn | None) -> bool:
    lost_a_turn = latest is not None and latest.outcome is not Outcome.COMPLETED and not one.dossier.place.inherited
    was_interrupted = latest is not None and latest.outcome is Outcome.INTERRUPTED
    has_crashed = one.dossier.exit_status not in (None, "exit status 0") or one.life is not Life.GONE
    return (lost_a_turn and not was_interrupted) or has_crashed


def _answers_differ(one: Watched, latest: Turn | None) -> bool:
    reading = one.reading
    if latest is None or not latest.answer or latest.source is not Witness.TRANSCRIPT or reading is None:
        return False
    is_its_turn = bool(reading.prompts) and screen_matches(reading.prompts[-1], latest.prompt) and not latest.subagents
    is_comparable = is_its_turn and reading.activity is Activity.READY and one.transcript is Transcript.BOUND
    return is_comparable and reading.reply is not None and not screen_matches(reading.reply, latest.answer)
