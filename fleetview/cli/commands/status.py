"""`status`, `turns` and `watch`: how things stand, what has happened, and what is happening."""

import time
from collections import Counter
from contextlib import suppress

import click

from fleetview.cli.commands.credentials import say_credentials
from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import require_stdout, say, say_json, say_table, tell, time_of_day
from fleetview.core.model.enums import State
from fleetview.core.model.ids import Ref
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Event, FleetView, Pane
from fleetview.core.status.remarks import remarks
from fleetview.core.text.format import duration, one_line
from fleetview.public.serialize import export_event, export_status, export_turn

_NEED_YOU = "need you"
_QUARANTINED = "quarantined"


@click.command()
@json_option
@click.option("--summary", "--line", is_flag=True, help="Print one short line, for tmux's status bar.")
@click.pass_obj
def status(options: GlobalOptions, as_json: bool, summary: bool) -> None:
    """Show every agent's state, and the credentials."""
    with options.fleet() as fleet:
        view = fleet.status()
    if as_json:
        say_json(export_status(view))
    elif summary:
        say(_summary(view))
    elif view.panes:
        _say_tables(view)
    else:
        tell(f"No agents on tmux server {view.server}. `fleetview demo` shows a simulated fleet.")


def _summary(view: FleetView) -> str:
    """Only numbers and fixed words, because tmux would expand a `#` in anything else."""
    counts = Counter(_NEED_YOU if pane.needs_operator else pane.state.value for pane in view.panes)
    counts[_QUARANTINED] = len([credential for credential in view.credentials if credential.quarantines])
    parts = [f"{counts[what]} {what}" for what in (_NEED_YOU, State.WORKING, State.IDLE, _QUARANTINED) if counts[what]]
    if not parts:
        parts.append(f"{len(view.panes)} agents")
    # tmux's status bar does not show the warnings on stderr.
    if view.stale:
        parts.append("stale")
    if view.ledger_trouble:
        parts.append("not recording")
    return ", ".join(parts)


def _say_tables(view: FleetView) -> None:
    panes = sorted(view.panes, key=lambda pane: not pane.needs_operator)
    say_table(("PANE", "NAME", "STATE", "AGENT", "CREDENTIAL", "FOR", "REASON"), map(_pane_row, panes))
    if view.credentials:
        say("")
        say_credentials(view.credentials)
    for pane in panes:
        for diagnostic in pane.diagnostics:
            tell(f"{pane.name}: {diagnostic}")


def _pane_row(pane: Pane) -> tuple[str, ...]:
    reason = pane.reason
    for remark in reversed(remarks(pane)):
        reason = f"[{remark}] {reason}"
    failed = len(pane.turn.failed_subagents) if pane.turn else 0
    if failed:
        subagents = "subagent" if failed == 1 else "subagents"
        reason = f"[{failed} failed {subagents}] {reason}"
    age = duration(time.time() - pane.since)
    return pane.id, pane.name, pane.state, pane.agent, pane.credential or "-", age, reason


@click.command()
@click.argument("pane", required=False)
@json_option
@click.pass_obj
def turns(options: GlobalOptions, pane: str | None, as_json: bool) -> None:
    """List the turns, oldest first, also of panes that are gone."""
    with options.fleet() as fleet:
        found = fleet.turns(None if pane is None else Ref(pane))
    if as_json:
        say_json([export_turn(turn) for turn in found])
    elif found:
        say_table(("TURN", "PANE", "STARTED", "TOOK", "OUTCOME", "PROMPT", "RESULT"), map(_turn_row, found))
    else:
        tell("No turn has been recorded yet.")


def _turn_row(turn: Turn) -> tuple[str, ...]:
    took = duration((turn.settled_at or time.time()) - turn.started_at)
    outcome = f"{turn.outcome} (forced)" if turn.forced else turn.outcome
    result = turn.answer or turn.error or ""
    return turn.id, turn.name, time_of_day(turn.started_at), took, outcome, one_line(turn.prompt, 32), result


@click.command()
@json_option
@click.option("--after", type=click.IntRange(min=0), metavar="SEQ", help="Resume after this event, and miss none.")
@click.pass_obj
def watch(options: GlobalOptions, as_json: bool, after: int | None) -> None:
    """Watch without a console, and print one event a line."""
    require_stdout()
    with options.fleet() as fleet, suppress(KeyboardInterrupt):
        for event in fleet.events(after):
            if as_json:
                say_json(export_event(event), indent=None)
            else:
                say(f"{time_of_day(event.at)}  {one_line(_event_words(event))}")


def _event_words(event: Event) -> str:
    if event.pane:
        return f"{event.pane.name}: {event.pane.state}  {event.pane.reason}"
    if event.credential:
        return f"{event.credential.name}: {event.type} by {event.by}  {event.reason}"
    turn = event.turn
    if turn is None:
        return event.type
    if turn.is_open:
        return f"{turn.name}: turn {turn.id} started  {turn.prompt}"
    return f"{turn.name}: turn {turn.id} {turn.outcome}  {turn.answer or turn.error or ''}"


COMMANDS = (status, turns, watch)
