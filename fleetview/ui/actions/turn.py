"""Opening one turn over a list, and what can be done with it from there."""

from functools import partial
from typing import TYPE_CHECKING, Any

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.ids import Ref
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Explanation, Pane
from fleetview.engine.fleet import WorkerResult
from fleetview.ui.actions import changes, reports
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.requests import submit_request
from fleetview.ui.actions.restart import report_arrival
from fleetview.ui.jobs import Job
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.roster import is_lost
from fleetview.ui.state import UiState

if TYPE_CHECKING:
    from fleetview.core.history.words import Words
    from fleetview.ui.dialogs.dialog import Choice, Dialog
    from fleetview.ui.dialogs.turn import Deed


def open_turn(context: ActionContext, turn: Turn, over: "Dialog[Any]", words: "Words | None" = None) -> None:
    """A choice that leads back to the panels closes the list too."""
    from fleetview.ui.dialogs.turn import TurnDialog

    state = context.state

    def leave_list(deed: "Deed") -> None:
        over.dismiss()
        deed()

    title = f"Turn {turn.ref.name} of {state.sources.name_of(turn)}"
    dialog = TurnDialog(turn, title, state.now, _choices(context, turn), words)
    context.host.open_dialog(dialog, leave_list)
    if turn.outcome not in (Outcome.OPEN, Outcome.COMPLETED):
        job = Job(
            lambda fleet: fleet.explain(turn.ref), dialog.show_explanation, dialog.show_error, source=turn.source_id
        )
        state.submit(job)


def open_turn_called(context: ActionContext, turn: Ref, over: "Dialog[Any]") -> None:
    def fetched(explanation: Explanation) -> None:
        if explanation.pane.turn and over.is_active:
            open_turn(context, explanation.pane.turn, over)

    context.state.submit(Job(lambda fleet: fleet.explain(turn), fetched, over.show_error, lane="history"))


def _choices(context: ActionContext, turn: Turn) -> "list[Choice[Deed]]":
    from fleetview.ui.dialogs.dialog import Choice

    state = context.state
    choices: list[Choice[Deed]] = []
    pane = _pane_in_conversation(state, turn)
    if pane:
        choices.append(Choice("Its agent", "s", lambda: partial(context.navigation.reveal, pane.id)))
    elif turn.transcript and not state.read_only:
        choices.append(Choice("Reopen", "r", lambda: partial(_reopen, state, turn)))
    if turn.transcript:
        choices.append(Choice("Diff", "d", lambda: changes.show_diff_of_turn(context, turn.ref), closes=False))
    choices.append(Choice("Why", "e", lambda: reports.explain_turn(context, turn), closes=False))
    if turn.answer or turn.late_answer or turn.partial:
        choices.append(Choice("Copy", "y", lambda: reports.copy_answer_of(context, turn), closes=False))
    return choices


def _pane_in_conversation(state: UiState, turn: Turn) -> Pane | None:
    """The listed agent that has the turn's conversation, or that can be restored in it."""
    for pane in state.roster:
        if turn.session_id:
            is_same = pane.session_id == turn.session_id
        else:
            is_same = turn.id in (pane.turn and pane.turn.id, *(summary.id for summary in pane.recent))
        has_quit = pane.state is State.DEAD and not pane.needs_operator and not is_lost(pane)
        if is_same and pane.host == turn.host and not has_quit:
            return pane
    return None


def _reopen(state: UiState, turn: Turn) -> None:
    def succeeded(result: WorkerResult) -> None:
        report_arrival(state, "Reopened", result)

    def failed(why: str) -> None:
        state.fail(f"Could not reopen turn {turn.id}: {why}")

    state.tell(f"Reopening the conversation of turn {turn.id}", WORKING)
    submit_request(state, lambda fleet: fleet.reopen(turn.ref), succeeded, failed)
