"""The digest as text."""

import time
from collections.abc import Sequence

from fleetview.cli.output import say, say_table, time_of_day
from fleetview.core.history.phrases import aftermath, failed_words, prompt_words, recovery_time, recovery_words
from fleetview.core.model.history import Digest, Failure
from fleetview.core.model.order import Order
from fleetview.core.model.turn import Turn
from fleetview.core.text.format import duration
from fleetview.core.text.usage_words import cost_words

LINES_OF_A_PART = 10

Row = tuple[str, ...]


def say_digest(digest: Digest) -> None:
    waiting = _waiting_rows(digest)
    counts = [
        f"{digest.finished_count:,} finished",
        f"{digest.failed_count:,} {failed_words(digest)}",
        f"{len(waiting):,} waiting for you",
        f"{digest.working_count:,} working",
    ]
    say(f"Since {time_of_day(digest.since)} ({duration(time.time() - digest.since)} ago): {'; '.join(counts)}.")
    if digest.usage.tokens:
        say(f"Cost at list price: {cost_words(digest.usage)}, for {digest.usage.tokens:,} tokens.")
    if digest.missing:
        say("Some sources did not answer, and are not counted.")

    _say_part(("WAITING", "PANE", "FOR", "STATE", "REASON"), waiting, len(waiting))
    failures = [_failure_row(failure) for failure in digest.failed]
    _say_part(("FAILED", "PANE", "AT", "OUTCOME", "THEN", "ERROR"), failures, digest.failed_count)
    recoveries = [_recovery_row(order) for order in digest.recovery]
    _say_part(("RECOVERY", "PANE", "AT", "TURN", "WHAT IT DID"), recoveries, digest.recovery_count)
    finished = [_finished_row(turn) for turn in digest.finished]
    _say_part(("FINISHED", "PANE", "AT", "PROMPT", "ANSWER"), finished, digest.finished_count)


def _say_part(heading: Row, rows: Sequence[Row], total: int) -> None:
    if not rows:
        return
    say("")
    say_table(heading, rows)
    if total > len(rows):
        say(f"and {total - len(rows):,} more, which a higher --limit lists")


def _waiting_rows(digest: Digest) -> list[Row]:
    now = time.time()
    rows: list[Row] = []
    for pane in digest.waiting:
        rows.append(
            (pane.turn.id if pane.turn else "-", pane.name, duration(now - pane.since), pane.state, pane.reason)
        )
    for worker in digest.lost:
        advice = f"`fleetview restore {worker.id} --yes` brings it back"
        rows.append((worker.latest_turn or "-", worker.name, duration(now - (worker.ended_at or now)), "lost", advice))
    return rows


def _failure_row(failure: Failure) -> Row:
    turn = failure.turn
    return turn.id, turn.name, _ended(turn), turn.outcome, aftermath(failure) or "-", turn.error or ""


def _recovery_row(order: Order) -> Row:
    at = time_of_day(recovery_time(order))
    return order.id, order.name, at, order.turn or order.continues or "-", recovery_words(order)


def _finished_row(turn: Turn) -> Row:
    answer = f"(forced) {turn.answer or ''}" if turn.forced else turn.answer or ""
    return turn.id, turn.name, _ended(turn), prompt_words(turn), answer


def _ended(turn: Turn) -> str:
    return time_of_day(turn.settled_at or turn.started_at)
