"""`run`: becoming an agent under a healthy credential."""

import os

import click

from fleetview.cli.options import GlobalOptions, credential_timeout_option, wait_for_credential_option
from fleetview.cli.output import warn
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import Ref


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--continue", "stopped", metavar="PANE|TURN", help="Copy this conversation over, and resume it.")
@wait_for_credential_option
@credential_timeout_option
@click.argument("agent")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
@click.pass_obj
def run(
    options: GlobalOptions,
    stopped: str | None,
    waits: bool,
    timeout: float | None,
    agent: str,
    arguments: tuple[str, ...],
) -> None:
    """Become an agent, under the credential that `pick` chooses."""
    with options.fleet() as fleet:
        plan = fleet.plan_launch(agent, arguments, Ref(stopped) if stopped else None, timeout if waits else 0)
    warn(f"running {agent} under {plan.credential}")
    try:
        os.chdir(plan.folder or ".")
        os.execvpe(plan.argv[0], plan.argv, plan.environment(os.environ))
    except OSError as error:
        raise FleetviewError(f"{plan.argv[0]} cannot be run: {error.strerror}") from error


COMMANDS = (run,)
