"""Starting, renaming and listing workers."""

import shutil
from collections import Counter
from typing import TYPE_CHECKING

from fleetview.agents.registry import agent_names
from fleetview.core.model.ids import LOCAL_HOST, SourceId
from fleetview.core.model.view import Credential, FleetView
from fleetview.engine.fleet import StartRequest, WorkerResult
from fleetview.ui.actions import changes, history, restart
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.actions.reach import reaches
from fleetview.ui.actions.requests import still_present, submit_request
from fleetview.ui.format.phrases import short_path
from fleetview.ui.jobs import Job
from fleetview.ui.lines.styles import WORKING
from fleetview.ui.roster import stand_in
from fleetview.ui.state import UiState

if TYPE_CHECKING:
    from fleetview.ui.dialogs.workers import WorkerWish

_NOT_A_CLI = "generic"


def start(context: ActionContext) -> None:
    """A form that is cancelled or refused is as it was the next time."""
    from fleetview.ui.dialogs.start import StartDialog, StartForm

    state = context.state
    agents = _agents(state)
    blank = StartRequest(agents[0], host=state.sources.hosts[0])

    def closed(form: StartForm) -> None:
        if form.should_start:
            _start(state, form.request)
        elif form.request != blank:
            state.unstarted.append(form.request)

    draft = state.unstarted.pop() if state.unstarted else blank
    context.host.open_dialog(StartDialog(agents, state.sources, _usable_credentials(state.view), draft), closed)


def _agents(state: UiState) -> list[str]:
    """The CLIs that the fleet uses most come first, and then those that seem to be installed on this machine."""
    in_use = Counter(pane.agent for pane in state.view.panes)
    starts_here = state.sources.hosts[0] == LOCAL_HOST
    agents = [name for name in agent_names() if name != _NOT_A_CLI]
    return sorted(agents, key=lambda name: (-in_use[name], starts_here and shutil.which(name) is None))


def _usable_credentials(view: FleetView) -> list[Credential]:
    return [credential for credential in view.credentials if not credential.quarantine or credential.quarantine.model]


def _start(state: UiState, request: StartRequest) -> None:
    what = state.sources.name_on(SourceId(request.host), request.name or request.agent)

    def succeeded(result: WorkerResult) -> None:
        restart.report_arrival(state, "Started", result)

    def failed(why: str) -> None:
        state.unstarted.append(request)
        state.fail(f"Could not start {what}: {why}")

    place = f" in {short_path(request.folder, request.host)}" if request.folder else ""
    state.tell(f"Starting {what}{place}", WORKING)
    submit_request(state, lambda fleet: fleet.start(request), succeeded, failed)


def rename(context: ActionContext) -> None:
    from fleetview.ui.dialogs.rename import RenameDialog

    state = context.state
    chosen = state.pane
    if chosen is None:
        return

    def confirmed(name: str) -> None:
        present = still_present(state, [chosen])
        if present:
            submit_request(
                state,
                lambda fleet: fleet.rename(present[0].ref, name),
                lambda worker: state.report(f"Renamed {chosen.name} to {worker.name}"),
                lambda why: state.fail(f"Could not rename {chosen.name}: {why}"),
            )

    context.host.open_dialog(RenameDialog(chosen), confirmed)


def list_workers(context: ActionContext) -> None:
    from fleetview.ui.dialogs.workers import WorkersDialog

    dialog = WorkersDialog(context.state.now, context.state.sources)
    context.host.open_dialog(dialog, lambda chosen: _grant(context, chosen))
    context.state.submit(Job(lambda fleet: fleet.workers(), dialog.show_workers, dialog.show_failure, is_slow=True))


def _grant(context: ActionContext, chosen: "WorkerWish") -> None:
    from fleetview.ui.dialogs.workers import Wish

    pane = context.state.workers.get(chosen.worker.id) or stand_in(chosen.worker, context.state.sources)
    if chosen.wish is not Wish.SHOW and not reaches(context.state, [pane]):
        return
    match chosen.wish:
        case Wish.SHOW:
            context.navigation.reveal(pane.id)
        case Wish.TURNS:
            history.list_turns_of(context, pane)
        case Wish.DIFF:
            changes.show_diff_of(context, pane)
        case Wish.RESTART:
            restart.restart(context, [pane])
        case Wish.CLOSE:
            restart.close(context, [pane])
