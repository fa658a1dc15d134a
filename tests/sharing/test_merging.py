"""Seeded stories of hosts whose clocks are hours apart, and which hear of each other in part, late and repeatedly."""

import os
import random

import pytest

from tests.sharing.hosts import HOUR, RESET, Host, connect

SEEDS = range(int(os.environ.get("FLEETVIEW_SEEDS", "40")))


def shared_state(host):
    return {(one.by, one.until, one.until_is_guess, one.model, one.fact) for one in host.quarantines}


def some_of(facts, chance):
    return chance.choices(facts, k=chance.randint(0, len(facts) * 2)) if facts else []


def play(chance, skew):
    hosts = [Host(f"host-{number}", chance.uniform(-skew, skew)) for number in range(3)]
    for _ in range(40):
        host, other = chance.sample(hosts, 2)
        match chance.choice(["limit", "limit", "quarantine", "release", "good turn", "some", "some", "all"]):
            case "limit":
                # A guess ends by its own host's clock, so it is left to the stories in which clocks agree.
                reset = chance.choice([RESET, RESET + 20, RESET + HOUR, *([] if skew else [None])])
                host.hit_limit(reset, chance.choice([None, "Opus", "Haiku"]), ago=chance.choice([1, 1, 40]))
            case "quarantine":
                host.quarantine(seconds=chance.choice([None, 30 * HOUR]))
            case "release":
                host.release()
                assert host.quarantines == ()
            case "good turn":
                host.complete_turn(started_ago=chance.choice([2, 40]))
            case "some":
                host.learn(some_of(other.facts, chance))
            case "all":
                host.learn(other.facts)
    return hosts


@pytest.mark.parametrize("seed", SEEDS)
def test_any_order_repetition_and_partition_gives_the_same_state(seed):
    chance = random.Random(seed)
    skew = chance.choice([0, 6 * HOUR])
    hosts = play(chance, skew)
    facts = list({fact.id: fact for host in hosts for fact in host.facts}.values())
    hosts.append(Host("newcomer", skew))
    for host in hosts:
        arriving = facts + some_of(facts, chance)
        chance.shuffle(arriving)
        while arriving:
            size = chance.randint(1, 20)
            host.learn(arriving[:size])
            del arriving[:size]
    assert [shared_state(host) for host in hosts] == [shared_state(hosts[0])] * len(hosts)

    events = [host.events for host in hosts]
    connect(*hosts)
    assert [host.events for host in hosts] == events


@pytest.mark.parametrize("seed", SEEDS)
def test_a_release_sticks_whenever_what_it_had_seen_arrives_and_a_later_limit_holds(seed):
    chance = random.Random(seed)
    hosts = play(chance, 6 * HOUR)
    releaser = chance.choice(hosts)
    earlier = [fact for host in hosts for fact in host.facts]
    releaser.learn(earlier)
    releaser.release()
    hosts.append(Host("newcomer", chance.uniform(-6, 6) * HOUR))
    for host in hosts:
        host.learn(chance.sample(releaser.facts, len(releaser.facts)))
        host.learn(some_of(earlier, chance))
        assert host.quarantines == ()

    chance.choice(hosts).hit_limit()
    connect(*hosts)
    assert [[one.until for one in host.quarantines] for host in hosts] == [[RESET]] * len(hosts)
