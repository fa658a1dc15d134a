"""What a pane's state and reason would hide, in the words that the console and `status` both use."""

from collections.abc import Sequence

from fleetview.core.model.view import Pane
from fleetview.core.text.format import one_line


def remarks(pane: Pane) -> list[str]:
    found = []
    if pane.is_screen_unknown:
        deciding = next((evidence.witness for evidence in pane.evidence if evidence.decided), "transcript")
        found.append(f"screen not recognised, so the {deciding} decides")
    if pane.background:
        found.append(f"{pane.background} still running")
    if pane.queued:
        found.append(f"{len(pane.queued)} queued")
    return found


NO_CARRIER = "nothing is running that would carry the orders out: start `fleetview daemon`, a console or `watch`"


def unrecorded_words(ledger_trouble: str) -> str:
    return f"{ledger_trouble}; nothing is being recorded"


def elsewhere_words(panes: Sequence[Pane]) -> str:
    """For panes of other tmux servers that need the operator."""
    names = ", ".join(f"{pane.name} ({pane.state}, on {pane.server})" for pane in panes)
    count = "1 agent needs" if len(panes) == 1 else f"{len(panes)} agents need"
    return f"{count} you elsewhere: {one_line(names, 300)}"
