"""The console: its bytes, its memory, its keys, and the cost of commands beside it."""

import random
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from statistics import median
from typing import NamedTuple

import psutil

from tests.benchmark.bench import Bench, megabytes
from tests.benchmark.comparing import against_half, in_turn
from tests.benchmark.fleet import REST
from tests.benchmark.monitors import running
from tests.benchmark.report import Row, ms, p95, percent, times
from tests.benchmark.terminal import Console, console_on
from tests.support.waiting import wait_for

_MEMORY = 150
_MEMORY_AT_MOST_PANES = 120
_WARMING = 4.0  # seconds, beyond those of `console_on`
SAME_DELAY = 1.25  # two runs of the keys differ by up to this factor
_FLAT = 1.05
_LONGEST_SOAK = 90.0  # seconds
_KEYS = "jjjjjkkkkk" * 16
_SELECTED = r"Raw +\S*agent-\d+"


class Cost(NamedTuple):
    cpu: float
    kilobytes_a_second: float
    megabytes: float


def bytes_and_memory(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    bench.fleet.arrange(size)
    idle = _warm_cost(bench, bench.seconds / 2)
    yield from _bytes_and_memory([idle], f"{size} panes, idle", allowed=1)
    yield Row(f"The console's own CPU, {size} panes, idle", percent(idle.cpu))

    bench.fleet.arrange(size, size)
    costs = defaultdict[Bench, list[Cost]](list)
    for version in in_turn(bench):
        costs[version].append(_warm_cost(version, bench.seconds * 0.75))
    yield from _bytes_and_memory(costs[bench], f"{size} panes, all busy", allowed=10)
    cpu = {version: [cost.cpu for cost in measured] for version, measured in costs.items()}
    yield against_half(bench, f"The console's own CPU, {size} panes, all busy", cpu, percent)


def _warm_cost(bench: Bench, seconds: float) -> Cost:
    with console_on(bench) as console:
        time.sleep(_WARMING)
        before = console.bytes
        load = bench.load_of([console.process], seconds)
        cost = Cost(load.own, (console.bytes - before) / seconds / 1000, megabytes(console.process))
        with bench.checking():
            bench.status()
    return cost


def _bytes_and_memory(costs: list[Cost], subject: str, allowed: int) -> Iterator[Row]:
    rate = median(cost.kilobytes_a_second for cost in costs)
    memory = max(cost.megabytes for cost in costs)
    yield Row(f"Bytes to the terminal, console on {subject}", f"{rate:.2f} kB/s", f"{allowed} kB/s", rate <= allowed)
    yield Row(f"Resident memory, console on {subject}", f"{memory:.0f} MB", f"{_MEMORY} MB", memory <= _MEMORY)


def ten_waits(bench: Bench) -> Iterator[Row]:
    size, fleet = bench.sizes.usual, bench.fleet
    fleet.arrange(size, size // 5)
    alone = bench.tmux_alone()
    with console_on(bench) as console, ExitStack() as stack:
        without = bench.load_of([console.process], bench.seconds / 2).added_to(alone)
        commands = (bench.command("wait", fleet.panes[number % fleet.busy]) for number in range(10))
        waits = [psutil.Process(stack.enter_context(running(command, bench.environment)).pid) for command in commands]
        wait_for(lambda: bench.load_of(waits, 0.5).own < 0.3)  # until their imports are over
        beside = bench.load_of([console.process, *waits], bench.seconds / 2).added_to(alone)
        bench.status()
    figure = f"{beside:.1%} against {without:.1%} of CPU: {times(beside, without)}"
    yield Row(f"Ten `wait`s beside the console, {size} panes, a fifth busy", figure, "1.5×", beside <= 1.5 * without)


def soak(bench: Bench) -> Iterator[Row]:
    """Every agent answers in rounds, and each round waits for the ledger."""
    size, wanted = bench.sizes.usual, bench.sizes.soak_turns
    bench.fleet.arrange(size)
    with console_on(bench) as console, closing(sqlite3.connect(f"file:{bench.ledger}?mode=ro", uri=True)) as ledger:

        def turns(condition: str) -> int:
            return int(ledger.execute(f"SELECT count(*) FROM turns WHERE {condition}").fetchone()[0]) - size

        memory, deadline = list[float](), time.monotonic() + _LONGEST_SOAK
        while (played := len(memory) * size) < wanted and time.monotonic() < deadline:
            bench.fleet.say(bench.fleet.panes, f"round {len(memory)}: {REST}")
            wait_for(lambda: turns("1") >= played + size and turns("live") == -size)
            memory.append(megabytes(console.process))
        bench.expect("turns of the soak", (turns("1"), turns("outcome = 'completed'")), (played, played))
        bench.status()
    warm = memory[len(memory) // 5]
    figure = f"{warm:.1f} MB after a fifth of them, {memory[-1]:.1f} MB at the end"
    is_met = played >= wanted and memory[-1] <= _FLAT * warm and max(memory) <= _MEMORY
    yield Row(f"Resident memory over {played:,} turns", figure, f"{_MEMORY} MB, and within 5% over {wanted:,}", is_met)


def key_to_paint(bench: Bench) -> Iterator[Row]:
    few, most = bench.sizes.few, bench.sizes.most
    crowded, memory = _keys_and_memory(bench, most, most // 5)
    measure = f"Resident memory, console on {most:,} panes, a fifth busy"
    yield Row(measure, f"{memory:.0f} MB", f"{_MEMORY_AT_MOST_PANES} MB", memory <= _MEMORY_AT_MOST_PANES)
    busy = few // 5
    quiet, _ = _keys_and_memory(bench, most, busy)
    sparse, _ = _keys_and_memory(bench, few, busy)
    yield from _same_delay(f"{most:,} panes and at {few}, a fifth busy", crowded, sparse)
    yield from _same_delay(f"{most:,} panes and at {few}, {busy} busy in each", quiet, sparse)


def _same_delay(subject: str, in_large_fleet: list[float], in_small_fleet: list[float]) -> Iterator[Row]:
    for name, summary in (("Median", median), ("p95", p95)):
        slow, quick = summary(in_large_fleet), summary(in_small_fleet)
        figure = f"{ms(slow)} against {ms(quick)}: {times(slow, quick)}"
        yield Row(f"{name} from key to paint at {subject}", figure, f"{SAME_DELAY}×", slow <= SAME_DELAY * quick)


def _keys_and_memory(bench: Bench, size: int, busy: int) -> tuple[list[float], float]:
    bench.fleet.arrange(size, busy)
    bench.begin_ledger()
    with console_on(bench) as console:
        time.sleep(_WARMING)
        delays = key_delays(console)
        with bench.checking():
            bench.status()
        return delays, megabytes(console.process)


def key_delays(console: Console, from_row: int = 0) -> list[float]:
    dice = random.Random(1)
    console.press("g" + "j" * from_row)
    time.sleep(0.5)
    return [_move(console, key, dice.uniform(0, 0.1)) for key in _KEYS]


def _move(console: Console, key: str, pause: float) -> float:
    """Until the raw panel names the newly selected agent."""
    console.catch_up()
    before = console.shown(_SELECTED)
    time.sleep(pause)
    pressed = console.press(key)
    time.sleep(0.1)
    return console.painted(lambda: console.shown(_SELECTED) not in (None, before)) - pressed
