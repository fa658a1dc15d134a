"""What watching costs in CPU."""

from collections.abc import Iterator

from tests.benchmark.bench import Bench, Load
from tests.benchmark.monitors import BASELINE, POLLING, WATCHER, monitoring
from tests.benchmark.report import Row, times


def added_cpu(bench: Bench) -> Iterator[Row]:
    size = bench.sizes.usual
    for busy, words, share in ((0, "idle", 40), (size // 5, "a fifth busy", 8), (size, "all busy", 4)):
        bench.fleet.arrange(size, busy)
        alone, subject = bench.tmux_alone(), f"{size} panes, {words}"
        with monitoring(bench, BASELINE) as monitor:
            baseline = bench.load_of([monitor.process], bench.seconds / 3)
        yield Row(f"CPU, {subject}", f"tmux alone {alone.tmux:.1%}; the baseline adds {parts(baseline, alone)}")
        for kind in (WATCHER, POLLING):
            with monitoring(bench, kind) as monitor:
                load = bench.load_of([monitor.process], bench.seconds / (2 if kind == POLLING else 1))
                bench.status()
            added, allowed = load.added_to(alone), baseline.added_to(alone)
            row = Row(f"CPU added by {kind}, {subject}", f"{parts(load, alone)}: {times(added, allowed)}")
            yield (
                row
                if kind == POLLING
                else row._replace(goal=f"1/{share} of the baseline's", met=added <= allowed / share)
            )


def parts(load: Load, alone: Load) -> str:
    return f"{load.added_to(alone):.1%} ({load.own:.1%} itself, {load.added_to_tmux(alone):.1%} in tmux)"
