"""The watcher on the largest fleet, with a fifth of it busy: its CPU, its memory, and its delay to a dialog."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

from tests.benchmark.bench import Bench, megabytes
from tests.benchmark.comparing import against_half, in_turn
from tests.benchmark.latency import dialog_row, dialogs_after_work
from tests.benchmark.monitors import WATCHER, monitoring
from tests.benchmark.report import Row, percent, times

_SETTLING = 1.5


def watcher(bench: Bench) -> Iterator[Row]:
    small, large = bench.sizes.some, bench.sizes.most
    small_cpu, small_memory = _cost_at(bench, small)
    bench.begin_ledger()
    bench.fleet.arrange(large, large // 5)

    own, added, memory, delays = (defaultdict[Bench, list[float]](list) for _ in range(4))
    for version in in_turn(bench):
        with monitoring(version, WATCHER) as monitor:
            # These come first, so that the watcher has long caught up when its CPU is measured.
            delays[version] += dialogs_after_work(version, monitor)
            charged = 0
            if version is bench:
                with bench.checking():
                    charged = _charged_tokens(bench)
            time.sleep(_SETTLING)
            load = version.load_of([monitor.process])
            memory[version].append(megabytes(monitor.process))
            with version.checking():
                version.status()
                if version is bench:
                    bench.expect("usage was charged meanwhile", _charged_tokens(bench) > charged, True)
        own[version].append(load.own)
        added[version].append(load.added_to(bench.tmux_alone()))

    subject = f"{large:,} panes, a fifth busy"
    yield against_half(bench, f"The watcher's own CPU, {subject}", own, percent)
    yield against_half(bench, f"The watcher's CPU with what it adds in tmux, {subject}", added, percent)
    yield dialog_row(bench, subject, delays)

    growth, span = large / small, f"from {small} to {large:,} panes, a fifth busy"
    large_cpu, large_memory = mean(added[bench]), max(memory[bench])
    figure = f"{small_cpu:.1%} to {large_cpu:.1%}: {times(large_cpu, small_cpu)}"
    yield Row(f"Added CPU {span}", figure, f"at most {growth:.0f}×", large_cpu <= growth * small_cpu)
    figure = f"{small_memory:.0f} to {large_memory:.0f} MB: {times(large_memory, small_memory)}"
    yield Row(f"The watcher's memory {span}", figure, f"at most {growth:.0f}×", large_memory <= growth * small_memory)


def _cost_at(bench: Bench, size: int) -> tuple[float, float]:
    bench.fleet.arrange(size, size // 5)
    alone = bench.tmux_alone()
    with monitoring(bench, WATCHER) as monitor:
        load = bench.load_of([monitor.process], bench.seconds / 2)
        bench.status()
        return load.added_to(alone), megabytes(monitor.process)


def _charged_tokens(bench: Bench) -> int:
    return sum(row["output"] for row in json.loads(bench.timed("usage", "--json")[1]))
