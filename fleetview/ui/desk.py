"""The panels together, and the operator's ways of getting about among them."""

from collections.abc import Sequence
from typing import Protocol

from fleetview.ui.dialogs.field import Field
from fleetview.ui.dialogs.orders import review
from fleetview.ui.layout import TABS, Layout
from fleetview.ui.panels.credentials import CredentialsPanel
from fleetview.ui.panels.events import EventsPanel
from fleetview.ui.panels.fleet import FleetPanel
from fleetview.ui.panels.panel import Panel
from fleetview.ui.panels.raw import RawPanel
from fleetview.ui.panels.transcript import TranscriptPanel
from fleetview.ui.panels.wall import Wall
from fleetview.ui.roster import GROUPINGS
from fleetview.ui.session import Place, Session, Typing


class Terminal(Protocol):
    """What only the real terminal can do."""

    def copy_to_clipboard(self, text: str) -> None: ...

    def hand_over(self, command: Sequence[str]) -> None: ...

    def leave(self) -> None: ...


class Desk:
    def __init__(self, session: Session, terminal: Terminal) -> None:
        self.session, self.terminal = session, terminal
        self.layout = Layout()
        self.raw, self.transcript, self.wall = RawPanel(session), TranscriptPanel(session), Wall(session)
        self.credentials, self.events = CredentialsPanel(session), EventsPanel(session)
        self.panels: dict[Place, Panel] = {
            Place.FLEET: FleetPanel(session),
            Place.RAW: self.raw,
            Place.TRANSCRIPT: self.transcript,
            Place.CREDENTIALS: self.credentials,
            Place.EVENTS: self.events,
        }
        self.editing: Field | None = None  # the filter or the search, while it has the keys

    @property
    def focused(self) -> Panel | Wall:
        return self.panels.get(self.session.focus, self.wall)

    @property
    def is_searching(self) -> bool:
        return self.session.focus is Place.TRANSCRIPT and bool(self.transcript.search.text)

    def focus(self, place: Place) -> None:
        self.session.focus = place
        if place in TABS:
            self.layout.tab = place

    def cycle_focus(self, by: int) -> None:
        places = list(self.panels)
        here = places.index(self.session.focus) if self.session.focus in places else -by
        self.focus(places[(here + by) % len(places)])

    def pan(self, by: int) -> None:
        (self.wall if self.session.focus is Place.WALL else self.raw).pan(by)

    def toggle_wall(self) -> None:
        self.layout.zoomed = False
        self.focus(Place.FLEET if self.session.focus is Place.WALL else Place.WALL)

    def toggle_zoom(self) -> None:
        if self.session.focus is Place.WALL:
            self.focus(Place.RAW)
        self.layout.zoomed = not self.layout.zoomed

    def toggle_stacked(self) -> None:
        self.layout.stacked, self.layout.zoomed, self.layout.tab = not self.layout.stacked, False, Place.RAW
        self.focus(Place.FLEET if self.session.focus is Place.WALL else self.session.focus)

    def cycle_grouping(self) -> None:
        order = ["", *GROUPINGS, ""]
        self.session.grouping = order[order.index(self.session.grouping) + 1]
        self.session.relist()

    def toggle_fold(self) -> None:
        if self.session.focus is Place.TRANSCRIPT:
            self.transcript.unfolded = not self.transcript.unfolded
        else:
            self.session.folded = not self.session.folded
            self.session.relist()

    def start_filter(self) -> None:
        self.editing = self.transcript.search if self.session.focus is Place.TRANSCRIPT else self.session.filter

    def go_to_next(self, step: int) -> None:
        session = self.session
        if self.is_searching:
            self.transcript.find(-step)
        elif pane := session.roster.next_in_need(session.selected, step):
            session.selected = pane.id
            if session.focus in (Place.CREDENTIALS, Place.EVENTS):
                self.layout.tab = Place.RAW
                self.focus(Place.FLEET)
        else:
            session.tell("No agent that the filter shows needs you" if session.filter.text else "No agent needs you")

    def open(self) -> None:
        session = self.session
        if session.focus is Place.CREDENTIALS:
            for credential in session.view.credentials:
                if credential.name == session.selected_credential:
                    review(session, credential)
        elif session.focus is Place.EVENTS:
            self.reveal(self.events.chosen_pane)
        elif session.focus is Place.FLEET and len(session.under_cursor) > 1:
            self.toggle_fold()
        else:
            self.focus(Place.FLEET if session.focus is Place.WALL else Place.TRANSCRIPT)

    def reveal(self, pane: str | None) -> None:
        if pane not in self.session.panes:
            self.session.refuse("There is no pane to show for that")
            return
        if pane not in self.session.roster.stop_of:
            self.session.filter.clear()
        self.session.selected, self.session.folded = pane, self.session.folded and not self.session.panes[pane].incident
        self.session.relist()
        self.layout.tab = Place.RAW
        self.focus(Place.FLEET)

    def back(self) -> None:
        """Undo one thing, the most local first."""
        session = self.session
        if self.is_searching:
            self.transcript.search.clear()
        elif self.layout.zoomed:
            self.layout.zoomed = False
        elif session.marked or session.marked_credentials:
            session.marked, session.marked_credentials = set(), set()
        elif session.filter.text and session.focus in (Place.FLEET, Place.WALL):
            session.filter.clear()
            session.relist()
        else:
            self.focus(Place.FLEET)

    def mark(self, everything: bool) -> None:
        session = self.session
        if session.focus is Place.CREDENTIALS:
            listed = [credential.name for credential in session.view.credentials]
            marks = session.marked_credentials
            chosen = {name for name in listed if everything or name == session.selected_credential}
        else:
            marks = session.marked
            chosen = {pane.id for pane in (session.roster.panes if everything else session.under_cursor)}
        (marks.difference_update if chosen <= marks else marks.update)(chosen)
        if not everything and session.focus in (Place.FLEET, Place.CREDENTIALS):
            self.focused.move(1)

    def start_typing(self) -> None:
        if pane := self.session.pane:
            self.session.typing = Typing(pane)
            self.raw.follow()

    def stop_typing(self) -> None:
        self.session.typing = None
        self.session.relist()
