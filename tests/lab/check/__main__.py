"""The command behind `make check-release`."""

import sys
from pathlib import Path

import click

from tests.lab.check.release import ReleaseCheck
from tests.lab.check.results import Result, describe, exit_code, table
from tests.lab.check.scenarios import SCENARIOS
from tests.lab.clis import CLIS
from tests.lab.errors import LabError
from tests.lab.releases import Release, cache_folder, cli_named, published

_LAB_FAILED = 2


@click.command()
@click.argument("agent", type=click.Choice([*CLIS, "all"]))
@click.argument("versions", nargs=-1, metavar="[VERSION|latest|all]...")
@click.option("--only", multiple=True, type=click.Choice(list(SCENARIOS)), help="Play this scenario. May be repeated.")
@click.option("--panes", type=click.IntRange(min=1), default=5, show_default=True, help="How many run at once.")
@click.option("--evidence", type=click.Path(file_okay=False, path_type=Path), help="Where misses are saved.")
def check(agent: str, versions: tuple[str, ...], only: tuple[str, ...], panes: int, evidence: Path | None) -> None:
    """Take releases of an agent CLI through the main scenarios, and print what fleetview gets wrong.

    The version `all` is the newest release and two older ones. It is the default for the agent `all`.
    """
    evidence_folder = (evidence or cache_folder() / "evidence").absolute()
    results_by_release = []
    for release in _chosen_releases(agent, versions):
        click.echo(f"\n{release.cli.name} {release.version} ({release.package})")
        names = only or tuple(SCENARIOS)
        try:
            release.install()
        except LabError as error:
            click.echo(error)
            results = [Result(name, SCENARIOS[name].expected, not_played="not installed") for name in names]
        else:
            results = ReleaseCheck(release, evidence_folder, _print_result).run(names, panes)
        results_by_release.append((release, results))
    click.echo(f"\n{table(results_by_release)}")
    codes = [exit_code(results) for _, results in results_by_release]
    sys.exit(1 if 1 in codes else max(codes))


def _chosen_releases(agent: str, versions: tuple[str, ...]) -> list[Release]:
    clis = list(CLIS.values()) if agent == "all" else [cli_named(agent)]
    default = "all" if agent == "all" else "latest"
    releases = []
    for cli in clis:
        for version in versions or [default]:
            expanded = ["latest", *cli.older_releases] if version == "all" else [version]
            releases += [published(cli, each) for each in expanded]
    return releases


def _print_result(result: Result) -> None:
    click.echo(describe(result))


try:
    check(prog_name="python -m tests.lab.check")
except LabError as error:
    click.echo(f"lab: {error}", err=True)
    sys.exit(_LAB_FAILED)
