"""The actions that belong to no one pane or credential: opening, filtering and quitting."""

from fleetview.ui.actions import credentials
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.state import PanelId


def open_selected(context: ActionContext) -> None:
    if context.state.focus is PanelId.CREDENTIALS:
        credentials.show_selected(context)
    else:
        context.navigation.enter()


def filter_or_search(context: ActionContext) -> None:
    from fleetview.ui.dialogs.filter_bar import FilterBar

    state, navigation, host = context
    is_search = state.focus is PanelId.TRANSCRIPT

    def apply(words: str) -> None:
        state.notice = None
        if is_search:
            navigation.transcript.search_for(words)
        else:
            state.set_filter(words)

    label = "search" if is_search else "filter"
    words = navigation.transcript.search if is_search else state.filter
    host.open_dialog(FilterBar(label, words, on_change=apply, on_move=navigation.move))


def leave(context: ActionContext) -> None:
    if not context.state.slow_jobs:
        context.host.leave()
        return

    from fleetview.ui.dialogs.quit import QuitDialog

    context.host.open_dialog(QuitDialog(context.state.slow_jobs), lambda _: context.host.leave())
