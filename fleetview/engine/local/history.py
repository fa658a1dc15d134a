"""The calls about the past of one tmux server."""

from fleetview.core.model.history import Digest, Found, PruneResult, TurnFilter, TurnPage
from fleetview.core.model.ids import Ref
from fleetview.engine.fleet import WorkerResult
from fleetview.engine.local.base import Calls
from fleetview.engine.resolve import name_in


class HistoryCalls(Calls):
    """Each hands over to `engine/history/`, or to `engine/workers/`."""

    def turn_page(self, pane: Ref | None, wanted: TurnFilter, cursor: str | None = None) -> TurnPage:
        from fleetview.engine.history import listing

        monitor = self._monitor
        if cursor and monitor.ledgers.both:
            return listing.next_page(monitor, wanted, cursor)  # a pass for each page would take far longer
        with self._current(needs_history=True):
            if cursor:
                return listing.next_page(monitor, wanted, cursor)
            return listing.first_page(monitor, name_in(pane) if pane else None, wanted)

    def search(self, words: str, since: float | None, limit: int) -> Found:
        from fleetview.core.history.words import Words
        from fleetview.engine.history.search import search

        with self._current(needs_history=True):
            return Found(tuple(search(self._monitor, Words(words), since, limit)))

    def digest(self, since: float, limit: int) -> Digest:
        from fleetview.engine.history.digest import digest

        with self._current(needs_history=True):
            return digest(self._monitor, since, limit)

    def prune(self, before: float | None, confirmed: bool = False) -> PruneResult:
        from fleetview.engine.history.pruning import prune

        with self._current(needs_history=True, acts=confirmed):
            return PruneResult((prune(self._monitor, before, confirmed),))

    def reopen(self, turn: Ref, name: str | None = None, credential: str | None = None) -> WorkerResult:
        from fleetview.engine.workers.reopen import reopen

        with self._current(acts=True):
            return reopen(self._monitor, self._turn(turn), name, credential)
