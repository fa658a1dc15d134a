"""The actions that only tell about the selected pane."""

from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Pane
from fleetview.core.text.format import printable
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.requests import selected_with_pane
from fleetview.ui.format.phrases import count
from fleetview.ui.jobs import Job


def explain(context: ActionContext) -> None:
    from fleetview.ui.dialogs.explanation import ExplanationDialog

    pane = selected_with_pane(context.state)
    if pane is None:
        return
    dialog = ExplanationDialog(pane)
    context.host.open_dialog(dialog)
    context.state.submit(
        Job(lambda fleet: fleet.explain(pane.ref), dialog.show_explanation, dialog.show_failure, source=pane.source_id)
    )


def list_turns(context: ActionContext) -> None:
    if context.state.pane:
        list_turns_of(context, context.state.pane)


def list_turns_of(context: ActionContext, pane: Pane) -> None:
    from fleetview.ui.dialogs.turns import TurnsDialog

    dialog = TurnsDialog(pane, context.state.now)
    context.host.open_dialog(dialog)
    context.state.submit(
        Job(
            lambda fleet: fleet.turns(pane.ref, extended=True),
            dialog.show_turns,
            dialog.show_failure,
            source=pane.source_id,
        )
    )


def copy_answer(context: ActionContext) -> None:
    state = context.state
    pane = state.pane
    found = _text_to_copy(pane.turn) if pane and pane.turn else None
    if pane is None or found is None:
        state.refuse("The latest turn has no answer to copy")
        return
    kind, text = found
    # It will be pasted somewhere, so it is made as harmless as it is on screen.
    context.host.copy_to_clipboard(printable(text))
    state.tell(f"Sent {pane.name}'s {kind} to the terminal's clipboard ({count(len(text), 'character')})")


def _text_to_copy(turn: Turn) -> tuple[str, str] | None:
    """What the text is called, and the text."""
    for kind, text in (("answer", turn.answer), ("late answer", turn.late_answer), ("partial", turn.partial)):
        if text:
            return kind, text
    return None
