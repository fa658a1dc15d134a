"""Answering the selected agent's question. Marks play no part, because only one question is on the screen."""

from functools import partial

from fleetview.core.model.enums import State
from fleetview.core.model.view import Dialog, Pane
from fleetview.engine.fleet import AnswerResult
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.jobs import Job
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.sources import is_remote
from fleetview.ui.state import UiState


def answer(choice: str, context: ActionContext) -> None:
    """A question that is not on the screen whole is opened, and not answered."""
    state = context.state
    asking = _asking(state)
    if asking is None:
        return
    pane, dialog = asking
    if not state.answer_guard.is_drawn(pane):
        choose(context)
    elif state.answer_guard.is_reply_to(pane):
        _send(state, pane, dialog, choice)
    else:
        state.refuse(f"That key came before {pane.name}'s question could be read. Press it again")


def choose(context: ActionContext) -> None:
    from fleetview.ui.dialogs.answer import AnswerDialog

    state = context.state
    asking = _asking(state)
    if asking is None:
        return
    pane, dialog = asking
    guard = state.answer_guard
    guard.note_drawn(pane)
    question = AnswerDialog(pane.name, dialog, partial(guard.is_reply_to, pane))
    context.host.open_dialog(question, partial(_send, state, pane, dialog))


def _asking(state: UiState) -> tuple[Pane, Dialog] | None:
    """The selected pane and its open question. If it has none, the operator is told."""
    pane = state.pane
    if pane is None:
        return None
    if state.answer_guard.is_answered(pane):
        state.refuse(f"{pane.name}'s question has been answered")
    elif pane.dialog:
        return pane, pane.dialog
    elif pane.state is State.NEEDS_INPUT:
        state.refuse(f"{pane.name} shows no question that can be read. {state.keymap.label('type')} types into it")
    else:
        state.refuse(f"{pane.name} asks nothing")
    return None


def _send(state: UiState, pane: Pane, dialog: Dialog, choice: str) -> None:
    def succeeded(result: AnswerResult) -> None:
        state.tell(f"Answered {pane.name}: {result.choice}")

    def failed(why: str) -> None:
        state.answer_guard.note_refused(pane)
        state.fail(f"Could not answer {pane.name}: {why}")

    state.answer_guard.note_answered(pane)
    if is_remote(pane.source_id):
        state.tell(f"Answering {pane.name}", WORKING)
    state.submit(
        Job(lambda fleet: fleet.answer(pane.ref, choice, dialog=dialog.id), succeeded, failed, source=pane.source_id)
    )
