"""`statusline`, for the help and for a call with options before it. `__main__` has a quicker way to the same code."""

import click

from fleetview.cli.status_line import NAME, run_status_line


@click.command(NAME, context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1)
def status_line(command: tuple[str, ...]) -> None:
    """Record Claude Code's headroom, as its status line.

    COMMAND is your own status line, which gets the same input and is shown unchanged. Put this in Claude Code's
    settings.json yourself:

    \b
      "statusLine": {"type": "command", "command": "fleetview statusline ~/.claude/my-line.sh"}
    """
    run_status_line(command)


COMMANDS = (status_line,)
