"""The commands that status bars and scripts run again and again, while a watcher runs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from tests.benchmark.bench import Bench
from tests.benchmark.comparing import against_half, in_turn, versions
from tests.benchmark.fleet import REST
from tests.benchmark.monitors import WATCHER, monitoring
from tests.benchmark.report import Row, ms

_FORMS = ("status", "status --summary", "status --json")
_AS_STATUS = 1.1


def on_few(bench: Bench) -> Iterator[Row]:
    return _commands(bench, bench.sizes.few, rounds=14)


def on_most(bench: Bench) -> Iterator[Row]:
    return _commands(bench, bench.sizes.most, rounds=8)


def _commands(bench: Bench, size: int, rounds: int) -> Iterator[Row]:
    """One agent works, so that what is queued for it stays in the queue. Each version's watcher runs throughout."""
    bench.fleet.arrange(size, busy=1)
    seconds = defaultdict[str, dict[Bench, list[float]]](lambda: defaultdict(list))
    with ExitStack() as stack:
        for version in versions(bench):
            stack.enter_context(monitoring(version, WATCHER))
        others = _other_commands(bench)
        for version in in_turn(bench, rounds):
            seconds["status --json"][version].append(version.status()[0])
            seconds["status --summary"][version].append(version.timed("status", "--summary")[0])
            seconds["status"][version].append(version.timed("status")[0])
            if version is bench:
                for name, (words, beginning) in others.items():
                    taken, output = bench.timed(*words)
                    bench.expect(name, output[: len(beginning)], beginning)
                    seconds[name][bench].append(taken)

    subject = f"beside a watcher, {size:,} panes"
    for form in _FORMS:
        yield against_half(bench, f"`{form}` {subject}", seconds[form], ms)
    status = median(seconds["status"][bench])
    for name in others:
        taken = median(seconds[name][bench])
        figure = f"{ms(taken)} against {ms(status)}: {taken / status:.2f}×"
        yield Row(f"{name} {subject}", figure, f"{_AS_STATUS}× `status`", taken <= _AS_STATUS * status)


def _other_commands(bench: Bench) -> dict[str, tuple[list[str], str]]:
    """The words of each, and how its output must begin."""
    settled = bench.status()[1][bench.fleet.panes[-1]]["turn"]
    return {
        "`pick`": (["pick", "--agent", "claude"], "claude-"),
        "`wait` on a settled turn": (["wait", settled["id"]], settled["answer"]),
        "`send --queue`": (["send", bench.fleet.panes[0], REST, "--queue"], "o"),
    }
