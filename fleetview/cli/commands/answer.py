"""`answer`: making a choice in the dialog that an agent shows."""

import click

from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import require_stdout, say, say_json
from fleetview.core.model.ids import Ref
from fleetview.public.answers import export_answer


@click.command()
@click.argument("pane")
@click.argument("choice")
@click.option("--dialog", "dialog_id", metavar="ID", help="Type nothing unless the pane still shows this dialog.")
@json_option
@click.pass_obj
def answer(options: GlobalOptions, pane: str, choice: str, dialog_id: str | None, as_json: bool) -> None:
    """Answer the dialog that a pane shows.

    CHOICE is yes (this once), no, a number from 1, or a label or its beginning.
    """
    require_stdout()
    with options.fleet() as fleet:
        result = fleet.answer(Ref(pane), choice, dialog_id)
    if as_json:
        say_json(export_answer(result.name, result.dialog, result.choice))
    else:
        say(f"{result.name} has had the answer: {result.choice}")


COMMANDS = (answer,)
