"""The operator's ways of getting about among the panels."""

from collections.abc import Sequence

from fleetview.core.model.view import Pane
from fleetview.ui.actions.reach import reaches
from fleetview.ui.agent_list import GROUPINGS
from fleetview.ui.format.sources import name_sources
from fleetview.ui.panels.credentials import CredentialsPanel
from fleetview.ui.panels.events import EventsPanel
from fleetview.ui.panels.fleet import FleetPanel
from fleetview.ui.panels.layout import TABS, Layout
from fleetview.ui.panels.panel import Panel
from fleetview.ui.panels.raw import RawPanel
from fleetview.ui.panels.transcript import TranscriptPanel
from fleetview.ui.panels.wall import Wall
from fleetview.ui.roster import is_stale
from fleetview.ui.state import PanelId, UiState
from fleetview.ui.typed_keys import Typing


class Navigation:
    """Holds the panels and their layout, and moves the focus, the selection and the marks among them."""

    def __init__(self, state: UiState) -> None:
        self.state = state
        self.layout = Layout()
        self.raw = RawPanel(state)
        self.transcript = TranscriptPanel(state)
        self.credentials = CredentialsPanel(state)
        self.events = EventsPanel(state)
        self.wall = Wall(state)
        self.panels: dict[PanelId, Panel] = {
            PanelId.FLEET: FleetPanel(state),
            PanelId.RAW: self.raw,
            PanelId.TRANSCRIPT: self.transcript,
            PanelId.CREDENTIALS: self.credentials,
            PanelId.EVENTS: self.events,
        }

    @property
    def focused(self) -> Panel | Wall:
        return self.panels.get(self.state.focus, self.wall)

    @property
    def is_searching(self) -> bool:
        return self.state.focus is PanelId.TRANSCRIPT and bool(self.transcript.search)

    def focus(self, panel: PanelId) -> None:
        self.state.focus = panel
        if panel in TABS:
            self.layout.tab = panel

    def cycle_focus(self, by: int) -> None:
        if self.state.focus is PanelId.WALL:
            self.focus(PanelId.FLEET)
            return
        order = list(self.panels)
        self.focus(order[(order.index(self.state.focus) + by) % len(order)])

    def move(self, by: int) -> None:
        self.focused.move(by)

    def move_pages(self, by: int) -> None:
        self.focused.move(by * self.focused.page)

    def pan(self, by: int) -> None:
        if self.state.focus is PanelId.WALL:
            self.wall.pan(by)
        else:
            self.raw.pan(by)

    def toggle_wall(self) -> None:
        self.layout.zoomed = False
        self.focus(PanelId.FLEET if self.state.focus is PanelId.WALL else PanelId.WALL)

    def toggle_zoom(self) -> None:
        if self.state.focus is PanelId.WALL:
            self.focus(PanelId.RAW)
        self.layout.zoomed = not self.layout.zoomed

    def toggle_stacked(self) -> None:
        self.layout.stacked = not self.layout.stacked
        self.layout.zoomed = False
        self.layout.tab = PanelId.RAW
        self.focus(PanelId.FLEET if self.state.focus is PanelId.WALL else self.state.focus)

    def cycle_grouping(self) -> None:
        offers_host = self.state.sources.are_named or self.state.grouping == "host"
        order = ["", *(grouping for grouping in GROUPINGS if grouping != "host" or offers_host)]
        self.state.grouping = order[(order.index(self.state.grouping) + 1) % len(order)]
        self.state.rebuild_list()

    def toggle_fold(self) -> None:
        if self.state.focus is PanelId.TRANSCRIPT:
            self.transcript.unfolded = not self.transcript.unfolded
        else:
            self.state.folds_incidents = not self.state.folds_incidents
            self.state.rebuild_list()

    def go_to_next(self, step: int) -> None:
        """Go to the next agent in need, or to the next match of a search, which starts from the transcript's end."""
        state = self.state
        if self.is_searching:
            self.transcript.find(-step)
            return
        pane = state.agents.next_in_need(state.selected, step)
        if pane is None:
            self._tell_none_in_need()
            return
        state.selected = pane.id
        if state.focus in (PanelId.CREDENTIALS, PanelId.EVENTS):
            self._show_selected_pane()

    def _tell_none_in_need(self) -> None:
        state = self.state
        nobody = "No agent that the filter shows needs you" if state.filter else "No agent needs you"
        if state.sources.silent:
            state.refuse(f"{nobody}, but there is no news from {name_sources(state.sources.silent)}")
        else:
            state.tell(nobody)

    def enter(self) -> None:
        """Go to what the cursor is on."""
        focus = self.state.focus
        if focus is PanelId.EVENTS:
            self.reveal(self.events.selected_pane)
        elif focus is PanelId.FLEET and len(self.state.under_cursor) > 1:
            self.toggle_fold()
        elif focus is PanelId.WALL:
            self.focus(PanelId.FLEET)
        else:
            self.focus(PanelId.TRANSCRIPT)

    def reveal(self, pane_id: str | None) -> None:
        """Select a pane, whatever hides it."""
        state = self.state
        pane = state.panes.get(pane_id or "")
        if pane is None:
            state.refuse("There is no pane to show for that")
            return
        if pane.id not in state.agents.position:
            state.filter = ""
        if pane.incident:
            state.folds_incidents = False
        state.selected = pane.id
        state.rebuild_list()
        self._show_selected_pane()

    def _show_selected_pane(self) -> None:
        self.layout.tab = PanelId.RAW
        self.focus(PanelId.FLEET)

    def back(self) -> None:
        """Undo one thing, the most local first."""
        state = self.state
        if self.is_searching:
            self.transcript.search_for("")
        elif self.layout.zoomed:
            self.layout.zoomed = False
        elif state.marked or state.marked_credentials:
            state.marked.clear()
            state.marked_credentials.clear()
        elif state.filter and state.focus in (PanelId.FLEET, PanelId.WALL):
            state.set_filter("")
        else:
            self.focus(PanelId.FLEET)

    def mark(self) -> None:
        state = self.state
        if state.focus is PanelId.CREDENTIALS:
            account = self.credentials.selected
            if account:
                _toggle(state.marked_credentials, {account.key})
        else:
            self._toggle_marks(state.under_cursor)
        if state.focus in (PanelId.FLEET, PanelId.CREDENTIALS):
            self.move(1)

    def mark_all(self) -> None:
        state = self.state
        if state.focus is PanelId.CREDENTIALS:
            _toggle(state.marked_credentials, {account.key for account in state.accounts.all})
        else:
            self._toggle_marks(state.agents.panes)

    def _toggle_marks(self, panes: Sequence[Pane]) -> None:
        """A stale agent can lose its mark, but gets none."""
        marks = self.state.marked
        markable = [pane for pane in panes if pane in marks or not is_stale(pane)]
        is_unmarking = bool(markable) and all(pane in marks for pane in markable)
        if is_unmarking or reaches(self.state, panes):
            marks.toggle(markable)

    def start_typing(self, pane: Pane) -> None:
        self.state.typing = Typing(pane)
        self.raw.follow()

    def stop_typing(self) -> None:
        self.state.typing = None
        self.state.rebuild_list()


def _toggle(marks: set[str], names: set[str]) -> None:
    """Mark them all, or unmark them if they all are marked already."""
    if names <= marks:
        marks.difference_update(names)
    else:
        marks.update(names)
