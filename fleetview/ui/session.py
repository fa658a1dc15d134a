"""What one console knows and what its operator has chosen. Panels draw this, and actions change it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from fleetview.core.model.screen import CellStyle
from fleetview.core.model.view import Credential, FleetView, Pane
from fleetview.engine.fleet import Fleet
from fleetview.ui.dialogs.dialog import Dialog
from fleetview.ui.dialogs.field import Field
from fleetview.ui.draw.inks import BAD, GOOD, WARNING
from fleetview.ui.errands import Errand
from fleetview.ui.feed import News
from fleetview.ui.keys import Keymap
from fleetview.ui.roster import Roster


class Place(StrEnum):
    FLEET = "Fleet"
    RAW = "Raw"
    TRANSCRIPT = "Transcript"
    CREDENTIALS = "Credentials"
    EVENTS = "Events"
    WALL = "Wall"


class Notice(NamedTuple):
    text: str
    ink: CellStyle
    at: float


@dataclass(slots=True)
class Typing:
    """Keys go to the pane that was named when typing began, and to none once it has gone."""

    pane: Pane
    lost: bool = False
    broken: bool = False

    def send(self, fleet: Fleet, keys: str) -> None:
        """After one key has failed none follows, or the pane would get half a line, and its `enter` long after."""
        try:
            if not self.broken:
                fleet.type(self.pane.id, keys)
        except Exception:
            self.broken = True
            raise


class Session:
    def __init__(self, keymap: Keymap, submit: Callable[[Errand], None], read_only: bool, simulated: bool) -> None:
        self.keymap, self.submit, self.read_only, self.simulated = keymap, submit, read_only, simulated
        self.news = News(FleetView(at=0.0, server=""))
        self.silent_for = 0.0  # seconds since the last news
        self.panes: dict[str, Pane] = {}
        self.roster = Roster()
        self.filter = Field()
        self.grouping = ""
        self.folded = True
        self.selected: str | None = None
        self.selected_credential: str | None = None
        self.marked: set[str] = set()
        self.marked_credentials: set[str] = set()
        self.focus = Place.FLEET
        self.dialog: Dialog | None = None
        self.typing: Typing | None = None
        self.draft = ""  # a prompt that was not delivered
        self.under_way = 0  # slow errands
        self.notice: Notice | None = None
        self.failures: deque[Notice] = deque(maxlen=50)

    @property
    def view(self) -> FleetView:
        return self.news.view

    @property
    def now(self) -> float:
        return self.view.at

    @property
    def pane(self) -> Pane | None:
        return self.panes.get(self.selected or "")

    @property
    def targets(self) -> list[Pane]:
        """The marked panes, or else those of the row under the cursor."""
        if self.marked:
            return [pane for pane in self.view.panes if pane.id in self.marked]
        return list(self.under_cursor)

    @property
    def under_cursor(self) -> tuple[Pane, ...]:
        stop = self.roster.stop_of.get(self.selected or "")
        if stop is None or self.focus is Place.WALL:
            return (self.pane,) if self.pane else ()
        return self.roster.stops[stop].panes

    @property
    def target_credentials(self) -> list[Credential]:
        """In their own panel, the marked ones or the one under the cursor; elsewhere, those of the target panes."""
        if self.focus is Place.CREDENTIALS:
            names = set[str | None](self.marked_credentials) or {self.selected_credential}
        else:
            names = {pane.credential for pane in self.targets}
        return [credential for credential in self.view.credentials if credential.name in names]

    def take(self, news: News) -> None:
        changed = news.view.panes != self.view.panes
        self.news, self.silent_for = news, 0.0
        self.marked_credentials &= {credential.name for credential in news.view.credentials}
        if changed:
            self.panes = {pane.id: pane for pane in news.view.panes}
            self.marked &= self.panes.keys()
            if self.typing and self.typing.pane.id not in self.panes:
                self.typing.lost = True
            self.relist()

    def relist(self) -> None:
        """The selection follows its pane. Only when that has left the list does it fall to a neighbour."""
        was_at = self.roster.stop_of.get(self.selected or "", 0)
        self.roster = Roster(self.view.panes, self.filter.text, self.grouping, self.folded)
        if self.selected not in self.roster.stop_of and not self.typing:
            self.select_stop(was_at)

    def select_stop(self, number: int) -> None:
        stops = self.roster.stops
        self.selected = stops[max(0, min(number, len(stops) - 1))].panes[0].id if stops else None

    def step(self, by: int) -> None:
        self.select_stop(self.roster.stop_of.get(self.selected or "", 0) + by)

    def tell(self, text: str, ink: CellStyle = GOOD) -> None:
        self.notice = Notice(text, ink, self.now)

    def refuse(self, text: str) -> None:
        self.tell(text, WARNING)

    def fail(self, text: str) -> None:
        """It stays among the events, because the next notice may come before this one has been read."""
        self.notice = Notice(text, BAD, self.now)
        self.failures.append(self.notice)

    def order(self, what: str, job: Callable[[Fleet], Any], done: Callable[[Any], None] = lambda _: None) -> None:
        self.submit(Errand(job, done, lambda why: self.fail(f"Could not {what}: {why}")))
