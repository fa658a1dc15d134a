"""Prompts that are queued on busy agents, while whatever carries them out is killed again and again."""

import random
import time
from collections.abc import Iterator
from itertools import cycle

from tests.benchmark.bench import Bench
from tests.benchmark.journal import deal_tasks, last_answers, tally
from tests.benchmark.report import Row
from tests.benchmark.unattended import UnattendedFleet, unattended_fleet
from tests.support.waiting import wait_for

_PROMPTS_EACH = 5
_LIFE = (2.0, 8.0)  # seconds from a carrier's first pass to its death
_STUCK = 60  # seconds in which no agent has done anything
_AFTERWARDS = 5  # seconds in which a prompt might still be typed again


class ViewAge:
    """How old the last pass over all panes gets, as every reader of the ledger sees it."""

    def __init__(self, fleet: UnattendedFleet) -> None:
        self._fleet = fleet
        self.with_carrier = 0.0
        self.across_kills = 0.0

    def await_first_pass(self, started_at: float) -> None:
        def has_passed() -> bool:
            self._fleet.require_carrier()
            passed_at = self._passed_at()
            self.across_kills = max(self.across_kills, time.time() - passed_at)
            time.sleep(0.05)
            return passed_at > started_at

        wait_for(has_passed, timeout=_STUCK)

    def follow(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._fleet.require_carrier()
            self.with_carrier = max(self.with_carrier, time.time() - self._passed_at())
            time.sleep(0.05)
        self.across_kills = max(self.across_kills, self.with_carrier)

    def _passed_at(self) -> float:
        return self._fleet.ask_ledger("SELECT max(json_extract(details, '$.passed_at')) FROM leases")[0][0]


def queue(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.queue_agents
    chance = random.Random(bench.seed)
    bench.fleet.arrange(0)
    with unattended_fleet(size, {}) as fleet:
        tasks = deal_tasks(list(fleet.accounts), size * _PROMPTS_EACH, bench.seed)
        fleet.start_agents("check every rule #loop")
        fleet.queue(tasks)
        age = ViewAge(fleet)
        began = time.time()
        kills = 0
        for command in cycle(("daemon", "watch")):
            started_at = time.time()
            fleet.start_carrier(command)
            age.await_first_pass(started_at)
            if kills == 0:
                age.across_kills = 0.0  # nothing was watching while the queues were filled
            age.follow(chance.uniform(*_LIFE))
            if kills == 0:
                # A prompt that steers ends the loop, in every agent at once.
                fleet.tmux("\n".join(f"send-keys -t ={name}: 'enough #short' Enter" for name in tasks))
            notes = fleet.notes()
            is_stuck = kills > 0 and time.time() - notes[-1].at > _STUCK
            if is_stuck or len(last_answers(tasks, notes)) == size:
                break
            fleet.kill_carrier()
            kills += 1
        age.follow(_AFTERWARDS)
        notes = fleet.notes()

    result = tally(tasks, notes)
    bench.faults += result.faults
    subject = f"Prompts queued on {size} busy agents, through {kills} kills in {notes[-1].at - began:.0f} s"
    yield Row(subject, str(result), "all, once, in order", not result.faults)
    figure = f"{age.with_carrier:.1f} s while a carrier runs; {age.across_kills:.1f} s across a kill"
    yield Row("The longest age of the view meanwhile", figure)
