"""What is added to a stored pane as it is read, because it can change between two passes of the watcher."""

import posixpath

from msgspec.structs import replace

from fleetview.core.credentials.health import blocking_pane
from fleetview.core.credentials.names import Credentials
from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane


def with_turn(pane: Pane, turn: Turn | None) -> Pane:
    """With its latest turn as it is stored now. An operator's settlement shows before the watcher's next pass."""
    if turn is None:
        return pane
    has_settled = pane.open_turn == turn.id and not turn.is_open
    return replace(
        pane,
        turn=turn.as_shown(),
        open_turn=None if has_settled else pane.open_turn,
        unread=pane.unread and not turn.forced,
        writing=files_being_written(turn),
    )


def files_being_written(turn: Turn | None) -> tuple[str, ...]:
    if turn is None or not turn.is_open:
        return ()
    return tuple(posixpath.join(turn.cwd, file.path) for file in turn.progress.files)


def with_operator_marks(pane: Pane, acknowledged_since: float | None, read_turn: str | None) -> Pane:
    """An acknowledgement holds for as long as the pane stays in the state that the operator saw."""
    acknowledged = acknowledged_since == pane.since
    turn = pane.turn
    has_new_answer = turn is not None and turn.outcome is Outcome.COMPLETED and turn.id != read_turn
    return replace(
        pane,
        acknowledged=acknowledged,
        needs_operator=pane.needs_operator and not acknowledged,
        unread=pane.unread and has_new_answer,
    )


def with_credential(pane: Pane, credentials: Credentials, now: float) -> Pane:
    """With its credential's present name, and that credential as its incident if a quarantine has stopped it."""
    name = credentials.present_name(pane.credential)
    is_stopped = pane.state is State.EXHAUSTED and bool(blocking_pane(credentials.get(name), pane, now))
    incident = name if is_stopped else None
    if pane.credential == name and pane.incident == incident:
        return pane
    return replace(pane, credential=name, incident=incident)
