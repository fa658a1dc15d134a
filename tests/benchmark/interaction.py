"""The console: its bytes, its memory, its keys, and the cost of commands beside it."""

import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import psutil

from tests.benchmark.bench import Bench, megabytes
from tests.benchmark.fleet import REST
from tests.benchmark.monitors import running
from tests.benchmark.report import Row, ms, p95, times
from tests.benchmark.terminal import Console, console_on
from tests.support.waiting import wait_for

_MEMORY = 150
_FLAT = 1.05
_LONGEST_SOAK = 90.0  # seconds
_KEYS = "jjjjjkkkkk" * 16
_SELECTED = r"Raw +\S*agent-\d+"


def bytes_and_memory(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    for busy, words, allowed in ((0, "idle", 1), (size, "all busy", 10)):
        bench.fleet.arrange(size, busy)
        with console_on(bench) as console:
            before, load = console.bytes, bench.load_of([console.process], bench.seconds / 2)
            rate, memory = (console.bytes - before) / (bench.seconds / 2) / 1000, megabytes(console.process)
            bench.status()
        subject = f"console on {size} panes, {words}"
        yield Row(f"Bytes to the terminal, {subject}", f"{rate:.2f} kB/s", f"{allowed} kB/s", rate <= allowed)
        yield Row(f"Resident memory, {subject}", f"{memory:.0f} MB", f"{_MEMORY} MB", memory <= _MEMORY)
        yield Row(f"CPU of the {subject}", f"{load.own:.1%} itself")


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
    crowded, sparse = _key_delay(bench, most), _key_delay(bench, few)
    figure = f"{ms(crowded)} against {ms(sparse)}: {times(crowded, sparse)}"
    yield Row(f"p95 from key to paint at {most} panes and at {few}, a fifth busy", figure, "2×", crowded <= 2 * sparse)


def _key_delay(bench: Bench, size: int) -> float:
    bench.fleet.arrange(size, size // 5)
    bench.begin_ledger()
    with console_on(bench) as console:
        delays = key_delays(console)
        bench.status()
    return p95(delays)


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
