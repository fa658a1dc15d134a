"""Keeps one engine's view current, by making passes itself or by reading those of the process that watches."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from fleetview.core.model.checkpoint import Checkpoint
from fleetview.core.model.errors import FleetviewError, LedgerError, NoNewsError, TmuxError
from fleetview.core.model.view import FleetView, Pane
from fleetview.engine.context import Context
from fleetview.engine.ledgers import Ledgers
from fleetview.engine.paneless.keeper import PanelessKeeper
from fleetview.engine.read.view import ViewBuilder
from fleetview.engine.watch.leadership import FOLLOW_INTERVAL, Leadership
from fleetview.host.clock import Deadline
from fleetview.host.waker import Waker
from fleetview.ledger.leases import Duty

if TYPE_CHECKING:
    from fleetview.engine.orders.carrier import OrderCarrier

_EAGER_INTERVAL = 0.005
_SLOW_READING = 1.0


class Monitor:
    """Everything in the engine that reads the view, or waits for it to change, does so through this."""

    def __init__(self, context: Context, is_console: bool = False) -> None:
        self.context = context
        self.ledgers = Ledgers(context)
        self.leadership = Leadership(context, self.ledgers)
        self._paneless = PanelessKeeper(context, self.ledgers)
        self._views = ViewBuilder(context, self.ledgers, is_console)
        self.waker = Waker()
        self._carrier: OrderCarrier | None = None
        self.is_given_up = False  # nobody waits for the present call any more, so it should not wait either

    def close(self) -> None:
        if self._carrier:
            self._carrier.let_go()
        self.leadership.close()
        self.ledgers.close()
        self.waker.close()

    @property
    def view(self) -> FleetView:
        """As of the last `poll` or `refresh`."""
        return self._views.view

    @property
    def runs(self) -> dict[str, int]:
        """The run of each pane in the view, by the pane's id."""
        return self._views.runs

    def carrier(self) -> "OrderCarrier":
        """From now on it works after each step."""
        from fleetview.engine.orders.carrier import OrderCarrier  # a command that passes by never needs it

        self._carrier = self._carrier or OrderCarrier(self)
        return self._carrier

    def take_on_orders(self, duty: Duty = Duty.ORDERS) -> None:
        """From now on this process carries out every order and runs the policy, whenever it holds the lease."""
        if self.context.read_only or self.leadership.duty >= duty:
            return
        self.leadership.step_down()
        self.leadership.duty = duty
        self.carrier()
        self.refresh(needs_server=False)

    def checkpoint(self, pane: Pane) -> Checkpoint:
        checkpoint = self.ledgers.current.runs.checkpoint(self.runs.get(pane.id, 0))
        if checkpoint is None:
            raise FleetviewError(f"{pane.name} has just left the fleet")
        return checkpoint

    def poll(self) -> FleetView:
        """The view, however old its pass is. It says so if it is stale."""
        self._step()
        return self.read_view()

    def refresh(self, needs_server: bool = True) -> FleetView:
        """The view that a command may answer from."""
        view, was_slow = self._read_fresh_pass()
        if view.stale and was_slow:
            # It may be this process that is late, and not the watcher. The second reading has only the changes to read.
            view, _ = self._read_fresh_pass()
        if needs_server and (view.no_server or view.stale):
            raise TmuxError(view.stale or f"no tmux server is running on {self.context.socket}")
        return view

    def _read_fresh_pass(self) -> tuple[FleetView, bool]:
        """The view, and whether reading it was slow."""
        with self._paneless.around_step(at_once=True):
            self.leadership.step_until_fresh()
        in_good_time = self.context.clock.deadline(_SLOW_READING)
        return self.read_view(), in_good_time.has_passed

    @contextmanager
    def refreshed(self, needs_server: bool = True) -> Iterator[FleetView]:
        """For a caller that will not go on watching, and so must not keep the lease."""
        try:
            yield self.refresh(needs_server)
        finally:
            if self._carrier:
                self._carrier.let_go()
            self.leadership.step_down()
            self.leadership.duty = Duty.WATCH

    def read_view(self) -> FleetView:
        try:
            self._views.update(self.leadership.is_watching)
        except LedgerError as error:
            self.leadership.give_up_on_stored(error)
            self.leadership.step(sweep=True)
            self._views.update(self.leadership.is_watching)
        self.context.use_ledger(self.ledgers.current)
        return self.view

    def has_news(self) -> bool:
        try:
            return self._views.has_news()
        except LedgerError:
            return True

    def sleep(self, at_most: float, or_until_readable: int | None = None, eagerly: bool = False) -> bool:
        """Until a pass is due or, where another process watches, until it may have written. True if woken."""
        seconds = min(at_most, self._carrier.due_in) if self._carrier else at_most
        watcher = self.leadership.watcher
        if watcher:
            return watcher.sleep(self.waker, seconds, or_until_readable)
        interval = _EAGER_INTERVAL if eagerly else FOLLOW_INTERVAL
        return self.waker.sleep(min(seconds, interval), or_until_readable)

    def advance(self, deadline: Deadline, eagerly: bool = False) -> bool:
        """Sleep, and then make a pass if that is this process's job. False, and neither, once the time is up.

        `eagerly` is for a caller that expects another process's write at any moment.
        """
        seconds_left = deadline.seconds_left
        if seconds_left <= 0:
            return False
        self.sleep(seconds_left, eagerly=eagerly)
        self._step()
        return True

    def _step(self) -> None:
        """A process that is short of descriptors cannot even tell who watches. Its view goes stale, and says so."""
        try:
            with self._paneless.around_step():
                self.leadership.step()
        except NoNewsError:
            if not self.ledgers.both:
                raise
        if self._carrier:
            self._carrier.work()
