"""`status` and `watch`: how things stand, and what is happening."""

import time
from collections import Counter
from contextlib import suppress

import click

from fleetview.cli.commands.credentials import say_credentials
from fleetview.cli.options import GlobalOptions, json_option
from fleetview.cli.output import require_stdout, say, say_json, say_table, tell, time_of_day, warn
from fleetview.core.model.enums import State
from fleetview.core.model.errors import TmuxError
from fleetview.core.model.ids import HERE
from fleetview.core.model.view import Event, FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.core.status.remarks import NO_CARRIER, elsewhere_words, remarks
from fleetview.core.text.format import duration, one_line
from fleetview.engine.fleet import Fleet
from fleetview.public.serialize import export_event, export_status

_NEED_YOU = "need you"
_QUARANTINED = "quarantined"


@click.command()
@json_option
@click.option("--summary", "--line", is_flag=True, help="Print one short line, for tmux's status bar.")
@click.pass_obj
def status(options: GlobalOptions, as_json: bool, summary: bool) -> None:
    """Show every agent's state, and the credentials."""
    with options.fleet() as fleet:
        try:
            _say_status(fleet.status(needs_usage=as_json), as_json, summary)
        except TmuxError:
            _tell_of_elsewhere(fleet)  # the agents may all be on another server
            raise
        if as_json or not summary:
            _tell_of_elsewhere(fleet)


def _say_status(view: FleetView, as_json: bool, summary: bool) -> None:
    if as_json:
        say_json(export_status(view))
    elif summary:
        say(_summary(view))
    else:
        _say_tables(view)


def _tell_of_elsewhere(fleet: Fleet) -> None:
    panes = fleet.elsewhere()
    if panes:
        tell(f"{elsewhere_words(panes)}. `fleetview --all status` shows every server.")


def _summary(view: FleetView) -> str:
    """Only numbers and fixed words, because tmux would expand a `#` in anything else."""
    counts = Counter(_NEED_YOU if pane.needs_operator else pane.state.value for pane in view.panes)
    counts[_NEED_YOU] += len([worker for worker in view.lost if worker.needs_operator])
    counts[_QUARANTINED] = len([credential for credential in view.credentials if credential.quarantines])
    parts = [f"{counts[what]} {what}" for what in (_NEED_YOU, State.WORKING, State.IDLE, _QUARANTINED) if counts[what]]
    if not parts:
        parts.append(f"{len(view.panes)} agents")
    # tmux's status bar does not show the warnings on stderr.
    unreachable = len([source for source in view.sources if not source.is_live])
    if unreachable:
        parts.append(f"{unreachable} unreachable")
    if view.ledger_trouble:
        parts.append("not recording")
    return ", ".join(parts)


def _say_tables(view: FleetView) -> None:
    panes = sorted(view.panes, key=lambda pane: not pane.needs_operator)
    if panes:
        say_table(("PANE", "NAME", "STATE", "AGENT", "CREDENTIAL", "FOR", "REASON"), map(_pane_row, panes))
    else:
        tell(_no_agents(view))
    for pane in panes:
        if pane.overlaps:
            from fleetview.core.changes.words import overlap_words

            tell(f"{pane.name}: {overlap_words(pane.overlaps)}")
    if panes and view.credentials:
        say("")
        say_credentials(view.credentials)
    for pane in panes:
        for diagnostic in pane.diagnostics:
            tell(f"{pane.name}: {diagnostic}")
    if view.lost:
        names = ", ".join(map(_lost_name, view.lost))
        command = "restore" if all(worker.source_id == HERE for worker in view.lost) else "--all restore"
        tell(f"Lost: {one_line(names, 400)}. `fleetview {command}` shows what it would bring back.")
    if view.orders and not view.has_carrier:
        warn(NO_CARRIER)


def _lost_name(worker: Worker) -> str:
    name = worker.source_id.qualified(worker.name)
    return f"{name} (unfinished)" if worker.unfinished else name


def _no_agents(view: FleetView) -> str:
    if not all(source.is_live for source in view.sources):
        return "No agents on the sources that could be reached."
    is_one_server_here = [source.id for source in view.sources] == [HERE]
    where = f"tmux server {view.server}" if is_one_server_here else "any tmux server"
    return f"No agents on {where}. `fleetview demo` shows a simulated fleet."


def _pane_row(pane: Pane) -> tuple[str, ...]:
    reason = pane.reason
    for remark in reversed(remarks(pane)):
        reason = f"[{remark}] {reason}"
    if pane.planned:
        order = pane.planned
        when = order.waits_for or (f"at {time_of_day(order.due_at)}" if order.due_at else "now")
        reason = f"[{order.kind}: {when}] {reason}"
    elif pane.resumes_at:
        reason = f"[continues by itself at {time_of_day(pane.resumes_at)}] {reason}"
    if pane.waiting_prompts:
        reason = f"[{pane.waiting_prompts} {'held' if pane.is_queue_held else 'in its queue'}] {reason}"
    failed = len(pane.turn.failed_subagents) if pane.turn else 0
    if failed:
        subagents = "subagent" if failed == 1 else "subagents"
        reason = f"[{failed} failed {subagents}] {reason}"
    age = duration(time.time() - pane.since)
    return pane.id, pane.name, pane.state, pane.agent, pane.credential or "-", age, reason


@click.command()
@json_option
@click.option("--after", type=click.IntRange(min=0), metavar="SEQ", help="Resume after this event, and miss none.")
@click.option("--extended", is_flag=True, help="Also the events of orders, workers, headroom, and turns in no pane.")
@click.pass_obj
def watch(options: GlobalOptions, as_json: bool, after: int | None, extended: bool) -> None:
    """Watch without a console, carry out orders, and print one event a line."""
    require_stdout()
    with options.fleet(carries_out_orders=True) as fleet, suppress(KeyboardInterrupt):
        for event in fleet.events(after, extended):
            if as_json:
                say_json(export_event(event), indent=None)
            else:
                say(f"{time_of_day(event.at)}  {one_line(_where(event) + _event_words(event))}")


def _where(event: Event) -> str:
    """A credential's name has its host already."""
    subject = event.pane or event.turn or event.order or event.worker
    return f"[{subject.source_id}] " if subject and subject.source_id != HERE else ""


def _event_words(event: Event) -> str:
    if event.pane:
        return f"{event.pane.name}: {event.pane.state}  {event.pane.reason}"
    if event.credential:
        return f"{event.credential.name}: {event.type} by {event.by}  {event.reason}"
    if event.worker:
        return f"{event.worker.name}: worker {event.worker.id} is {event.worker.state}"
    if event.order:
        order = event.order
        detail = order.error or order.waits_for or order.reason or order.text or ""
        return f"{order.name}: order {order.id} ({order.kind}, by {order.by}) is {order.state}  {detail}"
    turn = event.turn
    if turn is None:
        return event.type
    if turn.is_open:
        return f"{turn.name}: turn {turn.id} started  {turn.prompt}"
    return f"{turn.name}: turn {turn.id} {turn.outcome}  {turn.answer or turn.error or ''}"


COMMANDS = (status, watch)
