"""Taking up stopped work, and bringing back the workers that were lost."""

from collections.abc import Sequence
from functools import partial

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.core.recovery.stops import STOPPING_OUTCOMES
from fleetview.core.text.format import count
from fleetview.engine.fleet import AfterLimit, Fleet, RecoverResult, RestoreResult
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.reach import reaches
from fleetview.ui.actions.requests import still_present, submit_request
from fleetview.ui.format.orders import plan_text
from fleetview.ui.format.phrases import name_panes
from fleetview.ui.format.sources import source_label
from fleetview.ui.jobs import Job
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.roster import has_exited_cleanly, is_lost
from fleetview.ui.sources import by_source
from fleetview.ui.state import UiState


def is_stopped(pane: Pane) -> bool:
    """Whether recovery may have something to do for it. The preview tells if it has."""
    if pane.state is State.IDLE:
        return pane.turn is not None and pane.turn.outcome in STOPPING_OUTCOMES
    return pane.state in (State.EXHAUSTED, State.ERROR, State.DEAD) and not has_exited_cleanly(pane)


def _has_met_limit(pane: Pane) -> bool:
    return pane.state is State.EXHAUSTED or (pane.turn is not None and pane.turn.outcome is Outcome.BACKEND_EXHAUSTED)


def recover(context: ActionContext) -> None:
    from fleetview.ui.dialogs.recovery import RecoveryDialog

    state = context.state
    panes = [pane for pane in state.targets if is_stopped(pane)]
    if not panes:
        state.refuse("Only work that a limit, an error or a death has stopped can be recovered")
        return
    ways = (AfterLimit.STAY, AfterLimit.MOVE) if any(map(_has_met_limit, panes)) else (AfterLimit.BEST,)
    refs = [pane.ref for pane in panes]

    def preview(fleet: Fleet) -> dict[AfterLimit, RecoverResult]:
        return {way: fleet.recover(refs, dry_run=True, after_limit=way) for way in ways}

    dialog = RecoveryDialog(panes, ways, state.view, state.sources)
    context.host.open_dialog(dialog, partial(_recover, state, panes))
    state.submit(Job(preview, dialog.show_previews, dialog.show_failure, is_slow=True))


def _recover(state: UiState, chosen: Sequence[Pane], way: AfterLimit) -> None:
    for panes in by_source(still_present(state, chosen)).values():
        _recover_on_one_source(state, panes, way)


def _recover_on_one_source(state: UiState, panes: Sequence[Pane], way: AfterLimit) -> None:
    def succeeded(result: RecoverResult) -> None:
        failed = [order for order in result.orders if order.error]
        state.report(_summary(state, result))
        for note in result.notes:
            state.warn(note)
        for failure in result.failures:
            state.fail(failure)
        for order in failed:
            state.fail(f"Could not recover {state.sources.name_of(order)}: {order.error}")

    state.report(f"Recovering {name_panes(panes)}", WORKING)
    submit_request(
        state,
        lambda fleet: fleet.recover([pane.ref for pane in panes], after_limit=way),
        succeeded,
        lambda why: state.fail(f"Could not recover {name_panes(panes)}: {why}"),
    )


def _summary(state: UiState, result: RecoverResult) -> str:
    now = state.now
    live = [order for order in result.orders if order.is_live]
    if len(live) == 1:
        return f"{state.sources.name_of(live[0])} {plan_text(live[0], now)}"
    if live:
        return f"Planned for {count(len(live), 'agent')}. The first {plan_text(live[0], now)}"
    workers = {order.worker for order in result.orders}
    return f"Recovered {count(len(workers), 'agent')}" if workers else "There was nothing left to recover"


def restore(context: ActionContext) -> None:
    """It takes the marked workers, or else all that went with their server, or else the lost one under the cursor."""
    from fleetview.ui.dialogs.restore import RestoreDialog

    state = context.state
    can_restore_server = any(worker.went_with_server for worker in state.lost_in_reach)
    if (state.marked or not can_restore_server) and not reaches(state, state.chosen):
        return
    named = [pane.ref for pane in state.targets if is_lost(pane)]
    if state.marked and not named:
        state.refuse("None of the marked agents is lost")
        return
    if not state.marked and can_restore_server:
        named = []
    dialog = RestoreDialog(state.sources)
    context.host.open_dialog(dialog, lambda chosen: _restore(state, chosen.workers, chosen.continues))
    state.submit(Job(lambda fleet: fleet.restore(named), dialog.show_preview, dialog.show_failure, is_slow=True))


def _restore(state: UiState, workers: Sequence[Worker], continues: bool) -> None:
    for own in by_source(workers).values():
        _restore_on_one_source(state, own, continues)


def _restore_on_one_source(state: UiState, workers: Sequence[Worker], continues: bool) -> None:
    place = f" on {source_label(workers[0].source_id)}" if state.sources.are_named else ""
    ids = {worker.id for worker in workers}

    def succeeded(result: RestoreResult) -> None:
        state.restarting -= ids
        summary = f"Restored {len(result.workers)} of {count(len(workers), 'agent')}{place}"
        state.report(summary)
        for note in result.notes:
            state.warn(note)
        for failure in result.failures:
            state.fail(failure)
        if len(result.failures) + len(result.notes) > 1:
            tell = state.fail if result.failures else state.warn
            tell(f"{summary}. The events ({state.keymap.label('events')}) say what was not kept or did not come back")

    def failed(why: str) -> None:
        state.restarting -= ids
        state.fail(f"Could not restore{place}: {why}")

    refs = [worker.ref for worker in workers]
    state.restarting |= ids
    state.tell(f"Restoring {count(len(workers), 'agent')}{place}, one at a time", WORKING)
    submit_request(state, lambda fleet: fleet.restore(refs, confirmed=True, continues=continues), succeeded, failed)
