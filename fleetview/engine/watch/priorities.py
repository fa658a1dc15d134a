"""The agents whose verdict cannot wait for the next sweep, and those that need less than each sweep gives."""

from collections.abc import Iterable

from fleetview.core.model.enums import Activity, Cause, State
from fleetview.core.model.observation import SECOND_LOOK, STILL, Timers, TranscriptStatus
from fleetview.core.model.turn import Phase
from fleetview.engine.watch.tracked import TrackedAgent

_RECHECK_FOR = 1.5 * STILL
_SHORT_RUN = 5.0
_QUICK_RECEIPT = 2.0


class Priorities:
    """It is brought up to date after each commit."""

    def __init__(self) -> None:
        self.needs_recheck: dict[TrackedAgent, float] = {}  # each with the monotonic time of its next capture
        self.fast_poll: set[TrackedAgent] = set()  # their transcripts are checked many times a second

    def is_plainly_at_work(self, tracked: TrackedAgent) -> bool:
        """Its screen and its transcript agree on it, and nothing awaits a second look."""
        pane = tracked.stored.pane
        if not tracked.is_spinning or pane is None or pane.state is not State.WORKING or pane.open_turn is None:
            return False
        if tracked.has_news or tracked.transcript.is_behind or tracked.state.history.error or tracked in self.fast_poll:
            return False
        return tracked.transcript_status is TranscriptStatus.BOUND

    def rechecks_due(self, monotonic: float) -> set[str]:
        return {tracked.run.pane for tracked, due in self.needs_recheck.items() if monotonic >= due}

    @property
    def has_unconfirmed_limit(self) -> bool:
        for tracked in self.needs_recheck:
            error = tracked.state.history.error
            if error and error.fault.cause is Cause.SPENT and error.confirmed_at - error.since < SECOND_LOOK:
                return True
        return False

    def update(self, stepped: Iterable[TrackedAgent], now: float, monotonic: float) -> None:
        for tracked in stepped:
            if _needs_fast_poll(tracked, now):
                self.fast_poll.add(tracked)
            else:
                self.fast_poll.discard(tracked)

            if not _needs_recheck(tracked, now):
                self.needs_recheck.pop(tracked, None)
            elif tracked.screen.is_fresh or tracked not in self.needs_recheck:
                self.needs_recheck[tracked] = monotonic + SECOND_LOOK


def is_plainly_at_rest(tracked: TrackedAgent) -> bool:
    """Its screen and its transcript agree that it is idle, so that time alone changes nothing."""
    pane = tracked.stored.pane
    parsed = tracked.screen.parsed
    if pane is None or pane.state is not State.IDLE or pane.diagnostics or tracked.shows_live_turn:
        return False
    if parsed is None or parsed.activity is not Activity.READY or tracked.state.history.error:
        return False
    return tracked.transcript_status is TranscriptStatus.BOUND


def has_no_timer_due(tracked: TrackedAgent, now: float, timers: Timers) -> bool:
    """For an agent that is plainly at work: whether no timer but the stall's runs, and that has not run out."""
    if any(turn.phase is not Phase.RUNNING for turn in tracked.state.open_turns):
        return False
    return 0 <= now - tracked.state.history.progress_at < timers.stall


def _needs_recheck(tracked: TrackedAgent, now: float) -> bool:
    """Its verdict depends on a second look, or on a transcript that lags its screen."""
    if tracked.run.left_pane:
        return False
    history = tracked.state.history
    error = history.current_error
    if error and now - error.since < _RECHECK_FOR:
        return True
    has_just_gone_idle = history.idle_since is not None and now - history.idle_since < _RECHECK_FOR
    return has_just_gone_idle and tracked.shows_live_turn


def _needs_fast_poll(tracked: TrackedAgent, now: float) -> bool:
    """Between two sweeps a short run exits, a sender waits, or a fast model takes several steps of its budget."""
    run = tracked.run
    if run.left_pane:
        return False
    if run.headless and not tracked.transcript.position.is_bound and now - run.first_seen < _SHORT_RUN:
        return True
    latest = tracked.state.latest
    is_just_sent = latest is not None and latest.phase is Phase.SENT and now - latest.started_at < _QUICK_RECEIPT
    if is_just_sent and tracked.transcript.position.is_bound:
        return True
    return any(turn.max_steps and turn.is_open for turn in tracked.state.turns)
