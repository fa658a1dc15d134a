"""The actions on panes. Each acts on what its dialog named, however the list has changed beneath it."""

from collections.abc import Sequence
from functools import partial

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet, InterruptResult
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.requests import selected_with_pane, still_present
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.roster import is_lost
from fleetview.ui.sources import is_remote
from fleetview.ui.state import UiState


def acknowledge(context: ActionContext) -> None:
    state = context.state
    panes = [pane for pane in state.targets if pane.needs_operator or pane.unread or is_lost(pane)]
    if not panes:
        state.refuse("There is nothing to acknowledge")
        return
    acknowledged: list[Pane] = []

    def succeeded(pane: Pane) -> None:
        acknowledged.append(pane)
        state.tell(f"Acknowledged {name_panes(acknowledged)}")

    for pane in panes:
        state.order(pane.source_id, f"acknowledge {pane.name}", partial(_acknowledge, pane), succeeded)


def _acknowledge(pane: Pane, fleet: Fleet) -> Pane:
    if pane.needs_operator or is_lost(pane):
        fleet.acknowledge(pane.ref)
    else:
        fleet.mark_read(pane.ref)
    return pane


def start_typing(context: ActionContext) -> None:
    pane = selected_with_pane(context.state)
    if pane:
        context.navigation.start_typing(pane)


def go_to(context: ActionContext) -> None:
    pane = selected_with_pane(context.state)
    if pane is None:
        return
    if is_remote(pane.source_id):
        _go_to_host(context, pane)
        return

    def succeeded(command: Sequence[str] | None) -> None:
        if command:
            context.host.hand_over(command)

    context.state.order(pane.source_id, f"go to {pane.name}", lambda fleet: fleet.go_to(pane.ref), succeeded)


def _go_to_host(context: ActionContext, pane: Pane) -> None:
    """A host can answer late. Keys that the operator means for something else by then would go into this pane."""
    state = context.state

    def succeeded(command: Sequence[str] | None) -> None:
        if command and state.going_to == pane.id:
            state.going_to = None
            state.notice = None
            # What fails there is written to the terminal, where the console draws over it.
            context.host.hand_over(command, f"`fleetview attach {pane.id}` shows all that it says")

    state.going_to = pane.id
    state.tell(f"Going to {pane.name}. Any key cancels that", WORKING)
    state.order(pane.source_id, f"go to {pane.name}", lambda fleet: fleet.go_to(pane.ref), succeeded)


def settle(context: ActionContext) -> None:
    from fleetview.ui.dialogs.settle import SettleDialog, Settlement

    state = context.state
    panes = [pane for pane in state.targets if pane.open_turn]
    if not panes:
        state.refuse("There is no open turn to settle")
        return

    def confirmed(settlement: Settlement) -> None:
        for pane in panes:
            _settle(state, pane, settlement.outcome, settlement.reason)

    context.host.open_dialog(SettleDialog(panes), confirmed)


def _settle(state: UiState, pane: Pane, outcome: Outcome, reason: str) -> None:
    turn = pane.source_id.ref(pane.open_turn or "")
    state.order(
        pane.source_id,
        f"settle {pane.name}",
        lambda fleet: fleet.settle(turn, outcome, reason),
        lambda _: state.tell(f"Settled {pane.name}'s turn as {outcome}"),
    )


def can_interrupt(pane: Pane) -> bool:
    is_active = pane.state in (State.WORKING, State.STALLED, State.NEEDS_INPUT)
    return is_active or bool(pane.open_turn or pane.resumes_at or pane.planned)


def interrupt(context: ActionContext) -> None:
    from fleetview.ui.dialogs.interrupt import InterruptDialog

    state = context.state
    panes = [pane for pane in state.targets if can_interrupt(pane)]
    if not panes:
        state.refuse("There is nothing to interrupt")
        return

    def confirmed(_: bool) -> None:
        for pane in still_present(state, panes):
            _interrupt(state, pane)

    context.host.open_dialog(InterruptDialog(panes), confirmed)


def _interrupt(state: UiState, pane: Pane) -> None:
    def succeeded(result: InterruptResult) -> None:
        if result.was_pressed:
            state.tell(f"Interrupted {pane.name}")
        elif result.was_planned:
            state.tell(f"Cancelled the recovery of {pane.name}")
        else:
            state.fail(f"Could not interrupt {pane.name}: it has nothing to interrupt")

    state.order(pane.source_id, f"interrupt {pane.name}", lambda fleet: fleet.interrupt(pane.ref), succeeded)
