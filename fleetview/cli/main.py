"""The `fleetview` command: its options, and how failures become messages and exit codes."""

import errno
import gc
import signal
import sys
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FrameType

import click

from fleetview.cli.options import GlobalOptions
from fleetview.cli.output import stdout_failure, warn
from fleetview.core.model.errors import FleetviewError
from fleetview.host.tmux import Server
from fleetview.settings.log import keep_log, log_crash, log_path

_EXAMPLES = """\b
Examples:
  fleetview                          the console, on all of your tmux servers and hosts
  fleetview demo                     the console, on simulated agents
  fleetview -L work status           who needs you, on another server
  fleetview --all status             the same on every server and host
  fleetview send api "run the tests" --wait
  fleetview start claude --name api --prompt "fix the parser"
  fleetview daemon                   keep the fleet working, as [recovery] allows
  fleetview quarantine team-a --for 2h --reason "billing"
  fleetview digest --since 8h        what happened while you were away
  fleetview search "read_rows()"     find a prompt or an answer
  fleetview explain api              why it has that badge
"""

COMMANDS_BY_MODULE = {
    "answer": ["answer"],
    "changes": ["changes"],
    "console": ["demo", "snapshot"],
    "credentials": ["credentials", "quarantine", "unquarantine", "pick"],
    "doctor": ["doctor", "completion"],
    "explain": ["explain", "save-case", "score"],
    "history": ["turns", "search", "digest", "prune"],
    "hosts": ["hosts", "attach", "serve"],
    "orders": ["orders", "cancel", "recover", "daemon"],
    "run": ["run"],
    "send": ["send", "wait", "interrupt", "settle"],
    "status": ["status", "watch"],
    "status_line": ["statusline"],
    "usage": ["usage"],
    "workers": ["workers", "start", "restart", "restore", "reopen", "rename", "close"],
}
"""The modules of `cli/commands/`. Imports are most of a short command's time, so only the one in use is loaded."""

_RUN_IN_LOOPS = ("pick", "send", "status", "wait")

# How many new objects start a garbage collection. Python 3.11 would start one at 700.
_SHORT_COMMAND_THRESHOLD = 50_000  # It keeps nearly all that it imports and reads, so a collection finds nothing.
_USUAL_THRESHOLD = 5_000  # A full collection stops a console of 1,000 panes for 100 ms, so it must be rare.


class _Commands(click.Group):
    """The commands, each loaded when it is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in COMMANDS_BY_MODULE.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """For an unknown name all are loaded, so that click can suggest the nearest."""
        modules = [module for module, names in COMMANDS_BY_MODULE.items() if cmd_name in names]
        for module in modules or COMMANDS_BY_MODULE:
            for command in import_module(f"fleetview.cli.commands.{module}").COMMANDS:
                self.add_command(command)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> object:
        """Turns a failure that the user can mend into one line and its exit code."""
        try:
            return super().invoke(ctx)
        except FleetviewError as error:
            warn(str(error))
            ctx.exit(error.exit_code)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("-S", "socket_path", metavar="PATH", help="The tmux server's socket, as in tmux.")
@click.option("-L", "socket_name", metavar="NAME", help="The tmux server's name, as in tmux.")
@click.option("--all", "everything", is_flag=True, help="Every tmux server of yours, and every host in the settings.")
@click.option("--host", metavar="NAME", help="One host from the settings, or `local` for this machine's servers.")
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
    everything: bool,
    host: str | None,
    read_only: bool,
    config: Path | None,
    theme: str | None,
    only_ascii: bool,
) -> None:
    """Watch the coding agents in your tmux panes. With no command, open the console."""
    keep_log(crashes_only=read_only)
    server = Server.choose(socket_path, socket_name)
    is_server_named = bool(socket_path or socket_name)
    if everything and host is not None:
        raise click.UsageError("expected either --all or --host")
    context.obj = GlobalOptions(server, read_only, config, theme, only_ascii, is_server_named, everything, host)
    _collect_garbage_rarely(context)
    if context.invoked_subcommand is None:
        from fleetview.cli.commands.console import open_console

        context.exit(open_console(context.obj))


def _collect_garbage_rarely(context: click.Context) -> None:
    context.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    is_short = context.invoked_subcommand in _RUN_IN_LOOPS
    gc.set_threshold(_SHORT_COMMAND_THRESHOLD if is_short else _USUAL_THRESHOLD)


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _exit_on_signal)
    try:
        fleetview(prog_name="fleetview")
    except Exception as error:
        warn(_last_words(error))
        sys.exit(1)


def _exit_on_signal(number: int, _frame: FrameType | None) -> None:
    """It unwinds the stack like any exit, so that the lease is freed and the demo is cleared away."""
    sys.exit(128 + number)


def _last_words(error: Exception) -> str:
    """For a failure that no command expected. Its own message goes only to the log, where secrets are masked."""
    if isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        return str(error.strerror)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EBADF) and error.filename is None:
        return str(stdout_failure(error))  # click prints the help and the version itself
    log_crash(error)
    return f"crashed with {type(error).__name__}; {log_path()} has the details"
