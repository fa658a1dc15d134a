"""Looking back over a long history: time, memory and disk."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from fleetview.ledger.space import size_of
from tests.benchmark import long_ledger
from tests.benchmark.bench import Bench, megabytes
from tests.benchmark.fleet import REST
from tests.benchmark.monitors import WATCHER, monitoring, running
from tests.benchmark.report import Row, ms, times
from tests.support.waiting import wait_for

_REPEATS = 7
_COMMANDS = (
    ("turns", "--limit", "20"),
    ("search", long_ledger.RARE_WORD),
    ("search", "the", "object"),
    ("digest",),
    ("usage", "--since", "7d"),
)
_LONGEST_SOAK = 400.0  # seconds
_FLAT = 100  # bytes for each turn


def looking_back(bench: Bench) -> Iterator[Row]:
    count = bench.sizes.history_turns
    _play_whole_turns(bench)
    long_ledger.fill(bench.ledger, str(Path(bench.fleet.socket).resolve()), count, bench.seed)
    seconds, output = bench.timed("search", long_ledger.RARE_WORD, "--json")
    bench.expect("hits", len(json.loads(output)), -(-count // long_ledger.RARE_EVERY))
    yield Row(f"Indexing {count:,} turns at once, as after an upgrade", f"{seconds:.0f} s")

    size = size_of(bench.ledger)
    yield Row(
        f"The ledger at {count:,} turns, index included",
        f"{size / count / 1000:.2f} kB a turn",
        "5 kB",
        size <= 5000 * count,
    )
    yield _listing_all(bench, count)
    yield from _against_status(bench, "alone")
    with monitoring(bench, WATCHER):
        yield from _against_status(bench, "beside a watcher")
    yield Row("`search` for two characters that no turn has", f"{bench.timed('search', '§§')[0]:.1f} s")

    with monitoring(bench, WATCHER):
        seconds, _ = bench.timed("prune", "--before", f"{long_ledger.DAYS / 10}d", "--yes")
        left = size_of(bench.ledger)
        bench.status()
    figure = f"{left / 1e6:.0f} of {size / 1e6:.0f} MB: {times(left, size)}, in {seconds:.0f} s"
    yield Row("The ledger after pruning nine tenths, beside a watcher", figure, "1/5", left <= size / 5)


def _play_whole_turns(bench: Bench) -> None:
    """Each is seen at work and then at rest, and so has all of a turn's events."""
    fleet = bench.fleet
    fleet.arrange(bench.sizes.few)
    with monitoring(bench, WATCHER) as watcher:
        fleet.arrange(bench.sizes.few, busy=bench.sizes.few)
        wait_for(lambda: all(watcher.state_of(pane) == "working" for pane in fleet.panes))
        fleet.arrange(bench.sizes.few)
        wait_for(lambda: all(watcher.state_of(pane) == "idle" for pane in fleet.panes))


def _listing_all(bench: Bench, count: int) -> Row:
    began = time.perf_counter()
    with subprocess.Popen(bench.command("turns", "--json"), env=bench.environment, stdout=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        listed = 0
        peak = 0.0
        for line in child.stdout:
            listed += line == b"  {\n"
            if line == b"  {\n" and listed % 50 == 0:
                peak = max(peak, megabytes(process))
    bench.expect("listed turns", listed >= count, True)
    figure = f"{peak:.0f} MB, in {time.perf_counter() - began:.0f} s"
    return Row("`turns --json`, peak memory", figure, "80 MB", peak <= 80)


def _against_status(bench: Bench, words: str) -> Iterator[Row]:
    """They take turns, so that a slow moment of the machine falls on all of them."""
    seconds: dict[tuple[str, ...], list[float]] = {command: [] for command in (("status",), *_COMMANDS)}
    for _ in range(_REPEATS):
        for command, samples in seconds.items():
            samples.append(bench.timed(*command, "--json")[0])
    status = median(seconds["status",])
    for command in _COMMANDS:
        own = median(seconds[command])
        figure = f"{ms(own)} against {ms(status)}: {times(own, status)}"
        yield Row(f"`{' '.join(command)}`, {words}", figure, "1.5× `status`", own <= 1.5 * status)


def read_only_soak(bench: Bench) -> Iterator[Row]:
    """Every agent answers in rounds, and each round waits for its events."""
    size = bench.sizes.some
    bench.fleet.arrange(size)
    memory: list[float] = []
    deadline = time.monotonic() + _LONGEST_SOAK
    with running(bench.command("--read-only", "watch", "--json"), bench.environment) as child:
        events = map(json.loads, child.stdout)
        for _ in range(size):
            next(events)
        while len(memory) * size < 2 * bench.sizes.soak_turns and time.monotonic() < deadline:
            bench.fleet.say(bench.fleet.panes, f"round {len(memory)}: {REST}")
            for _ in range(size):
                next(event for event in events if event["type"] == "turn_settled")
            memory.append(megabytes(psutil.Process(child.pid)))
    half = len(memory) // 2
    growth = (memory[-1] - memory[half]) * 1e6 / ((len(memory) - 1 - half) * size)
    figure = f"{memory[half]:.1f} MB after half of them, {memory[-1]:.1f} MB at the end: {growth:.0f} B a turn"
    yield Row(f"`--read-only watch` over {len(memory) * size:,} turns", figure, "flat", growth <= _FLAT)
