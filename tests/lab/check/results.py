"""The results of a check, as lines for a terminal and as the table in docs/agents.md."""

from pathlib import Path

from msgspec import Struct

from tests.lab.check.comparison import Expected, Miss
from tests.lab.releases import Release


class Result(Struct, frozen=True):
    """How one scenario went."""

    scenario: str
    expected: Expected
    misses: tuple[Miss, ...] = ()
    not_played: str | None = None  # why the CLI did not do the scenario, which is no fault of fleetview's
    evidence: Path | None = None

    @property
    def is_worst(self) -> bool:
        return any(miss.is_worst for miss in self.misses)


def describe(result: Result) -> str:
    lines = [f"{_label(result):<10} {result.scenario:<13} expected: {result.expected}"]
    details = [miss.text for miss in result.misses]
    if result.not_played:
        details.append(result.not_played)
    if result.evidence:
        details.append(f"saved in {result.evidence}")
    lines += [f"{'':<24} {detail}" for detail in details]
    return "\n".join(lines)


def _label(result: Result) -> str:
    if result.is_worst:
        return "WORST"
    if result.misses:
        return "MISS"
    return "not played" if result.not_played else "right"


def table(results_by_release: list[tuple[Release, list[Result]]]) -> str:
    rows = ["| Agent | Release | Right | Wrong | Not played |", "|---|---|---|---|---|"]
    for release, results in results_by_release:
        wrong = [
            f"**{result.scenario}**" if result.is_worst else result.scenario for result in results if result.misses
        ]
        not_played = [result.scenario for result in results if _label(result) == "not played"]
        played = len(results) - len(not_played)
        cells = [
            f"`{release.cli.name}`",
            release.version,
            f"{played - len(wrong)} of {played}",
            ", ".join(wrong),
            ", ".join(not_played) if played else "all",
        ]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def exit_code(results: list[Result]) -> int:
    """1 for a miss. 3 if a release played nothing, since a check that judged nothing has not passed."""
    if any(result.misses for result in results):
        return 1
    return 3 if all(result.not_played for result in results) else 0
