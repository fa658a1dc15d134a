"""Commands that draw. The console is imported only here, and only when it is needed."""

import re
import shutil
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from fleetview.cli.invocation import Invocation
from fleetview.cli.output import tell
from fleetview.core.model.errors import TmuxError, UsageError
from fleetview.engine.desk import Desk
from fleetview.engine.kit import Kit
from fleetview.host.tmux import INSTALL_HINT
from fleetview.settings.log import keep_log


def _require_tmux() -> None:
    if not shutil.which("tmux"):
        raise TmuxError(INSTALL_HINT)


def _require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("the console needs a terminal (over ssh, pass -t); `status` and `snapshot` need none")


def open_console(invocation: Invocation) -> int:
    kit = invocation.kit()
    _require_tmux()
    _require_terminal()
    if not invocation.read_only:
        keep_log()
    return _run(kit, invocation.read_only, simulated=False)


def _run(kit: Kit, read_only: bool, simulated: bool) -> int:
    from fleetview.engine.local import LocalFleet
    from fleetview.ui.launch import run_console

    open_fleet = partial(LocalFleet, kit.server, kit.settings, read_only)
    return run_console(open_fleet, kit.settings, read_only=read_only, simulated=simulated)


@click.command()
@click.pass_obj
def demo(invocation: Invocation) -> None:
    """Open the console on simulated agents, in a private tmux server."""
    from fleetview.demo.run import running_demo

    _require_tmux()
    _require_terminal()
    tell("Starting a dozen simulated agents in a private tmux server. It takes about five seconds.")
    with running_demo(invocation.settings) as kit:
        sys.exit(_run(kit, invocation.read_only, simulated=True))


def _size(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,6})\s*[x×]\s*(\d{1,6})\s*", text, re.IGNORECASE)):
        raise click.BadParameter("expected columns and rows, such as 200x50")
    return int(found[1]), int(found[2])


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--demo", "simulated", is_flag=True, help="Draw the simulated fleet.")
@click.option("--size", default="200x50", show_default=True, callback=_size, metavar="COLSxROWS")
@click.option("--pane", metavar="PANE", help="The pane to select.")
@click.option("--theme", metavar="NAME")
@click.option("--view", default="console", show_default=True, metavar="NAME", help="Such as wall, stacked or explain.")
@click.pass_obj
def snapshot(
    invocation: Invocation,
    file: Path,
    simulated: bool,
    size: tuple[int, int],
    pane: str | None,
    theme: str | None,
    view: str,
) -> None:
    """Draw the console to a .svg, .png or .txt file."""
    from fleetview.demo.run import running_demo
    from fleetview.engine.local import LocalFleet
    from fleetview.ui.snapshot import draw_snapshot

    invocation = replace(invocation, theme=theme or invocation.theme)
    _require_tmux()
    with running_demo(invocation.settings) if simulated else nullcontext(invocation.kit()) as kit:
        with Desk(kit, invocation.read_only) as desk:
            desk.fresh(needs_server=pane is not None)
            chosen = desk.pane(pane).id if pane else None
        open_fleet = partial(LocalFleet, kit.server, kit.settings, invocation.read_only)
        draw_snapshot(
            open_fleet,
            kit.settings,
            file,
            size=size,
            pane=chosen,
            view=view,
            read_only=invocation.read_only,
            simulated=simulated,
        )
    tell(f"Drew {file}")


COMMANDS = (demo, snapshot)
