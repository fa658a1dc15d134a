"""`changes`: the files that a worker or a turn has changed."""

import click

from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import require_stdout, say, say_json, say_table, tell
from fleetview.core.model.changes import FileChange
from fleetview.core.model.ids import Ref


@click.command()
@click.argument("subject", metavar="PANE|TURN")
@click.option("--diff", "with_diff", is_flag=True, help="Print the diff. With --json, each file has its own.")
@json_option
@click.pass_obj
def changes(options: GlobalOptions, subject: str, with_diff: bool, as_json: bool) -> None:
    """List the files that a worker or a turn has changed.

    For a worker, they are those that differ from the commit at which it started, new ones included. For a turn, they
    are those that its own tool calls wrote.
    """
    from fleetview.core.changes.patches import patch_of
    from fleetview.core.changes.words import summary_of
    from fleetview.public.changes import export_changes

    require_stdout()
    with options.fleet() as fleet:
        found = fleet.changes(Ref(subject), with_diff)
    if as_json:
        say_json(export_changes(found, with_diff))
    elif found.files and with_diff:
        say(patch_of(found.files).removesuffix("\n"))
    elif found.files:
        say_table(("STATUS", "ADDED", "REMOVED", "PATH"), map(_row, found.files))
    if not as_json:
        tell(summary_of(found))
    for note in found.notes:
        tell(note)


def _row(file: FileChange) -> tuple[str, ...]:
    from fleetview.core.changes.words import name_of

    added = "?" if file.added is None else f"+{file.added}"
    removed = "?" if file.removed is None else f"-{file.removed}"
    return file.status.value, added, removed, name_of(file)


COMMANDS = (changes,)
