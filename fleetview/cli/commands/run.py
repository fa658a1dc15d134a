"""`run`: becoming an agent under a healthy credential."""

import os

import click

from fleetview.cli.options import GlobalOptions, credential_timeout_option, wait_for_credential_option
from fleetview.cli.output import warn
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import Ref
from fleetview.engine.fleet import LaunchPlan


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
        os.execvpe(plan.argv[0], plan.argv, _environment(plan))
    except OSError as error:
        raise FleetviewError(f"{plan.argv[0]} cannot be run: {error.strerror}") from error


def _environment(plan: LaunchPlan) -> dict[str, str]:
    environment = dict(os.environ)
    for name, value in plan.variables.items():
        if value is None:
            environment.pop(name, None)
        else:
            environment[name] = value
    for name, source in plan.copied_variables.items():
        environment[name] = os.environ[source]
    if plan.folder:
        environment["PWD"] = plan.folder
    return environment


COMMANDS = (run,)
