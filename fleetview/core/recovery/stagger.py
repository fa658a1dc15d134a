"""When a continuation that is due may start, given the others on its account.

Many agents that wake together are throttled, and race to refresh one login. So one tries first. Once the model has
answered it, the others follow `stagger` apart. If it is refused, it stays the one that tries first.

Hosts that share a database do the same among themselves after a limit: one host's first try is the first of all.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.order import Order, OrderKind, OrderState
from fleetview.core.model.turn import Turn
from fleetview.core.recovery.stops import Stop, has_progressed, is_unfinished, may_be_limit, stop_of
from fleetview.core.text.format import one_line

_LONGEST_SILENCE = 120.0  # after which a first try that has had no answer holds nobody up
_ANSWER_HOLDS = 600.0  # for so long an answer shows that the account works
_TIME_TO_START = 10.0  # a host that may try first, and has typed nothing by then, leaves it to another

LONGEST_HOLD = 150.0
"""Seconds for which a continuation waits for other hosts, however many of them try in turn."""


class TryState(StrEnum):
    """How a host's first try stands. The database stores these words."""

    TRYING = "trying"
    ANSWERED = "answered"
    FAILED = "failed"  # it was refused, had no answer in time, or never started


class FirstTry(Struct, frozen=True):
    """Another host's."""

    host: str
    state: TryState


def why_wait(order: Order, others: Sequence[Order], turns: Mapping[str, Turn], stagger: float, now: float) -> str:
    """Empty if it may start.

    `others` are the recoveries on its account that are live, or have started since its own turn stopped. `turns` has
    the turns that they opened.
    """
    others = [other for other in others if other.worker != order.worker]
    tries = [other for other in others if other.kind is OrderKind.CONTINUE and other.started_at is not None]
    tries.sort(key=lambda tried: tried.started_at or 0, reverse=True)
    first = _first_to_try(tries, others, turns, now)
    if first:
        return f"{first.name} tries {order.credential} first"
    if order.kind is OrderKind.RESTART:
        starting = next((other for other in others if _is_starting(other, now)), None)
        return f"{starting.name} starts on {order.credential} first" if starting else ""
    if tries and 0 <= now - (tries[0].started_at or 0) < stagger:
        return f"its turn on {order.credential}"
    return ""


def _first_to_try(
    tries: Sequence[Order], others: Sequence[Order], turns: Mapping[str, Turn], now: float
) -> Order | None:
    """The one whose answer the rest wait for. `tries` has the newest first."""
    unanswered = None
    for tried in tries:
        turn = turns.get(tried.turn or "")
        age = now - (tried.started_at or 0)
        if turn is None:
            continue
        if has_progressed(turn):
            return None if age < _ANSWER_HOLDS else unanswered
        if turn.is_open and age < _LONGEST_SILENCE:
            unanswered = tried
        elif is_unfinished(turn) and stop_of(turn) in (Stop.LIMIT, Stop.PASSING):
            return unanswered or _next_try_of(turn, others, now)
    return unanswered


def _next_try_of(refused: Turn, others: Sequence[Order], now: float) -> Order | None:
    """Only while it waits for its time. One that waits for anything else could hold the rest up for ever."""
    for other in others:
        is_its_next = other.continues == refused.id and other.state is OrderState.WAITING
        if is_its_next and other.kind is OrderKind.CONTINUE and now < (other.due_at or 0):
            return other
    return None


def _is_starting(order: Order, now: float) -> bool:
    """Whether its agent is coming up, or has come up and is about to be told to go on."""
    if order.kind is OrderKind.RESTART:
        return order.state is OrderState.RUNNING and now - order.stage_at < _LONGEST_SILENCE
    is_next = order.follows_restart and order.state is OrderState.WAITING and not order.needs_operator
    return is_next and (order.due_at or 0) <= now < order.given_at + _LONGEST_SILENCE


# Between hosts


def awaits_first_try(order: Order, stopped: Turn | None, later_turns: Sequence[Turn], now: float) -> bool:
    """Whether it continues after a reset, and no continuation on this host has shown since that the account works."""
    if order.kind is not OrderKind.CONTINUE or order.moved_from or stopped is None or not is_unfinished(stopped):
        return False
    is_guessing = may_be_limit(stopped) and order.guessing_since is not None
    if stop_of(stopped) is not Stop.LIMIT and not is_guessing:
        return False
    since = max(stopped.settled_at or 0, order.due_at or 0, now - _ANSWER_HOLDS)
    return not any(has_progressed(turn) and not is_unfinished(turn) and turn.started_at > since for turn in later_turns)


def why_wait_for_host(order: Order, other: FirstTry | None) -> str:
    """Empty if it may start."""
    if other is None or other.state is TryState.ANSWERED:
        return ""
    host = one_line(other.host, 64)
    if other.state is TryState.FAILED:
        return f"the host {host} has just tried {order.credential}, without success"
    return f"the host {host} tries {order.credential} first"


def state_of_try(turns: Sequence[Turn], age: float) -> TryState:
    """`turns` are those that this host's continuations have opened since it was let go, `age` seconds ago."""
    if any(has_progressed(turn) and not is_unfinished(turn) for turn in turns):
        return TryState.ANSWERED
    if not turns:
        return TryState.TRYING if age < _TIME_TO_START else TryState.FAILED
    is_under_way = any(turn.is_open for turn in turns) and age < _LONGEST_SILENCE
    return TryState.TRYING if is_under_way else TryState.FAILED
