"""What a watcher does for the ledger itself: pruning and indexing, a little in each sweep."""

from fleetview.engine.context import Context
from fleetview.ledger.fallback import FallbackLedger
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.pruning import prune

_PRUNE_EVERY = 3600  # sweeps
_INDEX_EVERY = 10
_FORGET_EVERY = 5
_INDEXED_AT_ONCE = 50  # turns
_DAY = 86400


class Housekeeper:
    """Use it inside a transaction."""

    def __init__(self, context: Context, ledger: Ledger) -> None:
        self._keep_days = context.settings.history.keep_days
        self._ledger = ledger
        self._is_pruning = False
        self._is_indexing = False

    def before_sweep(self, sweeps: int, now: float) -> None:
        """A turn is forgotten only after the pass that settled it, so that whoever waits for it has seen its end."""
        if isinstance(self._ledger, FallbackLedger) and sweeps % _FORGET_EVERY == 0:
            self._ledger.forget_old(now)

    def after_sweep(self, sweeps: int, now: float) -> None:
        """A command that only passes by makes one sweep, and so indexes nothing."""
        if self._keep_days and (self._is_pruning or sweeps % _PRUNE_EVERY == 1):
            self._is_pruning = prune(self._ledger.database, before=now - self._keep_days * _DAY)
        if self._is_indexing or sweeps % _INDEX_EVERY == 0:
            backlog = self._ledger.index.backlog(at_most=_INDEXED_AT_ONCE + 1)
            if backlog:
                self._ledger.index.catch_up(_INDEXED_AT_ONCE)
            self._is_indexing = backlog > _INDEXED_AT_ONCE
