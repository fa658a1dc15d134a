"""The actions that only tell about the selected pane, or about one turn."""

from msgspec.structs import replace

from fleetview.core.model.turn import Turn
from fleetview.core.text.format import count, printable
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.requests import selected_with_pane
from fleetview.ui.jobs import Job


def explain(context: ActionContext) -> None:
    from fleetview.ui.dialogs.explanation import ExplanationDialog

    pane = selected_with_pane(context.state)
    if pane is None:
        return
    dialog = ExplanationDialog(pane.name, context.state.now)
    context.host.open_dialog(dialog)
    context.state.submit(
        Job(lambda fleet: fleet.explain(pane.ref), dialog.show_explanation, dialog.show_failure, source=pane.source_id)
    )


def explain_turn(context: ActionContext, turn: Turn) -> None:
    from fleetview.ui.dialogs.explanation import ExplanationDialog

    dialog = ExplanationDialog(f"turn {turn.id}", context.state.now)
    context.host.open_dialog(dialog)
    context.state.submit(
        Job(lambda fleet: fleet.explain(turn.ref), dialog.show_explanation, dialog.show_failure, source=turn.source_id)
    )


def copy_answer(context: ActionContext) -> None:
    pane = context.state.pane
    if pane and pane.turn and _text_to_copy(pane.turn):
        copy_answer_of(context, replace(pane.turn, name=pane.name))
    else:
        context.state.refuse("The latest turn has no answer to copy")


def copy_answer_of(context: ActionContext, turn: Turn) -> None:
    kind, text = _text_to_copy(turn) or ("answer", "")
    # It will be pasted somewhere, so it is made as harmless as it is on screen.
    context.host.copy_to_clipboard(printable(text))
    context.state.tell(f"Sent {turn.name}'s {kind} to the terminal's clipboard ({count(len(text), 'character')})")


def _text_to_copy(turn: Turn) -> tuple[str, str] | None:
    """What the text is called, and the text."""
    for kind, text in (("answer", turn.answer), ("late answer", turn.late_answer), ("partial", turn.partial)):
        if text:
            return kind, text
    return None
