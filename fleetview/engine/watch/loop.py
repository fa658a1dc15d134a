"""The watcher of one tmux server. Each pass collects news, and then commits what follows from it."""

from msgspec.structs import replace

from fleetview.core.model.errors import LedgerError, NoNewsError, TmuxError
from fleetview.core.model.inputs import ClockJumped, LostSight
from fleetview.core.turns.step import step
from fleetview.engine.context import Context
from fleetview.engine.credentials.unattended import identify_unattended
from fleetview.engine.watch.aftermath import Aftermath
from fleetview.engine.watch.budget import enforce_budget
from fleetview.engine.watch.collect import THOROUGH_EVERY, Collector
from fleetview.engine.watch.commit import Committer
from fleetview.engine.watch.discovery import Discovery
from fleetview.engine.watch.housekeeping import Housekeeper
from fleetview.engine.watch.restore import restore_runs
from fleetview.engine.watch.status_lines import StatusLines
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.waker import Waker
from fleetview.ledger.leases import Duty, LeaseLostError
from fleetview.ledger.ledger import Ledger

_CLOCK_JUMP = 5.0
_FAST_TICK = 0.02
_LISTEN_EVERY = 0.025
_BETWEEN_LOOKS = 0.06  # the least time between the starts of two passes that no sender waits for
_LONG_PASS = 2.0  # after which the lease is renewed in the middle of one
_BACKLOG_SLICE = 0.03  # seconds after each sweep


class Watcher:
    """Create it inside the transaction that takes the lease.

    If a pass raises, the watcher's memory may be ahead of the ledger. Discard it, and create another.
    """

    def __init__(self, context: Context, ledger: Ledger, holder: str, may_type: bool) -> None:
        self._context = context
        self._clock = context.clock
        self._ledger = ledger
        self._holder = holder
        self._may_type = may_type
        self._lease = ledger.leases.get(context.socket)
        self._committer = Committer(context, ledger)
        self._discovery = Discovery(context, restore_runs(context, ledger), self._lease.passed_at)
        self._collector = Collector(context, self._discovery, ledger)
        self._scheduler = self._collector.scheduler
        self.priorities = self._collector.priorities
        self._foreign_writes: int | None = None
        self._swept = float("-inf")  # by the monotonic clock
        self._pass_began = 0.0  # by the monotonic clock
        self._status_lines = StatusLines(context, ledger)
        self._aftermath = Aftermath(context, ledger, self._lease.duty if may_type else Duty.WATCH)
        self._housekeeper = Housekeeper(context, ledger)

    def close(self) -> None:
        self._scheduler.listener.close()

    def expect_foreign_writes(self) -> None:
        """For a write that came through the watcher's own connection, which SQLite does not count as foreign."""
        self._foreign_writes = None

    @property
    def is_behind(self) -> bool:
        if self._lease.trouble:
            return False
        return any(tracked.transcript.is_behind for tracked in self._discovery.all)

    def sleep(self, waker: Waker, at_most: float, or_until_readable: int | None) -> bool:
        """Until a pass is due. True if the waker rang.

        While panes print, it wakes often to note which of them still do. That costs far less than a pass.
        """
        scheduler = self._scheduler
        latest = min(self._clock.monotonic() + at_most, self._next_routine_pass())
        if self._lease.trouble:
            return waker.sleep(latest - self._clock.monotonic(), or_until_readable)
        while True:
            next_look = max(self._collector.next_look, self._pass_began + _BETWEEN_LOOKS)
            seconds = min(latest, next_look) - self._clock.monotonic()
            if not scheduler.has_unseen_output:
                return waker.sleep(seconds, scheduler.listener.descriptor, or_until_readable)
            if seconds <= _LISTEN_EVERY:
                return waker.sleep(seconds, or_until_readable)
            if waker.is_woken_within(_LISTEN_EVERY, or_until_readable) or self._may_have_foreign_writes():
                return waker.sleep(0)
            try:
                scheduler.listen(self._clock.monotonic())
            except NoNewsError:
                return False  # the next pass deals with it

    def _next_routine_pass(self) -> float:
        """By the monotonic clock."""
        next_sweep = self._swept + self._scheduler.sweep_interval
        if self.priorities.fast_poll and not self._lease.trouble:
            return min(next_sweep, self._pass_began + _FAST_TICK)
        if self.is_behind:
            return min(next_sweep, self._pass_began + _BETWEEN_LOOKS)
        return next_sweep

    def _has_foreign_writes(self) -> bool:
        return self._ledger.database.foreign_writes != self._foreign_writes

    def _may_have_foreign_writes(self) -> bool:
        try:
            return self._has_foreign_writes()
        except LedgerError:
            return True  # the next pass deals with it

    def make_pass(self, full_sweep: bool = False) -> None:
        """A full sweep skips no pane, however large the crowd."""
        now = self._clock.now()
        monotonic = self._clock.monotonic()
        sweep = full_sweep or monotonic - self._swept >= self._scheduler.sweep_interval
        if self._lease.trouble and not sweep:
            return

        self._pass_began = monotonic
        try:
            sweep = self._collector.collect(sweep, not full_sweep, now, monotonic, self._keep_lease)
        except (TmuxError, NoNewsError) as error:
            self._swept = self._clock.monotonic()
            for tracked in self._discovery.all:
                tracked.screen.is_fresh = False
            self._commit(sweep=True, trouble=str(error))
            return
        if sweep:
            self._swept = monotonic
        looked_at = self._collector.looked_at
        if sweep or self._has_foreign_writes() or self._due(looked_at):
            self._commit(sweep, trouble=None)
        for tracked in looked_at:
            tracked.screen.is_fresh = False
        is_look_due = sweep and self._collector.sweeps % THOROUGH_EVERY == 1
        if is_look_due and identify_unattended(self._context, self._ledger):
            self.expect_foreign_writes()
        if sweep and self._status_lines.take_in():
            self.expect_foreign_writes()
        if sweep and self._lease.watches_on and self._ledger.usage_backlog.has_any():
            from fleetview.engine.usage.backlog import work_off  # most watchers never need it

            work_off(self._context, self._ledger, _BACKLOG_SLICE)

    def _due(self, agents: list[TrackedAgent]) -> list[TrackedAgent]:
        """With no news nothing is decided, so that no timer runs out on a screen that nobody can see."""
        if self._lease.trouble:
            return []
        rechecked = self.priorities.needs_recheck
        return [
            tracked
            for tracked in agents
            if tracked.has_news or tracked.transcript.pending or (tracked.screen.is_fresh and tracked in rechecked)
        ]

    def _keep_lease(self) -> None:
        if self._clock.monotonic() - max(self._lease.renewed, self._pass_began) > _LONG_PASS:
            with self._ledger.transaction():
                self._renew_lease()

    def _renew_lease(self) -> None:
        socket = self._context.socket
        if self._ledger.leases.get(socket).holder != self._holder:
            raise LeaseLostError("another process watches now")
        self._lease = replace(self._lease, renewed=self._clock.monotonic())
        self._ledger.leases.put(socket, self._lease)

    def _commit(self, sweep: bool, trouble: str | None) -> None:
        now = self._clock.now()
        monotonic = self._clock.monotonic()
        last_pass_at = self._lease.passed_at
        has_jumped = self._has_clock_jumped(now, monotonic)
        if has_jumped or trouble:
            self._restart_timers(ClockJumped(now) if has_jumped else LostSight())
        if has_jumped or sweep:
            no_server = self._collector.no_server
            self._lease = replace(self._lease, passed=monotonic, passed_at=now, trouble=trouble, no_server=no_server)

        with self._ledger.transaction():
            self._renew_lease()
            self._take_in_foreign_writes()
            if has_jumped or sweep:
                self._committer.credentials.follow_clock(now, monotonic)
            if sweep and not trouble:
                self._housekeeper.before_sweep(self._collector.sweeps, now)
            self._committer.credentials.expire(now)
            self._committer.register_without_step(self._collector.looked_at, now)
            due = self._due(self._discovery.all)
            self._committer.commit(due, self._discovery.by_pane.values(), now, last_pass_at)
            if sweep and not trouble:
                self._aftermath.keep_up(self._collector.server or "", last_pass_at, now)
            if not trouble:
                self._aftermath.plan(due, self._discovery.by_pane.values(), self._committer.credentials.known, now)
            if sweep and not trouble:
                self._remove_finished_runs(now)
                self._housekeeper.after_sweep(self._collector.sweeps, now)

        self.priorities.update(due, now, monotonic)
        if self._may_type:
            for tracked in due:
                enforce_budget(self._context, tracked)

    def _take_in_foreign_writes(self) -> None:
        foreign_writes = self._ledger.database.foreign_writes
        if foreign_writes != self._foreign_writes:
            self._committer.take_in_foreign_writes(self._discovery.all)
            self._foreign_writes = foreign_writes

    def _has_clock_jumped(self, now: float, monotonic: float) -> bool:
        """The two clocks drift apart when one is set, and while the machine sleeps."""
        lease = self._lease
        if lease.passed is None:
            return False
        return abs((now - lease.passed_at) - (monotonic - lease.passed)) > _CLOCK_JUMP

    def _restart_timers(self, why: ClockJumped | LostSight) -> None:
        for tracked in self._discovery.all:
            tracked.state, _ = step(tracked.state, why)
            tracked.has_news = True

    def _remove_finished_runs(self, now: float) -> None:
        is_check_due = self._collector.sweeps % THOROUGH_EVERY == 1
        has_removed = False
        for tracked in list(self._discovery.all):
            run_id = tracked.stored.run_id
            if run_id is None:
                continue
            if tracked.run.left_pane and _is_finished(tracked):
                self._ledger.runs.remove(run_id)
                self._discovery.all.remove(tracked)
                has_removed = True
            elif (is_check_due or tracked.is_superseded) and self._is_only_a_shell_again(tracked, run_id, now):
                self._discovery.leave_pane(tracked)
        if has_removed:
            self._ledger.secrets.retire_unused(self._context.socket, now)

    def _is_only_a_shell_again(self, tracked: TrackedAgent, run_id: int, now: float) -> bool:
        """Whether its agent quit long ago, and the pane lives on and needs nobody."""
        if not tracked.is_gone or tracked.listed is None or tracked.listed.death or tracked.has_live_turns:
            return False
        if tracked.is_superseded:
            return True
        if now - (tracked.run.died_at or now) <= self._context.settings.timers.stall:
            return False
        pane = self._ledger.runs.panes([run_id]).get(run_id)
        return pane is not None and not pane.needs_operator


def _is_finished(tracked: TrackedAgent) -> bool:
    is_unread = tracked.transcript.is_behind or bool(tracked.transcript.pending)
    return not (tracked.has_live_turns or tracked.has_news or is_unread)
