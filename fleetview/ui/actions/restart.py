"""Restarting and closing workers. Either ends a process, so a turn that is running takes a second confirmation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.core.model.recovery import Destination
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet, WorkerResult
from fleetview.ui.accounts import Accounts
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.requests import one_at_a_time, submit_request
from fleetview.ui.jobs import Job, Reply
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.roster import bare_credential, identity, is_in_turn, is_stale
from fleetview.ui.state import UiState

if TYPE_CHECKING:
    from fleetview.ui.dialogs.restart import Restart

Act = Callable[[bool, Pane, Reply], None]  # It is told whether to force, and what to call when it has ended.


def restart(context: ActionContext, panes: Sequence[Pane]) -> None:
    from fleetview.ui.dialogs.restart import RestartDialog

    state = context.state
    if not panes:
        return
    chosen = set(map(identity, panes))
    incidents = {pane.incident for pane in panes if pane.incident}
    stopped_together = [pane for pane in state.roster if pane.incident in incidents and not is_stale(pane)]
    rest_of_incident = [pane for pane in stopped_together if identity(pane) not in chosen]

    def confirmed(terms: "Restart") -> None:
        _confirm_force(context, "Restart", terms.panes, partial(_restart, state, terms))

    dialog = RestartDialog(panes, rest_of_incident, state.view, state.accounts)
    context.host.open_dialog(dialog, confirmed)
    state.submit(
        Job(
            partial(_shared_destinations, panes, state.accounts),
            dialog.show_destinations,
            dialog.show_error,
            is_slow=True,
        )
    )


def _shared_destinations(panes: Sequence[Pane], accounts: Accounts, fleet: Fleet) -> list[Destination]:
    """The credentials that are offered for all of them, each with the first thing that speaks against it."""
    offers = [{each.credential: each for each in fleet.destinations(pane.ref)} for pane in panes]
    shared = []
    for name in offers[0]:
        found = [offer.get(accounts.name_on(pane.host, name) or "") for pane, offer in zip(panes, offers, strict=True)]
        own = [destination for destination in found if destination]
        if len(own) == len(panes):
            obstacle = _first_complaint(panes, [destination.obstacle for destination in own])
            objection = _first_complaint(panes, [destination.objection for destination in own])
            is_in_pool = all(destination.is_in_pool for destination in own)
            shared.append(replace(own[0], obstacle=obstacle, objection=objection, is_in_pool=is_in_pool))
    return shared


def _first_complaint(panes: Sequence[Pane], complaints: Sequence[str | None]) -> str | None:
    if len(set(complaints)) == 1:
        return complaints[0]
    named = (f"for {pane.name}: {complaint}" for pane, complaint in zip(panes, complaints, strict=True) if complaint)
    return next(named, None)


def _restart(state: UiState, terms: "Restart", force: bool, pane: Pane, go_on: Reply) -> None:
    def succeeded(result: WorkerResult) -> None:
        state.restarting.discard(identity(pane))
        report_arrival(state, "Restarted", result)
        go_on()

    def failed(why: str) -> None:
        state.restarting.discard(identity(pane))
        state.fail(f"Could not restart {pane.name}: {why}")
        go_on()

    credential = terms.credential and state.accounts.name_on(pane.host, terms.credential)
    if terms.credential and not credential:
        failed(f"{pane.host} has no login to the account of {terms.credential}")
        return
    state.restarting.add(identity(pane))
    state.report(f"Restarting {pane.name}", WORKING)
    submit_request(state, lambda fleet: fleet.restart(pane.ref, credential, terms.continues, force), succeeded, failed)


def report_arrival(state: UiState, verb: str, result: WorkerResult) -> None:
    """Of a worker that has been started or restarted."""
    worker = result.worker
    name = state.sources.name_of(worker)
    text = f"{verb} {name} on {bare_credential(worker)}" if worker.credential else f"{verb} {name}"
    remarks = list(result.notes)
    if result.asks:
        remarks.insert(0, f"It asks: {result.asks}")
    if remarks:
        state.warn(f"{text}. " + "; ".join(remarks))
    else:
        state.report(text)


def close(context: ActionContext, panes: Sequence[Pane]) -> None:
    from fleetview.ui.dialogs.close import CloseDialog

    if panes:
        act = partial(_close, context.state)
        context.host.open_dialog(CloseDialog(panes), lambda _: _confirm_force(context, "Close", panes, act))


def _close(state: UiState, force: bool, pane: Pane, go_on: Reply) -> None:
    def succeeded(_: object) -> None:
        state.report(f"Closed {pane.name}")
        go_on()

    def failed(why: str) -> None:
        state.fail(f"Could not close {pane.name}: {why}")
        go_on()

    state.report(f"Closing {pane.name}", WORKING)
    submit_request(state, lambda fleet: fleet.close_worker(pane.ref, force), succeeded, failed)


def _confirm_force(context: ActionContext, verb: str, panes: Sequence[Pane], act: Act) -> None:
    """Only those that the confirmation named are forced. For one whose turn begins later, the engine refuses."""
    from fleetview.ui.dialogs.force import ForceDialog

    state = context.state
    in_turn = [current for current in map(state.current, panes) if current and is_in_turn(current)]
    forced = set(map(identity, in_turn))

    def act_on_all() -> None:
        one_at_a_time(state, panes, lambda pane, go_on: act(identity(pane) in forced, pane, go_on))

    if in_turn:
        context.host.open_dialog(ForceDialog(verb, in_turn), lambda _: act_on_all())
    else:
        act_on_all()
