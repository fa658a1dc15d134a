"""Seeded nights of limits, overloads, crashes and reboots, played on the recovery policy."""

import os
from collections import Counter
from itertools import pairwise

import pytest

from fleetview.core.model.enums import Cause, Outcome
from fleetview.core.model.order import OrderKind, OrderState
from fleetview.core.recovery.revision import Revision
from tests.core.night.world import POOLS, Night

SEEDS = range(int(os.environ.get("FLEETVIEW_SEEDS", 60)))


def play(seed):
    night = Night(seed)
    for _ in range(150):
        night.tick()
    for _ in range(1500):
        night.tick(is_calm=True)
        is_at_work = any(turn.is_open for turn in night.turns.values())
        is_blocked = any(state.quarantines for state in night.credentials.values())
        if not (is_at_work or is_blocked or any(order.is_live for order in night.orders.values())):
            return night
    raise AssertionError("recovery never came to an end")


def switch_for(order, worker, night):
    if order.is_restore:
        return {"restore"}
    if order.kind is OrderKind.RESTART:
        return {"restart"} if worker.state == "lost" else {"failover"}
    if order.follows_restart:
        return {"restart", "restore", "failover"}
    is_limit = night.turns[order.continues].outcome is Outcome.BACKEND_EXHAUSTED
    return {"resume", "failover"} if is_limit else {"retry"}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_night_keeps_every_rule(seed):
    night = play(seed)
    settings = night.settings

    for order, worker, credentials in night.started:
        assert switch_for(order, worker, night) & set(settings.switches), "it was not switched on"
        assert POOLS[order.credential] == POOLS[worker.credential], "a conversation left its pool"
        assert order.attempt <= settings.attempts
        if order.kind is OrderKind.RESTART and order.credential != worker.credential:
            assert settings.failover
            assert not credentials[order.credential].in_force(order.started_at), "it moved to a spent account"

    continuations = [order for order, _, _ in night.started if order.kind is OrderKind.CONTINUE]
    assert max(Counter(order.continues for order in continuations).values(), default=1) == 1, "one turn, twice"
    for order in continuations:
        stopped = night.turns[order.continues]
        if stopped.fault and stopped.fault.reset_at and stopped.credential == order.credential:
            assert order.started_at >= stopped.fault.reset_at + settings.margin
    for account in POOLS:
        for earlier, later in pairwise(order for order in continuations if order.credential == account):
            assert earlier.worker == later.worker or later.started_at - earlier.started_at >= settings.stagger

    for worker_id in night.workers:
        assert night.revision_for(worker_id) == Revision(), "a restarted daemon would plan it otherwise"
        orders = night.orders_of(worker_id)
        assert fruitless_tries_in_a_row(night, worker_id) <= settings.attempts
        if len(settings.switches) == 5 and not any(order.state is OrderState.FAILED for order in orders):
            assert (night.tasks_left[worker_id], night.steps_left[worker_id]) == (0, 0), "its work was left undone"


def fruitless_tries_in_a_row(night, worker_id):
    """A try after a guessed reset is free."""
    most = run = 0
    for turn in night.turns.values():
        if turn.worker != worker_id:
            continue
        stopped = night.turns.get(turn.continues)
        was_guess = stopped and stopped.fault and stopped.fault.cause is Cause.SPENT and not stopped.fault.reset_at
        run += bool(stopped and not was_guess)
        most = max(most, run)
        if turn.steps:
            run = 0
    return most


def test_the_nights_have_every_kind_of_recovery():
    nights = [play(seed) for seed in range(12)]
    started = [order for night in nights for order, _, _ in night.started]
    assert any(order.is_restore for order in started)
    assert any(order.moved_from for order in started)
    assert any(order.guesses for order in started)
    assert any(order.attempt > 1 for order in started)
