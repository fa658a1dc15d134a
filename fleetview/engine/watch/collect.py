"""The first half of a pass, which has all its I/O: asking the processes, screens and transcripts that may have news."""

from collections.abc import Callable

from fleetview.core.model.enums import State
from fleetview.core.model.errors import TmuxError
from fleetview.core.model.observation import ProcessStatus, TranscriptStatus
from fleetview.engine.context import Context
from fleetview.engine.paneless.panes import NotedRuns
from fleetview.engine.watch.credentials import look_up_credentials
from fleetview.engine.watch.discovery import Discovery
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.launches import describe_launch
from fleetview.engine.watch.liveness import check_liveness
from fleetview.engine.watch.peers import Peers
from fleetview.engine.watch.priorities import Priorities
from fleetview.engine.watch.restore import is_server_alive
from fleetview.engine.watch.schedule import QUIET, Scheduler
from fleetview.engine.watch.screens import ScreenReader
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.engine.watch.transcripts import TranscriptReader
from fleetview.engine.watch.usage import count_unless_it_can_wait
from fleetview.host.environment import git_branch
from fleetview.host.panes import Listing, list_panes
from fleetview.host.tmux import NoServerError
from fleetview.ledger.ledger import Ledger

THOROUGH_EVERY = 30
"""Each quiet agent gets a thorough check once in so many sweeps."""

_THOROUGH_EVERY_AFTER_LIMIT = 3  # someone may be signing in to another account there
_BIND_EVERY = 3  # sweeps, for an agent that was prompted and has no transcript yet
_REBIND_AFTER = 1.0


class Collector:
    """It leaves what it finds on each `TrackedAgent`, and decides nothing."""

    def __init__(self, context: Context, discovery: Discovery, ledger: Ledger) -> None:
        self._context = context
        self._server = context.server
        self._discovery = discovery
        self._ledger = ledger
        self._screens = ScreenReader(context)
        self._transcripts = TranscriptReader(context.intake)
        self.scheduler = Scheduler()
        self.priorities = Priorities()
        self.sweeps = 0
        self.server: str | None = None  # the identity of the last one that was listed; empty if there was none

    @property
    def no_server(self) -> bool:
        return self.server == ""

    def collect(
        self, sweep: bool, may_skip: bool, now: float, monotonic: float, keep_lease: Callable[[], None]
    ) -> bool:
        """Whether it swept. Deaths are seen before screens, and screens before transcripts: the later is the newer."""
        discovery = self._discovery
        to_capture = self.scheduler.due_between_sweeps(monotonic) | self.priorities.rechecks_due(monotonic)
        to_capture &= discovery.by_pane.keys()
        for pane in to_capture:
            if check_liveness(discovery.by_pane[pane], thorough=True, now=now):
                sweep = True  # only tmux knows its exit status, and whether another agent has taken the pane
            discovery.look_behind_wrapper(discovery.by_pane[pane], now)

        to_read = {discovery.by_pane[pane] for pane in to_capture} | self._with_urgent_transcripts(now)
        if sweep:
            skipped = self.priorities.choose_skipped(discovery.by_pane.values()) if may_skip else set()
            to_read |= self._check_all(skipped, now)
            to_capture |= self._list_changed(to_read, skipped, now)
            to_capture &= discovery.by_pane.keys()

        self._screens.read((discovery.by_pane[pane] for pane in to_capture), now)
        self.scheduler.note_captured(to_capture, monotonic, now)

        peers = Peers(discovery.by_pane.values(), NotedRuns(self._ledger), now)
        for tracked in discovery.all:
            if tracked.has_news or tracked.screen.is_fresh or tracked in to_read:
                self._read_files(tracked, peers, sweep, now)
                keep_lease()
        return sweep

    def _with_urgent_transcripts(self, now: float) -> set[TrackedAgent]:
        urgent = {tracked for tracked in self._discovery.all if tracked.transcript.is_behind}
        for tracked in self.priorities.fast_poll:
            awaits_binding = not tracked.transcript.position.is_bound and now - tracked.transcript.bound_at > QUIET
            if self._transcripts.has_grown(tracked) or awaits_binding:
                urgent.add(tracked)
        return urgent

    def _check_all(self, skipped: set[TrackedAgent], now: float) -> set[TrackedAgent]:
        """Returns those whose transcripts have grown."""
        self.sweeps += 1
        grown = set()
        for position, tracked in enumerate(self._discovery.all):
            is_skipped = tracked in skipped
            self._check(tracked, position, is_skipped, now)
            if (tracked.has_news or not is_skipped) and self._transcripts.has_grown(tracked):
                grown.add(tracked)
        return grown

    def _check(self, tracked: TrackedAgent, position: int, is_skipped: bool, now: float) -> None:
        state = tracked.stored.pane.state if tracked.stored.pane else None
        interval = _THOROUGH_EVERY_AFTER_LIMIT if state is State.EXHAUSTED else THOROUGH_EVERY
        is_its_turn = self.sweeps == 1 or (position + self.sweeps) % interval == 0
        # The timers of an active agent run, whether or not anything has changed.
        is_active = not is_skipped and (state is State.WORKING or tracked.shows_live_turn)

        # Neither a zombie nor a suspended process turns its spinner.
        may_have_stopped = is_active and not (tracked.is_busy and tracked.screen.is_moving)
        is_suspended = tracked.liveness.status is ProcessStatus.SUSPENDED
        check_liveness(tracked, thorough=is_its_turn or may_have_stopped or is_suspended, now=now)

        if is_its_turn:
            _read_branch(tracked)
            tracked.credentials.is_current = False
        if is_its_turn or is_active or self._should_try_binding(tracked):
            tracked.has_news = True

    def _should_try_binding(self, tracked: TrackedAgent) -> bool:
        if "binding" in tracked.diagnostics:
            return True
        if tracked.screen.prompted_at is None or self.sweeps % _BIND_EVERY:
            return False
        return tracked.transcript_status is TranscriptStatus.AWAITED

    def _list_changed(self, to_read: set[TrackedAgent], skipped: set[TrackedAgent], now: float) -> set[str]:
        """Take in tmux's list of panes. Returns those that must be captured."""
        listing = self._list_panes()
        self._discovery.update(listing, now)
        by_pane = self._discovery.by_pane
        listed = {pane: tracked.listed for pane, tracked in by_pane.items() if tracked.listed}
        due = self.scheduler.due_in_sweep(listed, listing, now)
        for pane in by_pane.keys() - due:
            by_pane[pane].screen.is_moving = False

        due -= {tracked.run.pane for tracked in skipped if not tracked.has_news}
        due |= {pane for pane, tracked in by_pane.items() if tracked.screen.parsed is None}
        # An idle screen may be older than a transcript that has just grown.
        return due | {tracked.run.pane for tracked in to_read if not tracked.is_busy}

    def _list_panes(self) -> Listing:
        try:
            listing = list_panes(self._server)
        except NoServerError:
            # A server outlives its socket file, and then its panes are out of reach, not gone.
            servers = {tracked.run.server for tracked in self._discovery.by_pane.values()}
            if any(is_server_alive(server) for server in servers):
                raise TmuxError(f"tmux is running, but does not answer on {self._server.socket}") from None
            listing = Listing("", {}, {})
        self.server = listing.server
        return listing

    def _read_files(self, tracked: TrackedAgent, peers: Peers, sweep: bool, now: float) -> None:
        if not tracked.run.left_pane and self._may_have_changed_conversation(tracked, now):
            self._transcripts.bind(tracked, peers, now)
            check_liveness(tracked, thorough=not tracked.shows_live_turn, now=now)
        if tracked.is_gone:
            self._transcripts.bind_as_noted(tracked, peers.noted)
            self._transcripts.follow_handover(tracked, now)
            check_liveness(tracked, thorough=True, now=now)
        if tracked.stored.run_id is None or tracked.has_moved:
            _read_branch(tracked)
        self._transcripts.read(tracked)
        self._transcripts.follow_subagents_if_due(tracked, sweep)
        count_unless_it_can_wait(self._context.intake, tracked, now)
        if tracked.has_news:
            look_up_credentials(tracked, self._ledger)
        if tracked.launch is None and tracked.process and tracked.listed and not tracked.is_gone:
            with isolate_errors(tracked, "launch"):
                tracked.launch = describe_launch(self._context, tracked.agent, tracked.process, tracked.listed)
                tracked.has_news = True

    def _may_have_changed_conversation(self, tracked: TrackedAgent, now: float) -> bool:
        reading = tracked.transcript
        if not reading.position.is_bound and tracked in self.priorities.fast_poll:
            return True

        # No CLI changes conversation in the middle of a turn.
        current = tracked.state.current
        is_in_bound_turn = reading.position.is_bound and current is not None and current.is_open
        if is_in_bound_turn and tracked.is_busy and reading.bound_at > (tracked.screen.prompted_at or 0):
            return False
        return tracked.screen.is_fresh or abs(now - reading.bound_at) >= _REBIND_AFTER


def _read_branch(tracked: TrackedAgent) -> None:
    with isolate_errors(tracked, "branch"):
        tracked.branch = git_branch(tracked.run.cwd)
