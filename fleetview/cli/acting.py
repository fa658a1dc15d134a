"""Commands that change the ledger, and touch no pane."""

import click

from fleetview.cli.invocation import Duration, Invocation, json_option
from fleetview.cli.output import clock, say, say_json
from fleetview.core.model.enums import Outcome
from fleetview.engine import actions
from fleetview.engine.exporting import export_credential, export_turn

reason_option = click.option("--reason", default="", metavar="TEXT", help="Why, for the ledger.")


@click.command()
@click.argument("credential")
@click.option("--for", "seconds", type=Duration(), help="How long, such as 2h. Without it, until it is released.")
@reason_option
@json_option
@click.pass_obj
def quarantine(invocation: Invocation, credential: str, seconds: float | None, reason: str, as_json: bool) -> None:
    """Stop work going to a credential."""
    if seconds == 0:
        raise click.BadParameter("expected more than no time at all", param_hint="--for")
    with invocation.desk(needs_server=False, acts=True) as desk:
        benched = actions.quarantine(desk, credential, seconds, reason)
    until = clock(benched.quarantine.until) if benched.quarantine and benched.quarantine.until else "it is released"
    say_json(export_credential(benched)) if as_json else say(f"{benched.name} is quarantined until {until}")


@click.command()
@click.argument("credential")
@reason_option
@json_option
@click.pass_obj
def unquarantine(invocation: Invocation, credential: str, reason: str, as_json: bool) -> None:
    """Release a credential. No earlier evidence quarantines it again."""
    with invocation.desk(needs_server=False, acts=True) as desk:
        freed = actions.release(desk, credential, reason)
    say_json(export_credential(freed)) if as_json else say(f"{freed.name} can take work")


@click.command()
@click.argument("target", metavar="PANE|TURN")
@click.option("--as", "outcome", type=click.Choice(["completed", "failed"], case_sensitive=False), required=True)
@reason_option
@json_option
@click.pass_obj
def settle(invocation: Invocation, target: str, outcome: str, reason: str, as_json: bool) -> None:
    """Force-settle an open turn. The pane is not touched."""
    with invocation.desk(needs_server=False, acts=True) as desk:
        turn = actions.force_settle(desk, desk.turn(target).id, Outcome(outcome), reason)
    say_json(export_turn(turn)) if as_json else say(f"turn {turn.id} of {turn.name} is settled as {turn.outcome}")


COMMANDS = (quarantine, unquarantine, settle)
