"""The turns that a crowd takes, under a clock that the test turns."""

import random
from math import inf

import pytest

from fleetview.engine.watch.crowd import GROUP, Crowd

TICK = 0.02


def play(members_at, seconds):
    """Sweeps once a second. Returns the longest wait of any member for a look, the largest group, and all looks."""
    crowd = Crowd()
    looked_at = {}
    longest, largest, looks = 0.0, 0, 0
    for tick in range(round(seconds / TICK)):
        now = tick * TICK
        group = crowd.take_turn(now)
        largest = max(largest, len(group))
        if tick % 50 == 0:
            members = members_at(now)
            looked_at = {member: looked_at.get(member, now) for member in members}
            group += members - crowd.regroup(members, 1.0, now)
        for member in looked_at.keys() & set(group):
            looked_at[member] = now
            looks += 1
        longest = max(longest, now - min(looked_at.values(), default=now))
    return longest, largest, looks


@pytest.mark.parametrize("size", [GROUP + 1, 75, 100, 101, 200, 333])
def test_each_member_is_looked_at_every_other_second_in_a_small_group(size):
    longest, largest, looks = play(lambda _: set(range(size)), seconds=20)
    assert longest <= 2 + TICK
    assert largest <= GROUP
    assert (looks - size) / 20 <= 1.02 * max(GROUP, size / 2)


@pytest.mark.parametrize("seed", range(10))
def test_nobody_waits_longer_while_members_come_and_go(seed):
    dice = random.Random(seed)
    members = set(range(dice.randrange(GROUP, 300)))

    def members_at(_now):
        members.difference_update(dice.sample(sorted(members), min(len(members), dice.randrange(10))))
        members.update(dice.randrange(10**6) for _ in range(dice.randrange(10)))
        return set(members)

    longest, _, _ = play(members_at, seconds=20)
    assert longest <= 2 + TICK


def test_a_few_at_work_are_no_crowd():
    crowd = Crowd()
    for now in (0.0, 1.0):
        assert crowd.regroup(range(GROUP), 1.0, now) == set()
    assert crowd.next_turn == inf


def test_after_a_long_delay_each_is_looked_at_once():
    crowd = Crowd()
    crowd.regroup(range(200), 1.0, 0.0)
    assert sorted(crowd.take_turn(3600.0)) == list(range(200))
    assert crowd.take_turn(3600.1) == []
