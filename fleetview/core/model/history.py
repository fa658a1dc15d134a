"""What is asked of the past, and the answers."""

from msgspec import Struct

from fleetview.core.model.enums import Outcome
from fleetview.core.model.order import Order
from fleetview.core.model.turn import Turn
from fleetview.core.model.usage import NO_USAGE, Usage
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker

HITS_LISTED = 50
DIGEST_LISTED = 100
DIGEST_PERIOD = 86400.0
"""These three hold unless the caller says otherwise."""


class TurnFilter(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Which turns to list."""

    since: float | None = None  # by their start
    outcomes: tuple[Outcome, ...] = ()
    credential: str | None = None
    extended: bool = False  # also those that ran in no pane
    limit: int | None = None  # only so many of the newest

    def allows(self, turn: Turn) -> bool:
        """By its time, its outcome and its credential."""
        if self.since is not None and turn.started_at < self.since:
            return False
        if self.outcomes and turn.outcome not in self.outcomes:
            return False
        return self.credential is None or self.credential.casefold() == (turn.credential or "").casefold()


class TurnPage(Struct, frozen=True):
    """Some turns of a long list, oldest first."""

    turns: tuple[Turn, ...] = ()
    cursor: str | None = None  # for the next page; None after the last


class Hit(Struct, frozen=True):
    """A turn that a search has found."""

    turn: Turn
    snippet: str
    score: float  # higher is better


class Found(Struct, frozen=True):
    """The result of a search."""

    hits: tuple[Hit, ...] = ()  # best first
    missing: tuple[str, ...] = ()  # why, for each source that has not answered


class Failure(Struct, frozen=True):
    """A turn that did not complete, and what has become of its work."""

    turn: Turn
    continuation: str | None = None  # the id of the last turn that has taken its work up
    continuation_outcome: Outcome | None = None

    @property
    def is_mended(self) -> bool:
        return self.continuation_outcome is Outcome.COMPLETED


class Digest(Struct, frozen=True):
    """What has happened since some time, and what waits now. Its lists are newest first, and may be cut short."""

    since: float
    finished: tuple[Turn, ...] = ()
    finished_count: int = 0
    failed: tuple[Failure, ...] = ()  # those whose work is not done go first
    failed_count: int = 0
    mended_count: int = 0  # of the failed turns, those whose work a later turn has completed
    recovery: tuple[Order, ...] = ()  # continuations and restarts
    recovery_count: int = 0
    waiting: tuple[Pane, ...] = ()  # for the operator
    lost: tuple[Worker, ...] = ()
    working_count: int = 0
    usage: Usage = NO_USAGE
    missing: tuple[str, ...] = ()  # why, for each source that has not answered

    @property
    def is_empty(self) -> bool:
        """Whether nothing has happened. What waits does not count, because it may have waited before."""
        return not (self.finished_count or self.failed_count or self.recovery_count)


class Pruning(Struct, frozen=True):
    """What `prune` has removed from one host's ledger, or would."""

    host: str
    before: float
    turns: int
    events: int
    bytes_before: int
    bytes_after: int | None = None  # None if nothing was changed


class PruneResult(Struct, frozen=True):
    """Of every host in scope."""

    ledgers: tuple[Pruning, ...]
    failures: tuple[str, ...] = ()  # each has been a warning too
