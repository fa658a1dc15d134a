"""The actions that show what a worker or a turn has changed."""

from fleetview.core.changes.words import overlap_words
from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.ids import Ref, SourceId
from fleetview.core.model.view import Pane
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.jobs import Job
from fleetview.ui.lines.styles import WORKING


def show_diff(context: ActionContext) -> None:
    if context.state.pane:
        show_diff_of(context, context.state.pane)


def show_diff_of(context: ActionContext, pane: Pane) -> None:
    _open_diff(context, _worker_of(pane), pane.name, overlap_words(pane.overlaps))


def show_diff_of_turn(context: ActionContext, turn: Ref) -> None:
    """It opens over whatever dialog is open."""
    _open_diff(context, turn, f"turn {SourceId(turn.host, turn.server).qualified(turn.name)}")


def _open_diff(context: ActionContext, subject: Ref, name: str, warning: str = "") -> None:
    from fleetview.ui.dialogs.diff import DiffDialog

    dialog = DiffDialog(name, context.state.keymap, context.host.page, warning)
    context.host.open_dialog(dialog)
    source = SourceId(subject.host, subject.server)
    job = Job(lambda fleet: fleet.changes(subject, True), dialog.show_changes, dialog.show_failure, True, source=source)
    context.state.submit(job)


def page_diff(context: ActionContext) -> None:
    """git or a host can answer late. Keys that the operator means for something else by then would go to the pager."""
    state = context.state
    pane = state.pane
    if pane is None:
        return
    subject = _worker_of(pane)
    awaited = f"the diff of {pane.id}"

    def succeeded(changes: ChangeSet) -> None:
        if state.going_to != awaited:
            return
        state.going_to = None
        state.notice = None
        if not changes.files:
            state.refuse(f"{pane.name} has changed no file {changes.basis}")
        elif complaint := context.host.page(changes):
            state.fail(complaint)

    state.going_to = awaited
    state.tell(f"Getting the diff of {pane.name}. Any key cancels that", WORKING)
    state.submit(Job(lambda fleet: fleet.changes(subject, True), succeeded, state.fail, True, source=pane.source_id))


def _worker_of(pane: Pane) -> Ref:
    return pane.source_id.ref(pane.worker, is_worker=True) if pane.worker else pane.ref
