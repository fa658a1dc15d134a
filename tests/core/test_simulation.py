"""Seeded stories of one agent, in which the rules for turns and credentials are checked after every step.

For a longer search, set `FLEETVIEW_SEEDS` to a number of seeds.
"""

import os
from functools import cache

import pytest

from fleetview.core.model.enums import Outcome
from tests.core.simulation.world import World

SEEDS = range(int(os.environ.get("FLEETVIEW_SEEDS", "60")))


@cache
def story(seed, restarts):
    """What came of it. A broken rule raises an error."""
    world = World(seed, restarts).run()
    watcher = world.watcher
    events = [event for changes in watcher.committed for event in changes.events]
    turns = [turn.as_shown() for turn in watcher.turns]
    result = {"turns": turns, "events": events, "credential": watcher.credential}
    watcher.ledger.close()
    return result, world.turn_rules.reached | world.credential_rules.reached


@pytest.mark.parametrize("seed", SEEDS)
def test_every_rule_holds_and_restarts_change_nothing(seed):
    with_restarts, _ = story(seed, restarts=True)
    without, _ = story(seed, restarts=False)
    assert with_restarts == without


def test_the_seeds_reach_every_outcome_and_every_case_that_a_rule_is_about():
    expected = set(Outcome) - {Outcome.OPEN}
    expected |= {"final_response_missing", "PROMPT_NOT_TAKEN", "TRANSCRIPT_GAP", "ANOTHER_PROMPT_SHOWN"}
    expected |= {"an answer from the transcript", "an answer from the screen", "a cut partial", "a stall"}
    expected |= {"a limit in the present", "a limit from before the process", "a release after a limit"}
    for seed in SEEDS:
        _, reached = story(seed, restarts=True)
        expected -= reached
    assert not expected
