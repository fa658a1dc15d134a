"""Commands that say how things stand."""

import time
from collections import Counter
from contextlib import suppress

import click

from fleetview.cli.invocation import Invocation, json_option
from fleetview.cli.output import clock, say, say_json, say_table, tell
from fleetview.core.model.enums import State
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential, Event, FleetView, Pane
from fleetview.core.text.format import duration, one_line
from fleetview.engine.exporting import export_credential, export_event, export_status, export_turn
from fleetview.engine.stream import follow_events


@click.command()
@json_option
@click.option("--summary", "--line", is_flag=True, help="Print one short line, for tmux's status bar.")
@click.pass_obj
def status(invocation: Invocation, as_json: bool, summary: bool) -> None:
    """Show every agent's state, and the credentials."""
    with invocation.desk() as desk:
        view = desk.viewer.view
    if as_json:
        say_json(export_status(view))
    elif summary:
        say(_summary(view))
    elif not view.panes:
        tell(f"No agents on tmux server {view.server}. `fleetview demo` shows a simulated fleet.")
    else:
        panes = sorted(view.panes, key=lambda pane: not pane.needs_operator)
        say_table(("PANE", "NAME", "STATE", "AGENT", "CREDENTIAL", "FOR", "REASON"), map(_pane_row, panes))
        if view.credentials:
            say("")
            say_credentials(view.credentials)
        for pane in panes:
            for diagnostic in pane.diagnostics:
                tell(f"{pane.name}: {diagnostic}")


def _summary(view: FleetView) -> str:
    """Only numbers and fixed words, because tmux would expand a `#` in anything else."""
    counts = Counter("need you" if pane.needs_operator else pane.state.value for pane in view.panes)
    counts["quarantined"] = sum(bool(credential.quarantines) for credential in view.credentials)
    told = (f"{counts[what]} {what}" for what in ("need you", State.WORKING, State.IDLE, "quarantined") if counts[what])
    return ", ".join(told) or f"{len(view.panes)} agents"


def _pane_row(pane: Pane) -> tuple[str, ...]:
    failed = len(pane.turn.failed_subagents) if pane.turn else 0
    reason = f"[{failed} failed subagent{'s' * (failed > 1)}] {pane.reason}" if failed else pane.reason
    return (
        pane.id,
        pane.name,
        pane.state,
        pane.agent,
        pane.credential or "-",
        duration(time.time() - pane.since),
        reason,
    )


@click.command()
@json_option
@click.pass_obj
def credentials(invocation: Invocation, as_json: bool) -> None:
    """List the credentials, and why any is quarantined."""
    with invocation.desk(needs_server=False) as desk:
        known = desk.viewer.view.credentials
    if as_json:
        say_json([export_credential(credential) for credential in known])
    elif known:
        say_credentials(known)
    else:
        tell("No credential has been seen yet, and the settings name none.")


def say_credentials(known: tuple[Credential, ...]) -> None:
    say_table(("CREDENTIAL", "STATE", "UNTIL", "BY", "PANES", "REASON"), map(_credential_row, known))


def _credential_row(credential: Credential) -> tuple[str, ...]:
    panes, widest = str(len(credential.panes)), credential.quarantine
    if widest is None:
        return (credential.name, "suspect" if credential.suspect else "ok", "-", "-", panes, credential.suspect or "")
    until = f"{clock(widest.until)}{' (a guess)' * widest.until_is_guess}" if widest.until else "no end"
    state = f"quarantined for {widest.model}" if widest.model else "quarantined"
    return (credential.name, state, until, widest.by, panes, widest.reason)


@click.command()
@click.argument("pane", required=False)
@json_option
@click.pass_obj
def turns(invocation: Invocation, pane: str | None, as_json: bool) -> None:
    """List the turns, oldest first, also of panes that are gone."""
    with invocation.desk(needs_server=False) as desk:
        found = desk.turns(pane)
    if as_json:
        say_json([export_turn(turn) for turn in found])
    elif found:
        say_table(("TURN", "PANE", "STARTED", "TOOK", "OUTCOME", "PROMPT", "RESULT"), map(_turn_row, found))
    else:
        tell("No turn has been recorded yet.")


def _turn_row(turn: Turn) -> tuple[str, ...]:
    took = duration((turn.settled_at or time.time()) - turn.started_at)
    outcome = f"{turn.outcome} (forced)" if turn.forced else turn.outcome
    return (
        turn.id,
        turn.name,
        clock(turn.started_at),
        took,
        outcome,
        one_line(turn.prompt, 32),
        turn.answer or turn.error or "",
    )


@click.command()
@json_option
@click.option("--after", type=click.IntRange(min=0), metavar="SEQ", help="Resume after this event, and miss none.")
@click.pass_obj
def watch(invocation: Invocation, as_json: bool, after: int | None) -> None:
    """Watch without a console, and print one event a line."""
    with invocation.desk(needs_server=False, watches_on=True) as desk, suppress(KeyboardInterrupt):
        if desk.viewer.view.no_server:
            tell(f"No tmux server is running on {desk.socket} yet; waiting for one.")
        for event in follow_events(desk, after, tell):
            say_json(export_event(event), indent=None) if as_json else say(f"{clock(event.at)}  {_event_words(event)}")


def _event_words(event: Event) -> str:
    if pane := event.pane:
        return one_line(f"{pane.name}: {pane.state}  {pane.reason}")
    if turn := event.turn:
        told = (
            f"started  {turn.prompt[:400]}"
            if turn.is_open
            else f"{turn.outcome}  {(turn.answer or turn.error or '')[:400]}"
        )
        return one_line(f"{turn.name}: turn {turn.id} {told}")
    name = event.credential.name if event.credential else ""
    return one_line(f"{name}: {event.type} by {event.by}  {event.reason}")


COMMANDS = (status, credentials, turns, watch)
