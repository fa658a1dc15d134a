"""Explaining a turn from what the ledger has kept of it. Its pane may be gone."""

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State, Witness
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Evidence, Explanation, Pane
from fleetview.core.screen.reader import near_misses, screen_parts
from fleetview.engine.monitor import Monitor
from fleetview.engine.read.cases import explain_pane
from fleetview.host.screens import coloured_screen

_STATES = {
    Outcome.OPEN: State.UNKNOWN,
    Outcome.COMPLETED: State.IDLE,
    Outcome.INTERRUPTED: State.IDLE,
    Outcome.BACKEND_EXHAUSTED: State.EXHAUSTED,
    Outcome.WORKER_EXITED: State.DEAD,
}


def explain_turn(monitor: Monitor, turn: Turn) -> Explanation:
    """An open turn is explained by its pane as that is now."""
    for pane in monitor.view.panes:
        if pane.open_turn == turn.id:
            return explain_pane(monitor, replace(pane, turn=turn))

    screens = [ledger.failure_screens.get(turn.id) for ledger in monitor.ledgers.both]
    kept = next(filter(None, screens), None)
    if kept is None:
        return Explanation(_without_screen(turn), is_past=True)
    explanation = Explanation(replace(kept.pane, turn=turn), kept.rows, is_past=True, seen_at=kept.at)
    if not kept.rows:
        return explanation
    screen = coloured_screen(kept.rows, kept.pane.width, kept.title)
    rulebook = monitor.context.rules.of(turn.agent)
    return replace(explanation, near_misses=near_misses(screen, rulebook), parts=screen_parts(screen, rulebook))


def _without_screen(turn: Turn) -> Pane:
    says = "the turn has no end yet" if turn.is_open else f"the turn ended as {turn.outcome}"
    if turn.forced_by:
        says = f"{turn.forced_by.by} settled the turn as {turn.outcome}"
    evidence = [Evidence(turn.source, says, agrees=True, decided=True)]
    if turn.source is not Witness.SCREEN:
        evidence.append(Evidence(Witness.SCREEN, "it was not kept"))
    return Pane(
        id=turn.pane,
        name=turn.name,
        target="",
        agent=turn.agent,
        state=_STATES.get(turn.outcome, State.ERROR),
        reason=turn.error or "",
        since=turn.settled_at or turn.started_at,
        credential=turn.credential,
        model=turn.model,
        cwd=turn.cwd,
        session_id=turn.session_id,
        transcript=turn.transcript,
        turn=turn,
        evidence=tuple(evidence),
        worker=turn.worker,
    )
