"""The past, as scripts get it."""

from fleetview.core.model.history import Digest, Failure, Hit, Pruning
from fleetview.public import types
from fleetview.public.serialize import export_order, export_pane, export_turn, export_usage, export_worker, timestamp


def export_hit(hit: Hit) -> types.Hit:
    return {**export_turn(hit.turn), "snippet": hit.snippet}


def export_digest(digest: Digest) -> types.Digest:
    return {
        "since": timestamp(digest.since),
        "counts": {
            "finished": digest.finished_count,
            "failed": digest.failed_count,
            "failed_then_finished": digest.mended_count,
            "recovery": digest.recovery_count,
            "working": digest.working_count,
        },
        "finished": [export_turn(turn) for turn in digest.finished],
        "failed": [_export_failure(failure) for failure in digest.failed],
        "recovery": [export_order(order) for order in digest.recovery],
        "waiting": [export_pane(pane) for pane in digest.waiting],
        "lost": [export_worker(worker) for worker in digest.lost],
        "usage": export_usage(digest.usage),
        "missing": list(digest.missing),
    }


def _export_failure(failure: Failure) -> types.FailedTurn:
    outcome = failure.continuation_outcome
    return {
        **export_turn(failure.turn),
        "continued_by": failure.turn.source_id.bare(failure.continuation) if failure.continuation else None,
        "continued_outcome": outcome.value if outcome else None,
    }


def export_pruning(pruning: Pruning) -> types.Pruning:
    return {
        "host": pruning.host,
        "before": timestamp(pruning.before),
        "turns": pruning.turns,
        "events": pruning.events,
        "removed": pruning.bytes_after is not None,
        "bytes_before": pruning.bytes_before,
        "bytes_after": pruning.bytes_after,
    }
