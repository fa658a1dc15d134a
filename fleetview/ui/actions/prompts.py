"""Prompting agents. A text that does not reach them, whether it was cancelled or refused, is kept as a draft."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from fleetview.core.model.order import Order
from fleetview.core.model.view import Pane
from fleetview.engine.fleet import Fleet, SendRequest
from fleetview.settings.failures import describe_failure
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.requests import one_at_a_time, still_present, submit_request
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.jobs import Reply
from fleetview.ui.lines.styles import WARNING, WORKING
from fleetview.ui.roster import is_in_turn
from fleetview.ui.sources import by_source
from fleetview.ui.state import UiState


class _Queued(NamedTuple):
    """What came of queueing for one agent. With both an order and a failure, its queue could not be released."""

    pane: Pane
    order: Order | None
    failure: str = ""


def prompt(context: ActionContext) -> None:
    from fleetview.ui.dialogs.prompt import Delivery, Prompt, PromptDialog

    state = context.state
    panes = state.targets
    if not panes:
        return

    def closed(written: Prompt) -> None:
        recipients = [] if written.delivery is Delivery.NONE else still_present(state, panes)
        if len(recipients) < len(panes):
            state.drafts.keep(written.text)
        if not recipients:
            return
        if written.delivery is Delivery.STEER:
            one_at_a_time(state, recipients, partial(_steer, state, written.text))
            return
        # Only a queue that the dialog called held is let go, and not one that a failure has stopped since.
        held = {pane.worker for pane in panes if pane.is_queue_held and written.delivery is Delivery.RELEASE}
        for own in by_source(recipients).values():
            _queue(state, own, written.text, held)

    context.host.open_dialog(PromptDialog(panes, state.drafts.take()), closed)


def _queue(state: UiState, panes: Sequence[Pane], text: str, to_release: set[str | None]) -> None:
    """It is one job for all of one source. Its lane keeps prompts in order, and holds up no key or answer."""

    def queue_all(fleet: Fleet) -> list[_Queued]:
        return [_queue_one(fleet, pane, text, pane.worker in to_release) for pane in panes]

    def ended(results: Sequence[_Queued]) -> None:
        queued = [result.pane for result in results if result.order]
        if any(pane.is_queue_held and pane.worker not in to_release for pane in queued):
            state.report(f"Queued for {name_panes(queued)}, and held behind unfinished work", WARNING)
        elif any(is_in_turn(pane) or pane.waiting_prompts for pane in queued):
            state.report(f"Queued for {name_panes(queued)}")
        elif queued:
            state.report(f"Sending to {name_panes(queued)}", WORKING)
        for result in results:
            _note_result(state, text, result)

    def failed(why: str) -> None:
        state.drafts.keep(text)
        state.fail(f"Could not prompt {name_panes(panes)}: {why}")

    submit_request(state, queue_all, ended, failed, lane="prompts", source=panes[0].source_id)


def _queue_one(fleet: Fleet, pane: Pane, text: str, releases: bool) -> _Queued:
    order = None
    try:
        order = fleet.queue(SendRequest(text, pane.ref))
        if releases:
            fleet.release_orders(pane.ref)
    except Exception as error:
        return _Queued(pane, order, describe_failure(error))
    return _Queued(pane, order)


def _note_result(state: UiState, text: str, result: _Queued) -> None:
    if result.order is None:
        state.drafts.keep(text)
        state.fail(f"Could not prompt {result.pane.name}: {result.failure}")
        return
    state.drafts.note_queued(result.order, text)
    if result.failure:
        state.fail(f"The prompt for {result.pane.name} is queued, but still held: {result.failure}")


def _steer(state: UiState, text: str, pane: Pane, go_on: Reply) -> None:
    def succeeded(_: object) -> None:
        state.report(f"{pane.name} took the prompt")
        go_on()

    def failed(why: str) -> None:
        state.drafts.keep(text)
        state.fail(f"Could not steer {pane.name}: {why}")
        go_on()

    state.report(f"Steering {pane.name}", WORKING)
    submit_request(state, lambda fleet: fleet.send(SendRequest(text, pane.ref, steer=True)), succeeded, failed)
