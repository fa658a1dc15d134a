"""The actions on panes. Each acts on what its dialog named, however the list has changed beneath it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import CarryResult, Fleet, SendRequest
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.jobs import Job
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.state import UiState

ResultT = TypeVar("ResultT")


def acknowledge(context: ActionContext) -> None:
    state = context.state
    panes = [pane for pane in state.targets if pane.needs_operator or pane.unread]
    if not panes:
        state.refuse("There is nothing to acknowledge")
        return
    acknowledged: list[Pane] = []

    def succeeded(pane: Pane) -> None:
        acknowledged.append(pane)
        state.tell(f"Acknowledged {name_panes(acknowledged)}")

    for pane in panes:
        state.order(f"acknowledge {pane.name}", partial(_acknowledge, pane), succeeded)


def _acknowledge(pane: Pane, fleet: Fleet) -> Pane:
    if pane.needs_operator:
        fleet.acknowledge(pane.ref)
    else:
        fleet.mark_read(pane.ref)
    return pane


def go_to(context: ActionContext) -> None:
    pane = context.state.pane
    if pane is None:
        return

    def succeeded(command: Sequence[str] | None) -> None:
        if command:
            context.host.hand_over(command)

    context.state.order(f"go to {pane.name}", lambda fleet: fleet.go_to(pane.ref), succeeded)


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
    turn = replace(pane.ref, name=pane.open_turn or "")
    state.order(
        f"settle {pane.name}",
        lambda fleet: fleet.settle(turn, outcome, reason),
        lambda _: state.tell(f"Settled {pane.name}'s turn as {outcome}"),
    )


def can_interrupt(pane: Pane) -> bool:
    is_active = pane.state in (State.WORKING, State.STALLED, State.NEEDS_INPUT)
    return is_active or bool(pane.open_turn or pane.resumes_at)


def interrupt(context: ActionContext) -> None:
    from fleetview.ui.dialogs.interrupt import InterruptDialog

    state = context.state
    panes = [pane for pane in state.targets if can_interrupt(pane)]
    if not panes:
        state.refuse("There is nothing to interrupt")
        return

    def confirmed(_: bool) -> None:
        for pane in _still_present(state, panes):
            _interrupt(state, pane)

    context.host.open_dialog(InterruptDialog(panes), confirmed)


def _interrupt(state: UiState, pane: Pane) -> None:
    def press_key(fleet: Fleet) -> None:
        if not fleet.interrupt(pane.ref).was_pressed:
            raise FleetviewError(f"{pane.name} has nothing to interrupt")

    state.order(f"interrupt {pane.name}", press_key, lambda _: state.tell(f"Interrupted {pane.name}"))


def prompt(context: ActionContext) -> None:
    """A prompt that is not delivered, whether it was cancelled or refused, is kept as the next one's draft."""
    from fleetview.ui.dialogs.prompt import Prompt, PromptDialog

    state = context.state
    panes = state.targets
    if not panes:
        return

    def closed(written: Prompt) -> None:
        recipients = []
        if written.should_send:
            state.tell(f"Sending to {name_panes(panes)}", WORKING)
            recipients = _still_present(state, panes)
        if written.text and not recipients:
            state.draft = written.text
        for pane in recipients:
            _send(state, pane, written.text)

    context.host.open_dialog(PromptDialog(panes, state.draft), closed)
    state.draft = ""


def _send(state: UiState, pane: Pane, text: str) -> None:
    def failed(why: str) -> None:
        state.draft = state.draft or text
        state.fail(f"Could not prompt {pane.name}: {why}")

    _submit_slow_job(
        state,
        lambda fleet: fleet.send(SendRequest(text, pane.ref)),
        lambda _: state.tell(f"{pane.name} took the prompt"),
        failed,
    )


def can_carry_over(pane: Pane) -> bool:
    if pane.incident or pane.state in (State.EXHAUSTED, State.ERROR, State.DEAD):
        return True
    return pane.state is State.IDLE and pane.needs_operator


def carry_over(context: ActionContext) -> None:
    from fleetview.ui.dialogs.carry_over import CarryOverDialog

    state = context.state
    panes = [pane for pane in state.targets if can_carry_over(pane)]
    if not panes:
        state.refuse("Only a conversation that a limit, an error or an exit has stopped can be carried over")
        return
    incidents = {pane.incident for pane in panes if pane.incident}
    rest_of_incident = [pane for pane in state.view.panes if pane.incident in incidents and pane not in panes]

    def confirmed(chosen: Sequence[Pane]) -> None:
        state.tell(f"Carrying {name_panes(chosen)} over", WORKING)
        for pane in _still_present(state, chosen):
            _carry_over(state, pane)

    context.host.open_dialog(CarryOverDialog(panes, rest_of_incident), confirmed)


def _carry_over(state: UiState, pane: Pane) -> None:
    def succeeded(result: CarryResult) -> None:
        if result.is_prompted:
            state.tell(f"{pane.name} goes on under {result.credential}, in a new window")
        else:
            caution = "it may lack options that it had"
            state.tell(f"{pane.name} is resumed under {result.credential}, and waits for a prompt: {caution}")

    _submit_slow_job(
        state,
        lambda fleet: fleet.carry_over(pane.ref),
        succeeded,
        lambda why: state.fail(f"Could not carry {pane.name} over: {why}"),
    )


def _still_present(state: UiState, panes: Sequence[Pane]) -> list[Pane]:
    """The operator is told of the others. An id is not proof, because a restarted tmux gives old ids to new panes."""
    present = []
    for pane in panes:
        current = state.panes.get(pane.id)
        if current and (current.name == pane.name or current.target == pane.target):
            present.append(pane)
        else:
            state.fail(f"{pane.name} has gone, so nothing was done to it")
    return present


def _submit_slow_job(
    state: UiState,
    call: Callable[[Fleet], ResultT],
    on_success: Callable[[ResultT], None],
    on_failure: Callable[[str], None],
) -> None:
    """It is counted while it runs, so that the status line shows it and quitting asks first."""

    def succeeded(result: ResultT) -> None:
        state.slow_jobs -= 1
        on_success(result)

    def failed(why: str) -> None:
        state.slow_jobs -= 1
        on_failure(why)

    state.slow_jobs += 1
    state.submit(Job(call, succeeded, failed, is_slow=True))
