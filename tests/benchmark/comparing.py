"""The present code against an earlier commit, measured in turn."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median

from tests.benchmark.bench import Bench
from tests.benchmark.report import Row, times

Samples = Mapping[Bench, Sequence[float]]


def versions(bench: Bench) -> list[Bench]:
    return [bench, bench.earlier] if bench.earlier else [bench]


def in_turn(bench: Bench, rounds: int = 2) -> list[Bench]:
    """Every other round is in reverse, so that a steady drift in the machine's speed favours neither version."""
    order = []
    for number in range(rounds):
        order += reversed(versions(bench)) if number % 2 else versions(bench)
    return order


def against_half(
    bench: Bench,
    measure: str,
    samples: Samples,
    written: Callable[[float], str],
    summary: Callable[[Sequence[float]], float] = median,
) -> Row:
    """A row whose goal is half of the earlier commit's figure."""
    present = summary(samples[bench])
    if bench.earlier is None:
        return Row(measure, f"{written(present)}, with nothing to compare", "Half of an earlier commit's")
    earlier = summary(samples[bench.earlier])
    ratio = f"{present / earlier:.2f}×" if earlier > 0 else times(present, earlier)
    figure = f"{written(present)} against {written(earlier)}: {ratio}"
    return Row(measure, figure, f"Half of {bench.earlier.name}'s", present <= earlier / 2)
