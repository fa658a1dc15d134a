"""The console, `demo` and `snapshot`. Textual is imported only here, and only when it is needed."""

import re
import shutil
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from fleetview.cli.options import GlobalOptions
from fleetview.cli.output import tell, warn
from fleetview.core.model.errors import TmuxError, UsageError
from fleetview.core.model.ids import Ref
from fleetview.engine.connect import FleetOptions, open_fleet
from fleetview.host.tmux import INSTALL_HINT


def open_console(options: GlobalOptions) -> int:
    """Returns the exit code."""
    fleet_options = options.fleet_options(options.widest_scope)
    open_fleet(fleet_options).close()  # a wrong rule or host is told before the terminal is taken over
    _require_tmux()
    _require_terminal()
    return _run_console(fleet_options, simulated=False)


@click.command()
@click.pass_obj
def demo(options: GlobalOptions) -> None:
    """Open the console on simulated agents, in a private tmux server."""
    from fleetview.demo.run import running_demo

    _require_tmux()
    _require_terminal()
    tell("Starting simulated agents on two private tmux servers. It takes a few seconds.")
    with running_demo(options.settings) as fleet_options:
        sys.exit(_run_console(replace(fleet_options, read_only=options.read_only), simulated=True))


def _run_console(fleet_options: FleetOptions, simulated: bool) -> int:
    from fleetview.ui.launch import run_console

    opener = partial(open_fleet, replace(fleet_options, is_console=True, carries_out_orders=True))
    return run_console(opener, fleet_options.settings, read_only=fleet_options.read_only, simulated=simulated)


def _require_tmux() -> None:
    if not shutil.which("tmux"):
        raise TmuxError(INSTALL_HINT)


def _require_terminal() -> None:
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise UsageError("the console needs a terminal (over ssh, pass -t); `status` and `snapshot` need none")


def _as_size(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*[x×]\s*(\d{1,6})\s*", text, re.IGNORECASE)
    if not found:
        raise click.BadParameter("expected columns and rows, such as 200x50")
    return int(found[1]), int(found[2])


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--demo", "simulated", is_flag=True, help="Draw the simulated fleet.")
@click.option("--size", default="200x50", show_default=True, callback=_as_size, metavar="COLSxROWS")
@click.option("--pane", metavar="PANE", help="The pane to select.")
@click.option("--theme", metavar="NAME")
@click.option("--view", default="console", show_default=True, metavar="NAME", help="Such as wall, stacked or explain.")
@click.pass_obj
def snapshot(
    options: GlobalOptions,
    file: Path,
    simulated: bool,
    size: tuple[int, int],
    pane: str | None,
    theme: str | None,
    view: str,
) -> None:
    """Draw the console to a .svg, .png or .txt file."""
    from fleetview.demo.run import running_demo
    from fleetview.ui.snapshot import draw_snapshot

    options = replace(options, theme=theme or options.theme)
    _require_tmux()
    with ExitStack() as stack:
        if simulated:
            fleet_options = stack.enter_context(running_demo(options.settings))
        else:
            fleet_options = options.fleet_options(options.widest_scope)
        fleet_options = replace(fleet_options, read_only=options.read_only)

        # It stays open, so that the console uses the same links.
        fleet = stack.enter_context(closing(open_fleet(fleet_options)))
        selected = fleet.resolve(Ref(pane)).id if pane else None
        draw_snapshot(
            partial(open_fleet, replace(fleet_options, is_console=True, waits_for_hosts=True, warn=warn)),
            fleet_options.settings,
            file,
            size=size,
            pane=selected,
            view=view,
            read_only=options.read_only,
            simulated=simulated,
        )
    tell(f"Drew {file}")


COMMANDS = (demo, snapshot)
