"""Keeping the screen on which a turn failed, so that it can be explained when its pane is gone."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, Witness
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.text.redact import mask_key_like
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.ledger.failure_screens import FailureScreen
from fleetview.ledger.ledger import Ledger

_TIME_TO_DRAW = 3.0  # a transcript or a process often tells of a failure just before the screen does


def keep_failure_screen(ledger: Ledger, tracked: TrackedAgent, pane: Pane, changed: Sequence[Turn], now: float) -> None:
    """Use it inside a transaction. A screen that has moved on to a later turn says nothing of this one."""
    turn = pane.turn
    if turn is None or turn.outcome in (Outcome.OPEN, Outcome.COMPLETED):
        return
    stored = tracked.stored
    kept = stored.failure_screen
    if kept is None or kept.pane.turn is None or kept.pane.turn.id != turn.id:
        if not _has_just_settled(turn, changed, stored.pane) or ledger.failure_screens.get(turn.id):
            return
        at = now
    elif turn.source is not Witness.SCREEN and now - kept.at < _TIME_TO_DRAW and kept.rows != tracked.screen.rows:
        at = kept.at
    else:
        return
    screen = FailureScreen(at, pane, tracked.screen.rows, tracked.screen.title)
    stored.failure_screen = screen
    ledger.failure_screens.save(turn.id, _masked(screen))


def _has_just_settled(turn: Turn, changed: Sequence[Turn], shown: Pane | None) -> bool:
    """In this pass, or by an operator since the last."""
    return any(other.id == turn.id for other in changed) or (shown is not None and shown.open_turn == turn.id)


def _masked(screen: FailureScreen) -> FailureScreen:
    """A whole screen can show keys that no agent has in its environment, so whatever looks like one is masked too."""
    rows = mask_key_like("\n".join(screen.rows)).split("\n") if screen.rows else ()
    pane = replace(screen.pane, recent=(), queued=())
    return FailureScreen(screen.at, pane, tuple(rows), mask_key_like(screen.title))
