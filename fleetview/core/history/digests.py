"""Making one digest of those of several tmux servers."""

from collections.abc import Sequence

from msgspec.structs import replace

from fleetview.core.model.history import Digest
from fleetview.core.qualifying import Qualifier


def qualified_digest(qualifier: Qualifier, digest: Digest) -> Digest:
    failed = [
        replace(failure, turn=qualifier.turn(failure.turn), continuation=qualifier.id(failure.continuation))
        for failure in digest.failed
    ]
    return replace(
        digest,
        finished=tuple(map(qualifier.turn, digest.finished)),
        failed=tuple(failed),
        recovery=tuple(map(qualifier.order, digest.recovery)),
        waiting=tuple(map(qualifier.pane, digest.waiting)),
        lost=tuple(map(qualifier.worker, digest.lost)),
    )


def merged_digest(digests: Sequence[Digest], since: float, limit: int) -> Digest:
    finished = [turn for digest in digests for turn in digest.finished]
    finished.sort(key=lambda turn: turn.settled_at or 0, reverse=True)
    failed = [failure for digest in digests for failure in digest.failed]
    failed.sort(key=lambda failure: (failure.is_mended, -(failure.turn.settled_at or 0)))
    recovery = [order for digest in digests for order in digest.recovery]
    recovery.sort(key=lambda order: order.started_at or order.given_at, reverse=True)
    return Digest(
        since=since,
        finished=tuple(finished[:limit]),
        finished_count=sum(digest.finished_count for digest in digests),
        failed=tuple(failed[:limit]),
        failed_count=sum(digest.failed_count for digest in digests),
        mended_count=sum(digest.mended_count for digest in digests),
        recovery=tuple(recovery[:limit]),
        recovery_count=sum(digest.recovery_count for digest in digests),
        waiting=tuple(pane for digest in digests for pane in digest.waiting),
        lost=tuple(worker for digest in digests for worker in digest.lost),
        working_count=sum(digest.working_count for digest in digests),
    )
