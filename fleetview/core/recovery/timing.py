"""Which attempt the next one is, and when it is due.

Nothing here is random, and nothing is counted in memory. So every process works out the same plan, however often it
is restarted.
"""

import zlib
from typing import NamedTuple

from fleetview.core.model.credential import ends_at
from fleetview.core.model.recovery import OWN_CONTINUATION, Recovery
from fleetview.core.model.turn import Turn
from fleetview.core.recovery.case import Case
from fleetview.core.recovery.stops import Stop, has_progressed, stop_of

LONGEST_GUESSING = 86400.0
_LONGEST_BACKOFF = 3600.0
_JITTER = 0.25  # a backoff is longer by up to this share
_CRASH_LOOP = 600.0  # an agent that has lived this long was not killed by its restart


class Guessing(NamedTuple):
    """A limit that states no reset, and has been tried again so many times since it was first met."""

    guesses: int
    since: float


def next_attempt(case: Case, now: float) -> int:
    """The count starts again with new work, and whenever the model has made progress."""
    worker = case.worker
    same_work = {worker.latest_turn}
    if case.turn and case.turn.continues and not has_progressed(case.turn):
        same_work.add(case.turn.continues)
    attempt = 1
    for order in case.earlier:
        is_long_over = not worker.unfinished and now - (order.ended_at or now) > _CRASH_LOOP
        if order.continues in same_work and not is_long_over:
            attempt = max(attempt, order.attempt + (order.started_at is not None))
    return attempt


def guessing(case: Case, now: float) -> Guessing | None:
    """None unless its turn met a limit whose reset nobody has stated."""
    turn = case.turn
    if turn is None or not _is_held_by_own_limit(case, turn) or (turn.fault and turn.fault.reset_at):
        return None
    if any(not quarantine.until_is_guess for quarantine in case.quarantines(case.credential, now)):
        return None
    return next_guess(case, turn, now)


def next_guess(case: Case, turn: Turn, now: float) -> Guessing:
    previous = case.opening_order
    if previous and previous.guessing_since is not None and not has_progressed(turn):
        return Guessing(previous.guesses + 1, previous.guessing_since)
    return Guessing(0, turn.settled_at or now)


def reset_at(case: Case, now: float) -> float | None:
    """When its credential can take its work again. None if nothing has stopped that, and infinity for never."""
    ends = [ends_at(quarantine) for quarantine in case.quarantines(case.credential, now)]
    turn = case.turn
    if turn and _is_held_by_own_limit(case, turn):
        guess = guessing(case, now)
        if guess:
            ends.append(guessed_reset(case, guess, turn.settled_at or now))
        elif turn.fault and turn.fault.reset_at:
            ends.append(turn.fault.reset_at)
    return max(ends, default=None)


def guessed_reset(case: Case, guess: Guessing, stopped_at: float) -> float:
    wait = case.guessed_wait * 2.0**guess.guesses
    return min(stopped_at + wait, guess.since + LONGEST_GUESSING)


def due_after_reset(case: Case, reset: float, settings: Recovery) -> float:
    due = reset + settings.margin
    if case.pane and case.pane.resumes_at:
        due = max(due, case.pane.resumes_at + OWN_CONTINUATION)
    return due


def was_released(case: Case) -> bool:
    """Whether an operator has released its credential since its turn stopped."""
    state = case.credentials.get(case.credential)
    return state is not None and case.turn is not None and state.last_release > (case.turn.settled_at or 0)


def backoff(case: Case, attempt: int, settings: Recovery) -> float:
    """Workers that one overload has stopped get different shares of jitter, and so do not come back together."""
    share = zlib.crc32(f"{case.worker.id} {case.worker.latest_turn} {attempt}".encode()) / 2**32
    doubled = min(settings.backoff * 2.0 ** (attempt - 1), max(_LONGEST_BACKOFF, settings.backoff))
    return doubled * (1 + _JITTER * share)


def _is_held_by_own_limit(case: Case, turn: Turn) -> bool:
    """Not where the worker has another credential by now, or an operator has declared the limit over."""
    if not case.worker.unfinished or stop_of(turn) is not Stop.LIMIT or was_released(case):
        return False
    return case.credentials.present_name(turn.credential) in (None, case.credential)
