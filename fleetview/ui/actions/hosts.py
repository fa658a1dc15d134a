"""Showing the sources, and checking their hosts."""

from fleetview.ui.actions.context import ActionContext
from fleetview.ui.agent_list import HOST_FILTER
from fleetview.ui.jobs import Job
from fleetview.ui.state import PanelId


def show_hosts(context: ActionContext) -> None:
    from fleetview.ui.dialogs.hosts import HostsDialog

    state = context.state

    def check() -> None:
        state.submit(Job(lambda fleet: fleet.hosts(), dialog.show_reports, dialog.show_failed_check, is_slow=True))

    def list_agents_of(source: str) -> None:
        state.set_filter(HOST_FILTER + source)
        if state.focus is not PanelId.WALL:
            context.navigation.focus(PanelId.FLEET)

    dialog = HostsDialog(state.view, check)
    context.host.open_dialog(dialog, list_agents_of)
    dialog.check()


def go_to_next(step: int, context: ActionContext) -> None:
    """Once no agent is left to attend to, a host that needs the operator is."""
    state, navigation, _ = context
    has_next = navigation.is_searching or state.agents.next_in_need(state.selected, step) is not None
    if state.sources.needing_operator and not has_next:
        show_hosts(context)
    else:
        navigation.go_to_next(step)
