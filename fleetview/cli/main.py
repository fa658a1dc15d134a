"""The `fleetview` command: its options, and how failures become messages and exit codes."""

import signal
import sys
from pathlib import Path

import click

from fleetview.cli import acting, drawing, driving, examining, reporting
from fleetview.cli.invocation import Invocation
from fleetview.cli.output import tell
from fleetview.core.model.errors import FleetviewError
from fleetview.host.tmux import Server

_EXAMPLES = """\b
Examples:
  fleetview                          the console, on your tmux server
  fleetview demo                     the console, on simulated agents
  fleetview -L work status           who needs you, on another server
  fleetview send api "run the tests" --wait
  fleetview quarantine team-a --for 2h --reason "billing"
  fleetview explain api              why it has that badge
"""


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except FleetviewError as error:
            tell(f"fleetview: {error}")
            ctx.exit(error.exit_code)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("-S", "socket_path", metavar="PATH", help="The tmux server's socket, as in tmux.")
@click.option("-L", "socket_name", metavar="NAME", help="The tmux server's name, as in tmux.")
@click.option("--read-only", is_flag=True, help="Forbid every action, and write no ledger.")
@click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="The settings file.")
@click.option("--theme", metavar="NAME", help="The console's theme.")
@click.option("--ascii", "only_ascii", is_flag=True, help="Draw with ASCII glyphs only.")
@click.version_option(package_name="fleetview", prog_name="fleetview")
@click.pass_context
def fleetview(
    context: click.Context,
    socket_path: str | None,
    socket_name: str | None,
    read_only: bool,
    config: Path | None,
    theme: str | None,
    only_ascii: bool,
) -> None:
    """Watch the coding agents in your tmux panes. With no command, open the console."""
    context.obj = Invocation(Server.choose(socket_path, socket_name), read_only, config, theme, only_ascii)
    if context.invoked_subcommand is None:
        context.exit(drawing.open_console(context.obj))


for _module in (reporting, acting, driving, drawing, examining):
    for _command in _module.COMMANDS:
        fleetview.add_command(_command)


def main() -> None:
    # A signal unwinds the stack like any exit, so that the lease is freed and the demo is cleared away.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    fleetview(prog_name="fleetview")
