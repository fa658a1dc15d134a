"""What one console knows, and what its operator has chosen. Panels draw this, and actions change it."""

from collections import deque
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from fleetview.core.model.ids import SourceId
from fleetview.core.model.screen import CellStyle
from fleetview.core.model.source import SourceState
from fleetview.core.model.subscription import Update
from fleetview.core.model.view import FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import Fleet, StartRequest
from fleetview.ui.accounts import Account, Accounts
from fleetview.ui.agent_list import AgentList, ByNeed
from fleetview.ui.answer_guard import AnswerGuard
from fleetview.ui.drafts import Drafts
from fleetview.ui.format.sources import source_label, trouble
from fleetview.ui.jobs import Job
from fleetview.ui.keys import Keymap
from fleetview.ui.lines.scrolling import clamp
from fleetview.ui.lines.styles import BAD, GOOD, WARNING
from fleetview.ui.marks import Marks
from fleetview.ui.roster import Naming, by_worker, is_stale, roster
from fleetview.ui.sources import Sources, is_connecting
from fleetview.ui.tally import Tally
from fleetview.ui.typed_keys import Typing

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


class UiState:
    """The latest update, the selection, the marks and the notices."""

    def __init__(self, keymap: Keymap, submit: Callable[[Job], None], read_only: bool, simulated: bool) -> None:
        self.keymap = keymap
        self.submit = submit
        self.read_only = read_only
        self.simulated = simulated

        self.update = Update(FleetView(at=0.0, server=""))
        self.seconds_since_update = 0.0
        self.sources = Sources(self.view)
        self.accounts = Accounts((), self.sources)
        self.roster: tuple[Pane, ...] = ()
        self._naming = Naming()
        self._by_need = ByNeed()
        self._in_order: Sequence[Pane] = ()
        self.tally = Tally.of(())
        self.panes: dict[str, Pane] = {}  # The roster, by id.
        self.workers: dict[str, Pane] = {}  # And by worker.

        self.agents = AgentList()
        self.filter = ""
        self.grouping = ""
        self.folds_incidents = True

        self.focus = PanelId.FLEET
        self.selected: str | None = None
        self.awaited: str | None = None  # The worker to select once it is listed, unless the operator acts first.
        self.going_to: str | None = None  # The host's pane that gets the terminal, unless the operator acts first.
        self.selected_credential: str | None = None  # An account's key, as are the marks on credentials.
        self.marked = Marks()
        self.marked_credentials: set[str] = set()

        self.away_since: float | None = None  # When the operator's last absence began.
        self.has_shown_digest = False

        self.typing: Typing | None = None
        self.answer_guard = AnswerGuard()
        self.drafts = Drafts()
        self.unstarted: list[StartRequest] = []  # The forms that were cancelled or refused.
        self.under_way = 0  # How many of the operator's requests have yet to end.
        self.restarting: set[str] = set()  # The workers that this console is restarting.
        self._troubled: dict[SourceId, SourceState] = {}  # The sources whose failure has been told.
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
    def chosen(self) -> list[Pane]:
        """The marked panes, or else those under the cursor."""
        if self.marked:
            return [pane for pane in self.roster if pane in self.marked and self.current(pane) is pane]
        return list(self.under_cursor)

    @property
    def targets(self) -> list[Pane]:
        """What an action applies to."""
        return [pane for pane in self.chosen if not is_stale(pane)]

    @property
    def target_accounts(self) -> list[Account]:
        """In their own panel, the marked ones or the one under the cursor. Elsewhere, those of the target panes."""
        names: set[str | None]
        if self.focus is not PanelId.CREDENTIALS:
            names = {pane.credential for pane in self.targets}
        elif self.marked_credentials:
            names = set(self.marked_credentials)
        else:
            names = {self.selected_credential}
        keys = {self.accounts.key_of(name) for name in names if name}
        return [account for account in self.accounts.all if account.key in keys]

    @property
    def lost_in_reach(self) -> list[Worker]:
        return [worker for worker in self.view.lost if worker.source_id not in self.sources.silent]

    def current(self, pane: Pane) -> Pane | None:
        """The same agent as it is listed now. An id is not proof: a restarted tmux gives old ids to new panes."""
        if pane.worker:
            return self.workers.get(pane.worker)
        found = self.panes.get(pane.id)
        return found if found and (found.name == pane.name or found.target == pane.target) else None

    def apply(self, update: Update) -> None:
        is_same_view = update.view is self.view
        self.update = update
        self.seconds_since_update = 0.0
        if not is_same_view:
            self._take_sources()
            self._take_accounts()
        for order in self.drafts.reclaim(update.view.events):
            self.fail(f"Could not prompt {self.sources.name_of(order)}: {order.error}")
        named = self._naming.of(update.view.panes, self.sources, self.accounts)
        listed = roster(update.view, named, self.sources, self.roster, self.restarting)
        if listed != self.roster:
            self._take_roster(listed)

    def _take_sources(self) -> None:
        """A source that fails, and its return, are told once each."""
        were_named = self.sources.are_named
        self.sources = Sources(self.view)
        if self.sources.are_named != were_named:
            self.rebuild_list()
        for source in self.sources.all:
            if source.is_live and source.id in self._troubled:
                del self._troubled[source.id]
                self._keep(f"{source_label(source.id)} is back", GOOD)
        for source in self.sources.silent.values():
            if not is_connecting(source) and self._troubled.get(source.id) is not source.state:
                self._troubled[source.id] = source.state
                self.warn(trouble(source))

    def _take_accounts(self) -> None:
        """An account's key changes when it turns up on another host."""
        self.accounts = Accounts(self.view.credentials, self.sources)
        marked = map(self.accounts.get, self.marked_credentials)
        self.marked_credentials = {account.key for account in marked if account}
        if self.selected_credential:
            self.selected_credential = self.accounts.key_of(self.selected_credential)

    def _take_roster(self, listed: tuple[Pane, ...]) -> None:
        selected = self.pane
        # The cursor may rest on a dead pane that its worker has left behind.
        followed = selected.worker if selected and self.current(selected) is selected else None
        self.marked.follow(self.roster, listed, self.now)
        self.roster = listed
        self._in_order = self._by_need.sorted(listed)
        self.tally = Tally.of(listed)
        self.panes = {pane.id: pane for pane in listed}
        self.workers = by_worker(listed)
        if self.typing:
            self._check_typing(self.typing)
        position = self.position
        if self.awaited or followed:
            self._follow(self.awaited if self.awaited in self.workers else followed)
        self.rebuild_list(position)

    def _check_typing(self, typing: Typing) -> None:
        found = self.panes.get(typing.pane.id)
        if found is None or found.worker != typing.pane.worker:
            typing.pane_has_gone = True
        elif is_stale(found):
            typing.has_been_stale = True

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
        self.agents = AgentList(self._in_order, self.filter, self.grouping, self.folds_incidents, self.accounts)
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
        if self.notice is None or not self.notice.is_kept or self.notice.style == GOOD:
            self.tell(text, style)

    def order(
        self,
        source: SourceId,
        what: str,
        call: Callable[[Fleet], Any],
        on_success: Callable[[Any], None] = lambda _: None,
    ) -> None:
        """Submit a quick job. `what` completes the sentence "Could not ..." if it fails."""
        self.submit(Job(call, on_success, lambda why: self.fail(f"Could not {what}: {why}"), source=source))
