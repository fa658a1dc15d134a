"""The first half of a pass, which has all its I/O: asking the processes, screens and transcripts that may have news."""

from collections.abc import Callable, Iterable
from math import inf

from fleetview.core.model.enums import State
from fleetview.core.model.errors import TmuxError
from fleetview.core.model.observation import ProcessStatus, TranscriptStatus
from fleetview.engine.context import Context
from fleetview.engine.paneless.panes import NotedRuns
from fleetview.engine.watch.credentials import look_up_credentials
from fleetview.engine.watch.crowd import Crowd
from fleetview.engine.watch.discovery import Discovery
from fleetview.engine.watch.glances import Glances
from fleetview.engine.watch.holders import Holders
from fleetview.engine.watch.isolation import isolate_errors
from fleetview.engine.watch.launches import describe_launch
from fleetview.engine.watch.liveness import check_liveness
from fleetview.engine.watch.peers import Peers
from fleetview.engine.watch.priorities import Priorities, has_no_timer_due, is_plainly_at_rest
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
_GROUP_GIVES_WAY = 0.2  # seconds for which it waits, rather than make a sweep longer


class Collector:
    """It leaves what it finds on each `TrackedAgent`, and decides nothing."""

    def __init__(self, context: Context, discovery: Discovery, ledger: Ledger) -> None:
        self._context = context
        self._server = context.server
        self._discovery = discovery
        self._ledger = ledger
        self._screens = ScreenReader(context)
        self._transcripts = TranscriptReader(context.intake)
        self._holders = Holders(discovery.all)
        self._listing: Listing | None = None
        self._crowd = Crowd()
        self._glances = Glances(context)
        self.scheduler = Scheduler()
        self.priorities = Priorities()
        self.sweeps = 0
        self.looked_at: list[TrackedAgent] = []  # in the last pass
        self.server: str | None = None  # the identity of the last one that was listed; empty if there was none

    @property
    def no_server(self) -> bool:
        return self.server == ""

    @property
    def next_look(self) -> float:
        """When a screen is next due between sweeps, by the monotonic clock."""
        next_recheck = min(self.priorities.needs_recheck.values(), default=inf)
        return min(self.scheduler.next_capture, self._crowd.next_turn, self._glances.next_glance, next_recheck)

    def collect(
        self, sweep: bool, may_skip: bool, now: float, monotonic: float, keep_lease: Callable[[], None]
    ) -> bool:
        """Whether it swept. Deaths are seen before screens, and screens before transcripts: the later is the newer."""
        discovery = self._discovery
        group = self._group_that_is_due(monotonic - _GROUP_GIVES_WAY if sweep else monotonic)
        urgent = self._urgent_screens(may_skip, monotonic)
        to_read = urgent | group
        for tracked in to_read:
            if check_liveness(tracked, thorough=tracked in urgent, now=now):
                sweep = True  # only tmux knows its exit status, and whether another agent has taken the pane
            discovery.look_behind_wrapper(tracked, now)
        for tracked in group:
            self._run_timers(tracked, now)

        to_capture = {tracked.run.pane for tracked in to_read}
        to_read |= self._with_urgent_transcripts(now)
        if sweep:
            at_work = filter(self.priorities.is_plainly_at_work, discovery.by_pane.values()) if may_skip else ()
            skipped = self._crowd.regroup(at_work, self.scheduler.sweep_interval, monotonic)
            grown, thorough = self._check_all(skipped, now)
            to_capture |= self._list_changed(to_read | grown, skipped, now)
            # The crowd's files are read in its own turns, just after its screens.
            to_read |= grown | (thorough - skipped)

        self._screens.read(self._in_panes(to_capture), now)
        self.scheduler.note_captured(to_capture, now)
        self._listen()
        if sweep:
            self._glances.plan(self._in_panes(self.scheduler.unheard), self._context.clock.monotonic())

        peers = Peers(discovery.by_pane.values(), NotedRuns(self._ledger), now)
        self.looked_at = [each for each in discovery.all if each.has_news or each.screen.is_fresh or each in to_read]
        for tracked in self.looked_at:
            self._read_files(tracked, peers, sweep or tracked in group, now)
            keep_lease()
        self._listen()
        return sweep

    def _listen(self) -> None:
        self.scheduler.listen(self._context.clock.monotonic())

    def _in_panes(self, panes: Iterable[str]) -> set[TrackedAgent]:
        by_pane = self._discovery.by_pane
        return {by_pane[pane] for pane in panes if pane in by_pane}

    def _group_that_is_due(self, monotonic: float) -> set[TrackedAgent]:
        return self._in_panes(tracked.run.pane for tracked in self._crowd.take_turn(monotonic))

    def _urgent_screens(self, may_skip: bool, monotonic: float) -> set[TrackedAgent]:
        """Those that may have stopped working, or begun to."""
        panes = self._glances.changed_panes(monotonic) if may_skip else set()
        self._listen()
        panes |= self.scheduler.due_between_sweeps() | self.priorities.rechecks_due(monotonic)
        return self._in_panes(panes)

    def _with_urgent_transcripts(self, now: float) -> set[TrackedAgent]:
        urgent = {tracked for tracked in self._discovery.all if tracked.transcript.is_behind}
        for tracked in self.priorities.fast_poll:
            awaits_binding = not tracked.transcript.position.is_bound and now - tracked.transcript.bound_at > QUIET
            if self._transcripts.has_grown(tracked) or awaits_binding:
                urgent.add(tracked)
        return urgent

    def _check_all(self, skipped: set[TrackedAgent], now: float) -> tuple[set[TrackedAgent], set[TrackedAgent]]:
        """Returns those whose transcripts have grown, and those whose turn it is for a thorough check."""
        self.sweeps += 1
        grown = set()
        thorough = set()
        for position, tracked in enumerate(self._discovery.all):
            pane = tracked.stored.pane
            state = pane.state if pane else None
            interval = _THOROUGH_EVERY_AFTER_LIMIT if state is State.EXHAUSTED else THOROUGH_EVERY
            is_skipped = tracked in skipped
            if self.sweeps == 1 or (position + self.sweeps) % interval == 0:
                self._check_thoroughly(tracked, now)
                thorough.add(tracked)
            else:
                self._check(tracked, not is_skipped and (state is State.WORKING or tracked.shows_live_turn), now)
            if (tracked.has_news or not is_skipped) and self._transcripts.has_grown(tracked):
                grown.add(tracked)
        return grown, thorough

    def _check(self, tracked: TrackedAgent, is_active: bool, now: float) -> None:
        # Neither a zombie nor a suspended process turns its spinner.
        may_have_stopped = is_active and not tracked.is_spinning
        is_suspended = tracked.liveness.status is ProcessStatus.SUSPENDED
        check_liveness(tracked, may_have_stopped or is_suspended, now)
        if is_active:
            self._run_timers(tracked, now)
        if self._should_try_binding(tracked):
            tracked.has_news = True

    def _check_thoroughly(self, tracked: TrackedAgent, now: float) -> None:
        """Its binding and its credential are looked up again when its files are read."""
        check_liveness(tracked, thorough=True, now=now)
        _read_branch(tracked)
        tracked.credentials.is_current = False
        if self.priorities.is_plainly_at_work(tracked):
            self._run_timers(tracked, now)
        elif not is_plainly_at_rest(tracked) or self._context.rules.problems(tracked.agent.name):
            tracked.has_news = True

    def _run_timers(self, tracked: TrackedAgent, now: float) -> None:
        """The timers of an active agent run, whether or not anything has changed."""
        timers = self._context.settings.timers
        if not (self.priorities.is_plainly_at_work(tracked) and has_no_timer_due(tracked, now, timers)):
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
        self._listen()
        self._discovery.update(listing, now)
        by_pane = self._discovery.by_pane
        listed = {pane: tracked.listed for pane, tracked in by_pane.items() if tracked.listed}
        due = self.scheduler.due_in_sweep(listed, listing, now)
        for pane in by_pane.keys() - due:
            by_pane[pane].screen.is_moving = False

        due -= {tracked.run.pane for tracked in skipped if not tracked.has_news}
        due |= self.scheduler.due_between_sweeps()
        due |= {pane for pane, tracked in by_pane.items() if tracked.screen.parsed is None}
        # An idle screen may be older than a transcript that has just grown.
        return due | {tracked.run.pane for tracked in to_read if not tracked.is_busy}

    def _list_panes(self) -> Listing:
        try:
            listing = list_panes(self._server, self._listing)
        except NoServerError:
            # A server outlives its socket file, and then its panes are out of reach, not gone.
            servers = {tracked.run.server for tracked in self._discovery.by_pane.values()}
            if any(is_server_alive(server) for server in servers):
                raise TmuxError(f"tmux is running, but does not answer on {self._server.socket}") from None
            listing = Listing("", {}, {})
        self.server = listing.server
        self._listing = listing
        return listing

    def _read_files(self, tracked: TrackedAgent, peers: Peers, is_routine: bool, now: float) -> None:
        if tracked.run.left_pane:
            self._holders.update(tracked)
        elif self._may_have_changed_conversation(tracked, now):
            self._transcripts.bind(tracked, peers, now)
            self._holders.note_sharing(tracked)
            check_liveness(tracked, thorough=not tracked.shows_live_turn, now=now)
        if tracked.is_gone:
            self._transcripts.bind_as_noted(tracked, peers.noted)
            self._transcripts.follow_handover(tracked, now)
            check_liveness(tracked, thorough=True, now=now)
        if tracked.stored.run_id is None or tracked.has_moved:
            _read_branch(tracked)
        self._transcripts.read(tracked)
        self._transcripts.follow_subagents_if_due(tracked, is_routine)
        count_unless_it_can_wait(self._context.intake, tracked, now)
        if tracked.spending.responses:
            tracked.has_news = True
        if tracked.has_news or not tracked.credentials.is_current:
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
        branch = git_branch(tracked.run.cwd)
        if branch != tracked.branch:
            tracked.branch = branch
            tracked.has_news = True
