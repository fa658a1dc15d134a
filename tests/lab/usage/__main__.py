"""The command behind `make check-usage`."""

import json
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

import click
from msgspec.structs import astuple

from tests.lab.check.fleetview import CommandError
from tests.lab.clis import CLIS
from tests.lab.errors import LabError
from tests.lab.lab import Lab
from tests.lab.model.log import read_entries, read_housekeeping
from tests.lab.releases import Release, cli_named, published
from tests.lab.usage.ccusage import totals_by_ccusage
from tests.lab.usage.story import CREDENTIALS, Story

_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_MOST_CHORES_RECORDED = 4
_LAB_FAILED = 2


@click.command()
@click.argument("agent", type=click.Choice(list(CLIS)))
@click.argument("version", default="latest")
@click.option(
    "--keep", type=click.Path(file_okay=False, path_type=Path), help="Make the lab here, and leave its files."
)
def check(agent: str, version: str, keep: Path | None) -> None:
    """Print the tokens of one conversation, as they were billed and as fleetview and ccusage count them."""
    release = published(cli_named(agent), version)
    release.install()
    with tempfile.TemporaryDirectory(prefix="lab-") as folder:
        lab = Lab(keep or Path(folder))
        lab.up()
        try:
            story = Story(lab, release)
            story.play()
            is_right = _compare(lab, release, story)
        finally:
            lab.down()
    sys.exit(0 if is_right else 1)


def _compare(lab: Lab, release: Release, story: Story) -> bool:
    rows = {
        row["key"]: [row[kind] for kind in _KINDS] for row in json.loads(story.fleetview.run("usage", "--json").stdout)
    }
    _print_row(str(release), _KINDS)
    _print_row("fleetview, in all", _summed(rows.values()))
    folders = [lab.config_folder(release, credential) for credential in CREDENTIALS]
    _print_row("ccusage, in all", totals_by_ccusage(lab, release.cli.name, folders))

    is_right = True
    for credential in CREDENTIALS:
        bills = [astuple(entry.usage) for entry in read_entries(lab.folder, credential) if entry.usage]
        billed = _as_recorded(release.cli.name, _summed(bills))
        counted = rows.pop(story.names[credential], _summed([]))
        _print_row(f"{credential}: billed", billed)
        chores = [astuple(entry.usage) for entry in read_housekeeping(lab.folder, credential) if entry.usage]
        is_equal = counted in _with_some_of(billed, [_as_recorded(release.cli.name, chore) for chore in chores])
        verdict = "right" if counted == billed else "and housekeeping" if is_equal else "DIFFERS"
        _print_row(f"{credential}: {verdict}", counted)
        is_right = is_right and is_equal
    for name, counted in rows.items():
        _print_row(f"WRONG: {name}", counted)
    return is_right and not rows


def _with_some_of(billed: list[int], chores: Sequence[list[int]]) -> Iterator[list[int]]:
    """A CLI may record a few of its own chores, such as a compaction."""
    for size in range(_MOST_CHORES_RECORDED + 1):
        for chosen in combinations(chores, size):
            yield _summed([billed, *chosen])


def _as_recorded(agent: str, counts: Sequence[int]) -> list[int]:
    """Only Claude Code records how long a cache write is kept, and Qwen takes a cache write for input."""
    fresh, output, read, written, written_1h = counts
    if agent == "qwen":
        return [fresh + written + written_1h, output, read, 0, 0]
    return list(counts) if agent == "claude" else [fresh, output, read, written + written_1h, 0]


def _summed(rows: Iterable[Sequence[int]]) -> list[int]:
    return [sum(column) for column in zip([0] * len(_KINDS), *rows, strict=True)]


def _print_row(label: str, values: Sequence[object]) -> None:
    click.echo(f"{label:<24}" + "".join(f"{value:>16}" for value in values))


try:
    check(prog_name="python -m tests.lab.usage")
except (LabError, CommandError) as error:
    click.echo(f"lab: {error}", err=True)
    sys.exit(_LAB_FAILED)
