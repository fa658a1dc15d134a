"""What every bordered panel can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.format.phrases import clock
from fleetview.ui.format.sources import name_sources, source_label
from fleetview.ui.lines.styles import MUTED, WARNING
from fleetview.ui.lines.text import safe_span
from fleetview.ui.roster import is_lost, is_stale
from fleetview.ui.sources import is_remote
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
    if state.sources.silent:
        silent = name_sources(state.sources.silent)
        return f"No agent is in sight, but there is no news from {silent}.\n{state.keymap.label('hosts')} shows why."
    place = ", ".join(state.sources.hosts) if state.sources.are_named else view.server
    missing = "No tmux server is running" if view.no_server else "No agent is running in tmux"
    if state.read_only:
        outlook = "Agents appear here as soon as they start."
    else:
        outlook = f"Press {state.keymap.label('start')} to start an agent. Any that you start in tmux appears here too."
    return f"{missing} ({place}).\n{outlook}\n`fleetview demo` shows a simulated fleet."


def why_no_screen(state: UiState, pane: Pane) -> str:
    """Of a worker that has no pane."""
    if is_stale(pane):
        return why_no_news(pane)
    if not is_lost(pane):
        return f"{pane.name} is being restarted."
    key = state.keymap.label
    remedy = "" if state.read_only else f"{key('restart')} restarts it, in the same conversation.\n"
    return f"{pane.name} has no pane.\n{remedy}{key('turns')} lists its turns."


def why_no_news(pane: Pane) -> str:
    """Of a stale pane whose screen or conversation had not arrived."""
    return f"This shows again once {source_label(pane.source_id)} is back."


def why_no_picture(state: UiState, pane: Pane) -> str:
    """It is empty while a picture may still be on its way. A failure is shown only where it must be this source's."""
    if is_stale(pane):
        return why_no_news(pane)
    update = state.update
    mirrored = (state.panes.get(pane_id) for pane_id in update.subscription.mirrors)
    sources = {other.source_id for other in mirrored if other}
    return update.screen_failure if sources == {pane.source_id} or len(state.sources.all) == 1 else ""


def arrival_note(pane: Pane) -> Line:
    """For the bottom edge of a panel that has nothing to show yet."""
    if is_stale(pane) or not is_remote(pane.source_id):
        return ()
    return (safe_span(f"waiting for {pane.host}…", MUTED),)


def stale_note(pane: Pane, now: float) -> Line:
    """For the bottom edge of a panel, in the place of "following"."""
    return () if pane.stale_since is None else (Span(f"as of {clock(pane.stale_since, now, seconds=True)}", WARNING),)
