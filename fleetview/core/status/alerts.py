"""Which events are worth an operator's attention, and in what words."""

from collections.abc import Iterable

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.view import Alert, Event, EventType, FleetView, Pane
from fleetview.core.text.format import one_line

_FAILURES = {Outcome.BACKEND_EXHAUSTED, Outcome.BACKEND_ERROR, Outcome.EMPTY_RESULT, Outcome.CUT_OFF}
_FAILURES |= {Outcome.TURN_BUDGET, Outcome.WORKER_EXITED}


def kind_of(event: Event) -> str | None:
    if event.historic:
        return None
    if event.credential:
        return "quarantine" if event.type is EventType.QUARANTINED else "release"
    if event.turn:
        return "failure" if event.type is EventType.TURN_SETTLED and event.turn.outcome in _FAILURES else None
    if event.pane and event.pane.state is State.NEEDS_INPUT:
        return "needs_input"
    is_failing = event.pane and event.pane.needs_operator and event.pane.state in (State.STALLED, State.DEAD)
    return "failure" if is_failing else None


def worth_telling(events: Iterable[Event], view: FleetView) -> list[Event]:
    """One for each pane or credential. A dialog that has been answered is over, and a spent account is one incident."""
    panes = {pane.id: pane for pane in view.panes}
    benched = {credential.name for credential in view.credentials if credential.quarantines}
    newest: dict[tuple[str | None, str], Event] = {}
    for event in events:
        if event.credential:
            newest[kind_of(event), event.credential.name] = event
        elif event.turn and not (event.turn.outcome is Outcome.BACKEND_EXHAUSTED and event.turn.credential in benched):
            newest["failure", event.turn.pane] = event
        elif event.pane and _still_holds(event.pane, panes.get(event.pane.id)):
            newest.setdefault((kind_of(event), event.pane.id), event)
    return sorted(newest.values(), key=lambda event: event.seq)


def _still_holds(then: Pane, now: Pane | None) -> bool:
    return now is not None and now.state is then.state and not now.acknowledged


def alerts_for(events: Iterable[Event]) -> list[Alert]:
    """One for each kind, however many events there are."""
    by_kind: dict[str, list[tuple[str, str]]] = {}
    for event in events:
        by_kind.setdefault(kind_of(event) or "", []).append(_subject_and_detail(event))
    verbs = {"needs_input": "waiting for you", "failure": "failed", "quarantine": "quarantined", "release": "released"}
    alerts = []
    for kind, told in by_kind.items():
        subjects = one_line(", ".join(subject for subject, _ in told), 120)
        title, body = (
            (f"{subjects}: {verbs[kind]}", told[0][1]) if len(told) == 1 else (f"{len(told)} {verbs[kind]}", subjects)
        )
        alerts.append(Alert(kind, title, one_line(body)))
    return alerts


def _subject_and_detail(event: Event) -> tuple[str, str]:
    if event.credential:
        return event.credential.name, event.reason or ""
    if event.turn:
        return event.turn.name, event.turn.error or event.turn.outcome
    return (event.pane.name, event.pane.reason) if event.pane else ("", "")
