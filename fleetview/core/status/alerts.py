"""Which events are worth an operator's attention, and in what words."""

from collections.abc import Container, Iterable

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.order import RECOVERY, OrderKind, OrderState
from fleetview.core.model.view import Alert, Event, EventType, FleetView, Pane
from fleetview.core.text.format import one_line

_FAILURES = {
    Outcome.BACKEND_EXHAUSTED,
    Outcome.BACKEND_ERROR,
    Outcome.EMPTY_RESULT,
    Outcome.CUT_OFF,
    Outcome.TURN_BUDGET,
    Outcome.WORKER_EXITED,
}
_VERBS = {
    "needs_input": "waiting for you",
    "failure": "failed",
    "quarantine": "quarantined",
    "release": "released",
    "headroom": "nearly spent",
}


def alert_kind(event: Event) -> str | None:
    """One of the kinds that `notifications.on` lists, or None for an event that notifies nobody."""
    if event.historic:
        return None
    if event.type is EventType.NEARLY_SPENT:
        return "headroom"
    if event.credential:
        return "quarantine" if event.type is EventType.QUARANTINED else "release"
    if event.turn:
        has_failed = event.type is EventType.TURN_SETTLED and event.turn.outcome in _FAILURES
        return "failure" if has_failed else None
    if event.order:
        # An operator's own restart reports its failure to that operator.
        is_unattended = event.order.by == RECOVERY or event.order.kind is not OrderKind.RESTART
        has_stopped = event.order.state is OrderState.FAILED or event.order.needs_operator
        return "failure" if is_unattended and has_stopped else None
    if event.pane is None:
        return None
    if event.pane.state is State.NEEDS_INPUT:
        return "needs_input"
    if event.pane.needs_operator and event.pane.state in (State.STALLED, State.DEAD):
        return "failure"
    return None


def worth_notifying(events: Iterable[Event], view: FleetView, attended: Container[str] = ()) -> list[Event]:
    """One for each pane or credential. A dialog that has been answered is over, and a limit is one incident.

    A failure that recovery attends to needs nobody. `attended` has those turns. If it gives up, its order says so.
    """
    panes = {pane.id: pane for pane in view.panes}
    quarantined = {credential.name for credential in view.credentials if credential.quarantines}
    chosen: dict[tuple[str | None, str], Event] = {}
    for event in events:
        kind = alert_kind(event)
        if kind == "headroom":
            chosen[kind, str(event.seq)] = event  # each is about another window
        elif event.credential:
            chosen[kind, event.credential.name] = event
        elif event.order:
            chosen[kind, event.order.worker] = event
        elif kind == "failure" and _turn_id(event) in attended:
            continue
        elif event.turn:
            is_part_of_incident = (
                event.turn.outcome is Outcome.BACKEND_EXHAUSTED and event.turn.credential in quarantined
            )
            if not is_part_of_incident:
                chosen[kind, event.turn.pane] = event
        elif event.pane and _still_holds(event.pane, panes.get(event.pane.id)):
            # A turn's own failure says more than the state that follows from it.
            chosen.setdefault((kind, event.pane.id), event)
    return sorted(chosen.values(), key=lambda event: event.seq)


def _turn_id(event: Event) -> str:
    turn = event.turn or (event.pane.turn if event.pane and event.pane.state is State.DEAD else None)
    return turn.id if turn else ""


def _still_holds(then: Pane, now: Pane | None) -> bool:
    if now is None or now.acknowledged:
        return False
    return now.state is then.state and now.occasion == then.occasion


def alerts_for(events: Iterable[Event]) -> list[Alert]:
    """One for each kind, however many events there are."""
    by_kind: dict[str, list[Event]] = {}
    for event in events:
        by_kind.setdefault(alert_kind(event) or "", []).append(event)
    return [_alert(kind, alike) for kind, alike in by_kind.items()]


def _alert(kind: str, events: list[Event]) -> Alert:
    subjects = one_line(", ".join(_subject(event) for event in events), 120)
    if len(events) == 1:
        return Alert(kind, f"{subjects}: {_VERBS[kind]}", one_line(_detail(events[0])))
    return Alert(kind, f"{len(events)} {_VERBS[kind]}", subjects)


def _subject(event: Event) -> str:
    if event.credential:
        return event.credential.name
    concerned = event.turn or event.pane or event.order
    return concerned.source_id.qualified(concerned.name) if concerned else ""


def _detail(event: Event) -> str:
    if event.turn:
        return event.turn.error or event.turn.outcome
    if event.order:
        return event.order.error or event.order.waits_for
    if event.pane:
        return event.pane.reason
    return event.reason or ""
