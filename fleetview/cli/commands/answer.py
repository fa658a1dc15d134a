"""`answer`: making a choice in the dialog that an agent shows."""

import click

COMMANDS: tuple[click.Command, ...] = ()
