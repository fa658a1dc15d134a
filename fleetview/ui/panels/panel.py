"""What every bordered panel can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line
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
    if view.panes:
        return f"No agent matches “{state.filter}”. {state.keymap.label('back')} clears the filter."
    if view.stale and not view.no_server:
        return f"No news: {view.stale}"
    missing = "No tmux server is running" if view.no_server else "No agent is running in tmux"
    outlook = "Agents appear here as soon as they start.\n`fleetview demo` shows a simulated fleet."
    return f"{missing} ({view.server}).\n{outlook}"
