"""`credentials`, `quarantine`, `unquarantine` and `pick`."""

import time
from collections.abc import Sequence

import click

from fleetview.cli.options import (
    GlobalOptions,
    as_seconds,
    credential_timeout_option,
    json_option,
    reason_option,
    wait_for_credential_option,
)
from fleetview.cli.output import say, say_json, say_table, tell, time_of_day, warn
from fleetview.core.credentials.meters import is_fresh, pace_words
from fleetview.core.model.ids import Ref
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential
from fleetview.core.text.format import duration
from fleetview.public.serialize import export_credential


@click.command()
@json_option
@click.pass_obj
def credentials(options: GlobalOptions, as_json: bool) -> None:
    """List the credentials, why any is quarantined, and how much of each window is used."""
    with options.fleet() as fleet:
        known = fleet.credentials()
    if as_json:
        say_json([export_credential(credential) for credential in known])
    elif known:
        say_credentials(known)
    else:
        tell("No credential has been seen yet, and the settings name none.")


def say_credentials(known: Sequence[Credential]) -> None:
    say_table(("CREDENTIAL", "STATE", "UNTIL", "BY", "PANES", "REASON"), map(_credential_row, known))
    meter_rows = [_meter_row(credential, meter) for credential in known for meter in credential.meters]
    if meter_rows:
        say("")
        say_table(("CREDENTIAL", "WINDOW", "USED", "READ", "RESETS", "AT THIS PACE"), meter_rows)


def _meter_row(credential: Credential, meter: Meter) -> tuple[str, ...]:
    now = time.time()
    age = f"{duration(now - meter.as_of)} ago" if meter.as_of else "unknown"
    if meter.as_of and not is_fresh(meter, now):
        age += " (stale)"
    resets = time_of_day(meter.resets_at) if meter.resets_at else "-"
    pace = pace_words(meter, now, time_of_day) or "-"
    return credential.name, meter.window, f"{int(meter.used_percent)}%", age, resets, pace


def _credential_row(credential: Credential) -> tuple[str, ...]:
    panes = str(len(credential.panes))
    widest = credential.quarantine
    if widest is None:
        state = "suspect" if credential.suspect else "ok"
        return credential.name, state, "-", "-", panes, credential.suspect or ""

    state = f"quarantined for {widest.model}" if widest.model else "quarantined"
    until = time_of_day(widest.until) if widest.until else "no end"
    if widest.until_is_guess:
        until += " (a guess)"
    return credential.name, state, until, widest.by, panes, widest.reason


@click.command()
@click.argument("credential")
@click.option(
    "--for",
    "seconds",
    callback=as_seconds,
    metavar="DURATION",
    help="How long, such as 2h. Without it, until it is released.",
)
@reason_option
@json_option
@click.pass_obj
def quarantine(options: GlobalOptions, credential: str, seconds: float | None, reason: str, as_json: bool) -> None:
    """Stop work going to a credential."""
    if seconds == 0:
        raise click.BadParameter("expected more than no time at all", param_hint="--for")
    with options.fleet() as fleet:
        changed = fleet.quarantine(Ref(credential), seconds, reason)
    if as_json:
        say_json(export_credential(changed))
        return
    until = changed.quarantine.until if changed.quarantine else None
    say(f"{changed.name} is quarantined until {time_of_day(until) if until else 'it is released'}")


@click.command()
@click.argument("credential")
@reason_option
@json_option
@click.pass_obj
def unquarantine(options: GlobalOptions, credential: str, reason: str, as_json: bool) -> None:
    """Release a credential. No earlier evidence quarantines it again."""
    with options.fleet() as fleet:
        changed = fleet.release(Ref(credential), reason)
    if as_json:
        say_json(export_credential(changed))
    else:
        say(f"{changed.name} can take work")


@click.command()
@click.option("--agent", metavar="NAME", help="Only this agent's credentials.")
@click.option("--model", metavar="NAME", help="Only those on which this model is not quarantined.")
@wait_for_credential_option
@credential_timeout_option
@json_option
@click.pass_obj
def pick(
    options: GlobalOptions, agent: str | None, model: str | None, waits: bool, timeout: float | None, as_json: bool
) -> None:
    """Print the healthy credential with the least load, avoiding one that is nearly spent."""
    with options.fleet() as fleet:
        chosen = fleet.pick(agent, model, timeout if waits else 0)
        obstacle = fleet.why_not_runnable(chosen.ref)
    if as_json:
        say_json({**export_credential(chosen), "runnable": obstacle is None})
    else:
        say(chosen.name)
    if obstacle:
        warn(f"`run` cannot use {chosen.name}: {obstacle}")


COMMANDS = (credentials, quarantine, unquarantine, pick)
