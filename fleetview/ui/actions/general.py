"""The actions that belong to no one pane or credential: opening, filtering and quitting."""

from fleetview.ui.actions import credentials
from fleetview.ui.actions.context import ActionContext
from fleetview.ui.format.events import LogEntry
from fleetview.ui.lines.text import wrap
from fleetview.ui.state import PanelId


def open_selected(context: ActionContext) -> None:
    events = context.navigation.events
    if context.state.focus is PanelId.CREDENTIALS:
        credentials.show_selected(context)
    elif context.state.focus is PanelId.EVENTS and events.entry and not events.selected_pane:
        _show_in_full(context, events.entry)
    else:
        context.navigation.enter()


def _show_in_full(context: ActionContext, entry: LogEntry) -> None:
    from fleetview.ui.dialogs.report import ReportDialog

    dialog = ReportDialog(f"{entry.subject}: {entry.badge.word.lower()}")
    dialog.show(lambda width: wrap(entry.detail, width))
    context.host.open_dialog(dialog)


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
    state = context.state
    # A demo's orders end with it, and a read-only console carries out none.
    orders = 0 if state.read_only or state.simulated else len(state.view.orders)
    if not orders and not state.under_way:
        context.host.leave()
        return

    from fleetview.ui.dialogs.quit import QuitDialog

    context.host.open_dialog(QuitDialog(orders, state.under_way), lambda _: context.host.leave())
