"""What one console knows, and what its operator has chosen. Panels draw this, and actions change it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from fleetview.core.model.screen import CellStyle
from fleetview.core.model.subscription import Update
from fleetview.core.model.view import Credential, FleetView, Pane
from fleetview.engine.fleet import Fleet, StartRequest
from fleetview.ui.agent_list import AgentList
from fleetview.ui.answer_guard import AnswerGuard
from fleetview.ui.drafts import Drafts
from fleetview.ui.jobs import Job
from fleetview.ui.keys import Keymap
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import BAD, GOOD, WARNING
from fleetview.ui.marks import Marks
from fleetview.ui.roster import by_worker, roster

STALE_AFTER = 4.0  # Seconds without an update.


class PanelId(StrEnum):
    """A part of the screen that can have the focus. The value is its title."""

    FLEET = "Fleet"
    RAW = "Raw"
    TRANSCRIPT = "Transcript"
    CREDENTIALS = "Credentials"
    EVENTS = "Events"
    WALL = "Wall"


class Notice(NamedTuple):
    """A message to the operator, which is shown for a few seconds."""

    text: str
    style: CellStyle
    at: float
    is_kept: bool = False  # It is shown for longer, and stays among the events.

    @property
    def is_failure(self) -> bool:
        return self.style == BAD


@dataclass(slots=True)
class Typing:
    """Keys go to the pane that was selected when typing began, and to none once it has gone."""

    pane: Pane
    pane_has_gone: bool = False
    key_has_failed: bool = False

    def send(self, fleet: Fleet, keys: str) -> None:
        """After one key has failed none follows, or the pane would get half a line, and its `enter` long after."""
        if self.key_has_failed:
            return
        try:
            fleet.type(self.pane.ref, keys)
        except Exception:
            self.key_has_failed = True
            raise


class UiState:
    """The latest update, the selection, the marks and the notices."""

    def __init__(self, keymap: Keymap, submit: Callable[[Job], None], read_only: bool, simulated: bool) -> None:
        self.keymap = keymap
        self.submit = submit
        self.read_only = read_only
        self.simulated = simulated

        self.update = Update(FleetView(at=0.0, server=""))
        self.seconds_since_update = 0.0
        self.roster: tuple[Pane, ...] = ()
        self.panes: dict[str, Pane] = {}  # The roster, by id.
        self.workers: dict[str, Pane] = {}  # And by worker.

        self.agents = AgentList()
        self.filter = ""
        self.grouping = ""
        self.folds_incidents = True

        self.focus = PanelId.FLEET
        self.selected: str | None = None
        self.awaited: str | None = None  # The worker to select once it is listed, unless the operator acts first.
        self.selected_credential: str | None = None
        self.marked = Marks()
        self.marked_credentials: set[str] = set()

        self.typing: Typing | None = None
        self.answer_guard = AnswerGuard()
        self.drafts = Drafts()
        self.unstarted: list[StartRequest] = []  # The forms that were cancelled or refused.
        self.under_way = 0  # How many of the operator's requests have yet to end.
        self.restarting: set[str] = set()  # The workers that this console is restarting.
        self.notice: Notice | None = None
        self.kept_notices: deque[Notice] = deque(maxlen=200)

    @property
    def view(self) -> FleetView:
        return self.update.view

    @property
    def now(self) -> float:
        return self.view.at

    @property
    def stale_reason(self) -> str | None:
        """Why what is shown may be out of date, or None while it is live."""
        if self.view.stale:
            return self.view.stale
        return "tmux or the disk is not answering" if self.seconds_since_update > STALE_AFTER else None

    @property
    def pane(self) -> Pane | None:
        """The selected pane."""
        return self.panes.get(self.selected or "")

    @property
    def position(self) -> int:
        """The number of the selected row, among those that can be selected."""
        return self.agents.position.get(self.selected or "", 0)

    @property
    def under_cursor(self) -> tuple[Pane, ...]:
        """The selected pane, or all the panes of the folded incident that it is in."""
        if self.selected in self.agents.position and self.focus is not PanelId.WALL:
            return self.agents.selectable_rows[self.position].panes
        return (self.pane,) if self.pane else ()

    @property
    def targets(self) -> list[Pane]:
        """What an action applies to: the marked panes, or else those under the cursor."""
        if self.marked:
            return [pane for pane in self.roster if pane in self.marked and self.current(pane) is pane]
        return list(self.under_cursor)

    @property
    def target_credentials(self) -> list[Credential]:
        """In their own panel, the marked ones or the one under the cursor. Elsewhere, those of the target panes."""
        names: set[str | None]
        if self.focus is not PanelId.CREDENTIALS:
            names = {pane.credential for pane in self.targets}
        elif self.marked_credentials:
            names = set(self.marked_credentials)
        else:
            names = {self.selected_credential}
        return [credential for credential in self.view.credentials if credential.name in names]

    def current(self, pane: Pane) -> Pane | None:
        """The same agent as it is listed now. An id is not proof: a restarted tmux gives old ids to new panes."""
        if pane.worker:
            return self.workers.get(pane.worker)
        found = self.panes.get(pane.id)
        return found if found and (found.name == pane.name or found.target == pane.target) else None

    def apply(self, update: Update) -> None:
        self.update = update
        self.seconds_since_update = 0.0
        self.marked_credentials &= {credential.name for credential in update.view.credentials}
        for order in self.drafts.reclaim(update.view.events):
            self.fail(f"Could not prompt {order.name}: {order.error}")
        listed = roster(update.view, self.roster, self.restarting)
        if listed != self.roster:
            self._take_roster(listed)

    def _take_roster(self, listed: tuple[Pane, ...]) -> None:
        selected = self.pane
        # The cursor may rest on a dead pane that its worker has left behind.
        followed = selected.worker if selected and self.current(selected) is selected else None
        self.marked.follow(self.roster, listed, self.now)
        self.roster = listed
        self.panes = {pane.id: pane for pane in listed}
        self.workers = by_worker(listed)
        if self.typing and not self._is_still_there(self.typing.pane):
            self.typing.pane_has_gone = True
        position = self.position
        if self.awaited or followed:
            self._follow(self.awaited if self.awaited in self.workers else followed)
        self.rebuild_list(position)

    def _is_still_there(self, pane: Pane) -> bool:
        found = self.panes.get(pane.id)
        return found is not None and found.worker == pane.worker

    def _follow(self, worker: str | None) -> None:
        pane = self.workers.get(worker or "")
        if pane is None:
            self.awaited = self.awaited or worker
            return
        self.selected = pane.id
        if worker == self.awaited:
            self.awaited = None

    def set_filter(self, words: str) -> None:
        self.filter = words
        self.rebuild_list()

    def rebuild_list(self, previous_position: int | None = None) -> None:
        """The selection follows its worker. Only when that has left the list does it fall to a neighbour."""
        if previous_position is None:
            previous_position = self.position
        self.agents = AgentList(self.roster, self.filter, self.grouping, self.folds_incidents)
        if self.selected not in self.agents.position and not self.typing:
            self._select_position(previous_position)

    def move_selection(self, by: int) -> None:
        self._select_position(self.position + by)

    def _select_position(self, position: int) -> None:
        rows = self.agents.selectable_rows
        if not rows:
            self.selected = None
            return
        self.selected = rows[clamp(position, 0, len(rows) - 1)].panes[0].id

    def tell(self, text: str, style: CellStyle = GOOD) -> None:
        self.notice = Notice(text, style, self.now)

    def refuse(self, text: str) -> None:
        self.tell(text, WARNING)

    def fail(self, text: str) -> None:
        """A failure also stays among the events, because the next notice may come before it has been read."""
        self._keep(text, BAD)

    def warn(self, text: str) -> None:
        """For what was done, but not in full. It is kept as a failure is."""
        self._keep(text, WARNING)

    def _keep(self, text: str, style: CellStyle) -> None:
        self.notice = Notice(text, style, self.now, is_kept=True)
        self.kept_notices.append(self.notice)

    def report(self, text: str, style: CellStyle = GOOD) -> None:
        """Tell how a job has ended, unless that would hide a failure or a warning."""
        if self.notice is None or not self.notice.is_kept:
            self.tell(text, style)

    def order(
        self, what: str, call: Callable[[Fleet], Any], on_success: Callable[[Any], None] = lambda _: None
    ) -> None:
        """Submit a quick job. `what` completes the sentence "Could not ..." if it fails."""
        self.submit(Job(call, on_success, lambda why: self.fail(f"Could not {what}: {why}")))
