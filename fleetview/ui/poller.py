"""The one thread that reads the fleet."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.view import Alert, FleetView
from fleetview.engine.fleet import Fleet
from fleetview.settings.failures import describe_failure

LEAST_PAUSE = 0.01  # Between two polls, however soon the engine asks for the next.
RETRY_PAUSE = 1.0


class Poller(threading.Thread):
    """The console subscribes to what it draws, and takes the newest update whenever it is notified of one."""

    def __init__(self, open_fleet: Callable[[], Fleet], notify: Callable[[], object]) -> None:
        super().__init__(name="poller", daemon=True)
        self.alerts: deque[Alert] = deque(maxlen=100)  # Unlike an update, an alert replaces no earlier one.
        self.failure: Exception | None = None  # Why the thread has ended before it was stopped.
        self._open_fleet = open_fleet
        self._notify = notify
        self._fleet: Fleet | None = None
        self._subscription = Subscription()
        self._latest: Update | None = None
        self._published: Update | None = None
        self._published_at = float("-inf")
        self._woken = threading.Event()
        self._notified = threading.Event()
        self._is_stopping = False

    def subscribe(self, subscription: Subscription) -> None:
        if subscription != self._subscription:
            self._subscription = subscription
            self.wake()

    def wake(self) -> None:
        """Poll at once."""
        self._woken.set()
        fleet = self._fleet
        if fleet is None:
            return
        try:
            fleet.wake()
        except Exception as error:
            # The fleet may be closing. If it is not, the poll is only late.
            describe_failure(error)

    def take(self) -> Update | None:
        self._notified.clear()
        return self._latest

    def stop(self) -> None:
        self._is_stopping = True
        self.wake()

    def run(self) -> None:
        try:
            with closing(self._open_fleet()) as fleet:
                self._poll_until_stopped(fleet)
        except Exception as error:
            self.failure = error
            self._notify()

    def _poll_until_stopped(self, fleet: Fleet) -> None:
        self._fleet = fleet
        try:
            while not self._is_stopping:
                self._poll_and_wait(fleet)
        finally:
            self._fleet = None

    def _poll_and_wait(self, fleet: Fleet) -> None:
        try:
            seconds_until_due = self._poll(fleet)
            if not self._is_stopping and not self._woken.wait(LEAST_PAUSE):
                fleet.wait_for_change(seconds_until_due)
        except Exception as error:
            latest = self._latest or Update(FleetView(time.time(), ""))
            self._latest = replace(latest, view=replace(latest.view, stale=describe_failure(error)))
            self._publish()
            self._woken.wait(RETRY_PAUSE)

    def _poll(self, fleet: Fleet) -> float:
        """Return the seconds until an update is due.

        Only publishing is held to the subscription's intervals. Polling is not, since this process may be the watcher.
        """
        was_woken = self._woken.is_set()
        self._woken.clear()
        fleet.poll()
        subscription = self._subscription
        self._latest = fleet.fetch(subscription)
        self._collect_alerts(fleet)
        has_changed = self._latest != self._published or bool(self.alerts)
        interval = subscription.least_interval if has_changed else subscription.most_interval
        seconds_until_due = self._published_at + interval - time.monotonic()
        if seconds_until_due > 0 and not (was_woken and has_changed):
            return seconds_until_due
        self._publish()
        return subscription.most_interval

    def _collect_alerts(self, fleet: Fleet) -> None:
        try:
            self.alerts.extend(fleet.alerts())
        except Exception as error:
            # The view is still good, so it is not called stale for this.
            describe_failure(error)

    def _publish(self) -> None:
        self._published = self._latest
        self._published_at = time.monotonic()
        if not self._notified.is_set():
            self._notified.set()
            self._notify()
