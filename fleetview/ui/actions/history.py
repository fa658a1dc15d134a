"""Looking back: an agent's turns, the search of all turns, and the digest."""

from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING

from fleetview.core.model.history import DIGEST_LISTED, DIGEST_PERIOD, HITS_LISTED, Digest, Found, Hit, TurnFilter
from fleetview.core.model.ids import Ref
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.turn import open_turn, open_turn_called
from fleetview.ui.jobs import Job

if TYPE_CHECKING:
    from fleetview.ui.format.digest import Entry

_LANE = "history"
_HOUR = 3600
_PERIODS = (DIGEST_PERIOD, 7 * 24 * _HOUR, _HOUR, 8 * _HOUR)


def list_turns(context: ActionContext) -> None:
    if context.state.pane:
        list_turns_of(context, context.state.pane)


def list_turns_of(context: ActionContext, pane: Pane) -> None:
    from fleetview.ui.dialogs.turns import MOST_TURNS, TurnsDialog

    dialog: TurnsDialog = TurnsDialog(pane, context.state.now, lambda turn: open_turn(context, turn, dialog))
    context.host.open_dialog(dialog)
    wanted = TurnFilter(extended=True, limit=MOST_TURNS + 1)
    job = Job(
        lambda fleet: list(fleet.history(pane.ref, wanted)),
        dialog.show_turns,
        dialog.show_failure,
        source=pane.source_id,
    )
    context.state.submit(job)


def search(context: ActionContext) -> None:
    """It begins with the words of the filter."""
    from fleetview.ui.dialogs.history import HistoryDialog

    state = context.state

    def submit(words: str, on_found: Callable[[Found], None], on_failure: Callable[[str], None]) -> None:
        state.submit(Job(lambda fleet: _find(fleet, words), on_found, on_failure, lane=_LANE))

    dialog: HistoryDialog = HistoryDialog(
        state.filter, state.now, state.sources, submit, lambda hit, words: open_turn(context, hit.turn, dialog, words)
    )
    context.host.open_dialog(dialog)


def _find(fleet: Fleet, words: str) -> Found:
    if words:
        return fleet.search(words, None, HITS_LISTED)
    latest = list(fleet.history(None, TurnFilter(extended=True, limit=HITS_LISTED)))
    return Found(tuple(Hit(turn, "", 0.0) for turn in reversed(latest)))


def show_digest(context: ActionContext, fetched: Digest | None = None) -> None:
    """Of the operator's last absence or, if there has been none, of a day."""
    from fleetview.ui.dialogs.digest import DigestDialog

    state = context.state
    state.has_shown_digest = True
    absence = [] if state.away_since is None else [state.away_since]
    starts = cycle([*absence, *(state.now - period for period in _PERIODS)])

    def fetch_next() -> None:
        since = next(starts)
        state.submit(
            Job(lambda fleet: fleet.digest(since, DIGEST_LISTED), dialog.show_digest, dialog.show_failure, lane=_LANE)
        )

    def open_entry(entry: "Entry") -> None:
        turn = entry.turn
        if isinstance(turn, Ref):
            open_turn_called(context, turn, dialog)
        elif turn:
            open_turn(context, turn, dialog)
        else:
            dialog.dismiss()
            pane = state.workers.get(entry.worker or "")
            context.navigation.reveal(pane.id if pane else None)

    dialog: DigestDialog = DigestDialog(state.now, state.sources, open_entry, fetch_next)
    context.host.open_dialog(dialog)
    if fetched:
        next(starts)
        dialog.show_digest(fetched)
    else:
        fetch_next()
