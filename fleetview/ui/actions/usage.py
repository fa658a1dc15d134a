"""Showing usage and headroom."""

from fleetview.ui.actions.context import ActionContext


def show_usage(context: ActionContext) -> None:
    from fleetview.ui.dialogs.usage import UsageDialog

    dialog = UsageDialog(context.state)
    context.host.open_dialog(dialog)
    dialog.fetch()
