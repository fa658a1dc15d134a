"""`orders`, `cancel`, `recover` and `daemon`: what fleetview will do, and what carries that out."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import click

from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import say, say_json, say_table, tell, time_of_day, warn
from fleetview.cli.stranded import warn_if_stranded
from fleetview.core.model.ids import LOCAL_HOST, Ref
from fleetview.core.model.order import Order, OrderState
from fleetview.core.text.format import one_line
from fleetview.engine.fleet import AfterLimit
from fleetview.public.serialize import export_order
from fleetview.settings.presence import note_first_seen


@click.command()
@click.argument("pane", required=False)
@click.option("--release", "released", metavar="PANE", help="Let this worker's held prompts go, and list them.")
@json_option
@click.pass_obj
def orders(options: GlobalOptions, pane: str | None, released: str | None, as_json: bool) -> None:
    """List the orders, oldest first: queued prompts, continuations and restarts."""
    with options.fleet() as fleet:
        if released is None:
            found = fleet.orders(None if pane is None else Ref(pane))
        else:
            found = fleet.release_orders(Ref(released))
        _say_orders(found, as_json, "No order has been given." if released is None else "No prompt was waiting.")
        warn_if_stranded(fleet, found)


def _say_orders(found: Sequence[Order], as_json: bool, if_none: str) -> None:
    if as_json:
        say_json([export_order(order) for order in found])
    elif found:
        say_table(("ORDER", "WORKER", "KIND", "STATE", "BY", "DUE", "TURN", "DETAIL"), map(_row, found))
    else:
        tell(if_none)


def _row(order: Order) -> tuple[str, ...]:
    due = time_of_day(order.due_at) if order.due_at else "-"
    state = "held" if order.is_held else order.state
    what = one_line(order.text or "", 60) if order.is_prompt else order.reason
    attempt = f"attempt {order.attempt}" if order.attempt > 1 else ""
    detail = "; ".join(filter(None, (what, attempt, order.error, order.waits_for)))
    return order.id or "-", order.name, order.kind, state, order.by, due, order.turn or "-", detail


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="ORDER...")
@json_option
@click.pass_obj
def cancel(options: GlobalOptions, names: tuple[str, ...], as_json: bool) -> None:
    """Cancel orders that wait. If one of them has run, none is cancelled."""
    with options.fleet() as fleet:
        cancelled = fleet.cancel([Ref(name) for name in names])
    if as_json:
        say_json([export_order(order) for order in cancelled])
        return
    for order in cancelled:
        say(f"order {order.id} of {order.name} is cancelled")


@click.command()
@click.argument("panes", nargs=-1, metavar="[PANE]...")
@click.option("--dry-run", is_flag=True, help="Print the orders that it would give, and give none.")
@click.option("--move/--stay", "moves", default=None, help="After a limit: move however near the reset is, or never.")
@json_option
@click.pass_obj
def recover(options: GlobalOptions, panes: tuple[str, ...], dry_run: bool, moves: bool | None, as_json: bool) -> None:
    """Apply recovery once, whatever the settings: to these workers, or to all whose work has stopped."""
    with options.fleet() as fleet:
        result = fleet.recover([Ref(pane) for pane in panes], dry_run, AfterLimit.of(moves))
        _say_orders(result.orders, as_json, "Recovery has nothing to do.")
        for note in (*result.notes, *result.failures):
            warn(note)
        if not dry_run:
            warn_if_stranded(fleet, result.orders)
    has_failed = any(order.state is OrderState.FAILED for order in result.orders)
    if has_failed or (result.failures and not dry_run):
        sys.exit(1)


@click.command()
@click.option("--print-unit", is_flag=True, help="Print a systemd user unit for it, or on macOS a launchd plist.")
@click.pass_obj
def daemon(options: GlobalOptions, print_unit: bool) -> None:
    """Watch, carry out orders and run the recovery policy, until stopped."""
    if options.host not in (None, LOCAL_HOST):
        raise click.UsageError(f"a host runs its own daemon: start `fleetview daemon` on {options.host}")
    if print_unit:
        from fleetview.cli.service_files import service_file

        say(service_file(options))
        return
    if not options.read_only:
        note_first_seen(time.time())
    with options.fleet(scope=options.widest_scope) as fleet, suppress(KeyboardInterrupt):
        fleet.serve()


COMMANDS = (orders, cancel, recover, daemon)
