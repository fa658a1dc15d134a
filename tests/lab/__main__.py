"""The lab's commands, for trying a CLI by hand: `python -m tests.lab --help`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from tests.lab.clis import CLIS
from tests.lab.errors import LabError
from tests.lab.lab import Lab
from tests.lab.model.script import FAILURES
from tests.lab.releases import cli_named, installed, published

lab_argument = click.argument("lab", type=lambda folder: Lab(Path(folder)), metavar="FOLDER")
release_argument = click.argument("agent", metavar="AGENT[@VERSION]")
extra_argument = click.argument("extra", nargs=-1, metavar="[-- ARGUMENTS...]")
credential_option = click.option(
    "--credential", default="a", show_default=True, help='An API key if it begins with "key", or else a subscription.'
)


@click.group()
def commands() -> None:
    """Run real agent CLIs in a private tmux server, against a stand-in model. See docs/lab.md."""


@commands.command()
@click.argument("agents", nargs=-1, metavar="[AGENT[@VERSION]]...")
def install(agents: tuple[str, ...]) -> None:
    """Install releases from npm. The default is the newest of every CLI."""
    for name in agents or CLIS:
        agent, _, version = name.partition("@")
        release = published(cli_named(agent), version or "latest")
        release.install()
        click.echo(release.folder)


@commands.command()
@lab_argument
def up(lab: Lab) -> None:
    """Make a lab in FOLDER, and start its tmux server and its stand-in model."""
    lab.up()


@commands.command()
@lab_argument
@release_argument
@click.argument("name")
@extra_argument
@credential_option
@click.option("--size", default="120x40", show_default=True)
def start(lab: Lab, agent: str, name: str, extra: tuple[str, ...], credential: str, size: str) -> None:
    """Start an agent in a tmux session called NAME."""
    lab.start(installed(agent), name, credential, extra, size)


@commands.command()
@lab_argument
@release_argument
@extra_argument
@credential_option
def run(lab: Lab, agent: str, extra: tuple[str, ...], credential: str) -> None:
    """Run an agent that has no pane, as cron would."""
    launch = lab.prepare(installed(agent), credential)
    _become(lab, [*launch.arguments, *extra], launch.variables)


@commands.command(context_settings={"allow_interspersed_args": False})
@lab_argument
@click.argument("command", nargs=-1, required=True)
def enter(lab: Lab, command: tuple[str, ...]) -> None:
    """Run any command with the lab's home and network."""
    _become(lab, command, {})


@commands.command()
@lab_argument
@click.argument("name")
@click.argument("prompt")
def say(lab: Lab, name: str, prompt: str) -> None:
    """Type a prompt, and press Enter."""
    lab.say(name, prompt)


@commands.command()
@lab_argument
@click.argument("name")
def show(lab: Lab, name: str) -> None:
    """Print a pane's screen."""
    click.echo(lab.screen(name), nl=False)


@commands.command()
@lab_argument
@click.argument("credential")
@click.argument("failure", type=click.Choice([*FAILURES, "off"]))
@click.option("--for", "seconds", type=click.IntRange(min=1), help="A limit then names its end as its reset.")
def fail(lab: Lab, credential: str, failure: str, seconds: int | None) -> None:
    """Make every request of a credential fail."""
    lab.fail(credential, failure, seconds)


@commands.command()
@lab_argument
@click.argument("name")
def kill(lab: Lab, name: str) -> None:
    """Kill a pane's agent, with any daemon that it started."""
    lab.kill(name)


@commands.command()
@lab_argument
def reboot(lab: Lab) -> None:
    """Kill tmux and every agent, as a power cut would, and start an empty tmux server."""
    lab.reboot()


@commands.command()
@lab_argument
def down(lab: Lab) -> None:
    """End all of the lab's processes. Its files stay."""
    lab.down()


def _become(lab: Lab, command: Sequence[str], variables: dict[str, str]) -> NoReturn:
    words = lab.inside(command)
    os.chdir(lab.project)
    os.execvpe(words[0], words, lab.environment() | variables)


try:
    commands(prog_name="python -m tests.lab")
except LabError as error:
    sys.exit(f"lab: {error}")
