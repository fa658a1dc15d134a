"""`hosts`, `attach` and `serve`: checking the hosts, going to a pane wherever it is, and being a host."""

import os
import sys
from collections.abc import Sequence

import click
from msgspec.structs import replace

from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import say, say_json, say_table, tell
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import Ref
from fleetview.core.model.source import HostReport, SourceState
from fleetview.engine.connect import Scope, serve_stdio
from fleetview.public.hosts import export_host


@click.command()
@json_option
@click.pass_obj
def hosts(options: GlobalOptions, as_json: bool) -> None:
    """Check each host, and say how to mend one that fails. Exits 1 if any does."""
    scope = replace(options.scope, every_server=not options.is_server_named)
    with options.fleet(scope=scope) as fleet:
        reports = fleet.hosts()
    if as_json:
        say_json([export_host(report) for report in reports])
    else:
        _say_hosts(reports)
        if not options.settings.hosts:
            tell("The settings name no other host. Each one is a [[hosts]] table, with `name` and `ssh`.")
    if any(report.state is not SourceState.LIVE for report in reports):
        sys.exit(1)


def _say_hosts(reports: Sequence[HostReport]) -> None:
    say_table(("HOST", "STATE", "RELEASE", "ROUND TRIP", "SERVERS", "AGENTS", "NEED YOU"), map(_row, reports))
    for report in reports:
        remarks = [report.error, report.advice and f"To mend it, {report.advice}", *report.warnings]
        if any(remarks):
            say(f"\n{report.name}:")
        for remark in filter(None, remarks):
            say(f"  {remark}")


def _row(report: HostReport) -> tuple[str, ...]:
    if report.state is not SourceState.LIVE:
        return report.name, report.state, report.release or "-", "-", "-", "-", "-"
    state = f"{report.state}, read-only" if report.read_only else report.state
    round_trip = "-" if report.round_trip is None else f"{report.round_trip * 1000:.0f} ms"
    counts = (len(report.sockets), report.agents, report.need_operator)
    return report.name, state, report.release or "-", round_trip, *map(str, counts)


@click.command()
@click.argument("pane")
@click.pass_obj
def attach(options: GlobalOptions, pane: str) -> None:
    """Go to a pane in this terminal, on whichever server or host it is."""
    with options.fleet() as fleet:
        command = fleet.go_to(Ref(pane))
    if command is None:
        return
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        raise FleetviewError(f"{command[0]} cannot be run: {error.strerror}") from error


@click.command()
@click.option("--stdio", is_flag=True, help="Speak through standard input and output.")
@click.option("--read-only", is_flag=True, help="Forbid every action, and write no ledger.")
@click.pass_obj
def serve(options: GlobalOptions, stdio: bool, read_only: bool) -> None:
    """Be a host for another fleetview, which runs this command by itself."""
    if not stdio:
        raise click.UsageError("expected --stdio")
    fleet_options = options.fleet_options(Scope(every_server=not options.is_server_named))
    serve_stdio(replace(fleet_options, read_only=options.read_only or read_only))


COMMANDS = (hosts, attach, serve)
