"""What every bordered panel can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.roster import is_lost
from fleetview.ui.state import UiState

ALL_THE_WAY = 10**9  # A move that reaches the end of anything.


class Contents(NamedTuple):
    """What a panel shows inside and on its border."""

    body: Sequence[Line]
    caption: Line = ()  # It follows the panel's name.
    note: Line = ()  # It sits in the bottom edge.


class Panel(ABC):
    """A panel may be moved or clicked at any time, even while it is empty or before it has been drawn."""

    def __init__(self, state: UiState) -> None:
        self.state = state
        self.page = 1  # How far a page key moves, as of the last drawing.

    @abstractmethod
    def draw(self, width: int, height: int) -> Contents:
        """The size is that inside the border."""

    @abstractmethod
    def move(self, by: int) -> None:
        """Move the cursor, or scroll, by some rows."""

    def click(self, x: int, y: int) -> None:
        """The position is inside the border. Most panels only take the focus, which needs nothing from them."""
        return


def why_no_panes(state: UiState) -> str:
    view = state.view
    if not view.at:
        return "Looking for agents…"
    if state.roster:
        return f"No agent matches “{state.filter}”. {state.keymap.label('back')} clears the filter."
    if view.stale and not view.no_server:
        return f"No news: {view.stale}"
    missing = "No tmux server is running" if view.no_server else "No agent is running in tmux"
    if state.read_only:
        outlook = "Agents appear here as soon as they start."
    else:
        outlook = f"Press {state.keymap.label('start')} to start an agent. Any that you start in tmux appears here too."
    return f"{missing} ({view.server}).\n{outlook}\n`fleetview demo` shows a simulated fleet."


def why_no_screen(state: UiState, pane: Pane) -> str:
    """Of a worker that has no pane."""
    if not is_lost(pane):
        return f"{pane.name} is being restarted."
    key = state.keymap.label
    remedy = "" if state.read_only else f"{key('restart')} restarts it, in the same conversation.\n"
    return f"{pane.name} has no pane.\n{remedy}{key('turns')} lists its turns."
