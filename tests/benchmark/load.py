"""What watching costs in CPU and memory."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, Load, megabytes
from tests.benchmark.monitors import BASELINE, POLLING, WATCHER, monitoring
from tests.benchmark.report import Row, times


def added_cpu(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    for busy, words, share in ((0, "idle", 40), (size // 5, "a fifth busy", 8), (size, "all busy", 4)):
        bench.fleet.arrange(size, busy)
        alone, subject = bench.tmux_alone(), f"{size} panes, {words}"
        with monitoring(bench, BASELINE) as monitor:
            baseline = bench.load_of([monitor.process], bench.seconds / 3)
        yield Row(f"CPU, {subject}", f"tmux alone {alone.tmux:.1%}; the baseline adds {_parts(baseline, alone)}")
        for kind in (WATCHER, POLLING):
            with monitoring(bench, kind) as monitor:
                load = bench.load_of([monitor.process], bench.seconds / (2 if kind == POLLING else 1))
                bench.status()
            added, allowed = load.added_to(alone), baseline.added_to(alone)
            row = Row(f"CPU added by {kind}, {subject}", f"{_parts(load, alone)}: {times(added, allowed)}")
            yield (
                row
                if kind == POLLING
                else row._replace(goal=f"1/{share} of the baseline's", met=added <= allowed / share)
            )


def _parts(load: Load, alone: Load) -> str:
    return f"{load.added_to(alone):.1%} ({load.own:.1%} itself, {load.added_to_tmux(alone):.1%} in tmux)"


def scaling(bench: Bench) -> Iterator[Row]:
    small, large = bench.sizes.some, bench.sizes.most
    (cpu, memory), (more_cpu, more_memory) = _cost_at(bench, small), _cost_at(bench, large)
    growth, span = large / small, f"from {small} to {large} panes, a fifth busy"
    figure = f"{cpu:.1%} to {more_cpu:.1%}: {times(more_cpu, cpu)}"
    yield Row(f"Added CPU {span}", figure, f"at most {growth:.0f}×", more_cpu <= growth * cpu)
    figure = f"{memory:.0f} to {more_memory:.0f} MB: {times(more_memory, memory)}"
    yield Row(f"The watcher's memory {span}", figure, f"at most {growth:.0f}×", more_memory <= growth * memory)


def _cost_at(bench: Bench, size: int) -> tuple[float, float]:
    bench.fleet.arrange(size, size // 5)
    bench.begin_ledger()
    alone = bench.tmux_alone()
    with monitoring(bench, WATCHER) as monitor:
        load = bench.load_of([monitor.process])
        bench.status()
        return load.added_to(alone), megabytes(monitor.process)
