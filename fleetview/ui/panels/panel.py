"""What every bordered panel can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line
from fleetview.ui.session import Session

FAR = 10**9  # a move that reaches the end of anything


class Contents(NamedTuple):
    body: Sequence[Line]
    caption: Line = ()  # follows the panel's name
    note: Line = ()  # in the bottom edge


class Panel(ABC):
    def __init__(self, session: Session) -> None:
        self.session = session
        self.page = 1  # how far a page key moves, as of the last drawing

    @abstractmethod
    def draw(self, width: int, height: int) -> Contents:
        """The size is that inside the border."""

    @abstractmethod
    def move(self, by: int) -> None: ...

    def click(self, x: int, y: int) -> None:
        return


def why_no_panes(session: Session) -> str:
    view = session.view
    if not view.at:
        return "Looking for agents…"
    if view.panes:
        return f"No agent matches “{session.filter.text}”. {session.keymap.label('back')} clears the filter."
    if view.stale and not view.no_server:
        return f"No news: {view.stale}"
    missing = "No tmux server is running" if view.no_server else "No agent is running in tmux"
    outlook = "Agents appear here as soon as they start.\n`fleetview demo` shows a simulated fleet."
    return f"{missing} ({view.server}).\n{outlook}"
