"""The two dialogs that recovery deals with by itself. Every other one needs the operator."""

from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.engine.orders.input import PaneInput


def keep_whole_conversation(pane_input: PaneInput, parsed: ParsedScreen) -> bool:
    """Where a resume is offered a summary, keep the whole conversation. The caller holds the typing lock."""
    return False


def close_limit_menu(pane_input: PaneInput, parsed: ParsedScreen) -> bool:
    """Close the CLI's own menu about a limit, so that its input box is back. The caller holds the typing lock."""
    return False
