"""The thread that follows one tmux server of this machine. Each has its own, so one that hangs delays no other."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import EVENTS, Batch, Following
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.view import FleetView
from fleetview.engine.context import Context
from fleetview.engine.local import LocalFleet
from fleetview.engine.read.events import EventStream
from fleetview.engine.read.notify import Notifier
from fleetview.settings.failures import describe_failure

_LONGEST_SLEEP = 1.0
_LEAST_PAUSE = 0.01  # between two polls, however soon the engine asks for the next
_RETRY_PAUSE = 1.0
_STUCK_AFTER = 4.0
_MOST_BATCHES = 100  # that nobody has taken. Later events wait in the ledger


class Follower(threading.Thread):
    """It polls, fetches what is drawn, and reads events. `on_news` is called whenever any of those has changed."""

    def __init__(
        self, context: Context, server: str | None, following: Following, on_news: Callable[[], object]
    ) -> None:
        super().__init__(name=f"follower of {context.server.name}", daemon=True)
        self.socket = context.socket
        self.batches: deque[Batch] = deque()
        self.is_ready = False
        self.failure: FleetviewError | None = None  # why it could not begin
        self._context = context
        self._server = server
        self._following = following
        self._on_news = on_news
        self._fleet: LocalFleet | None = None
        self._stream: EventStream | None = None
        self._notifiers: dict[str, Notifier] = {}
        self._subscription = Subscription()
        self._update = Update(FleetView(context.clock.now(), context.server.name, socket=context.socket))
        self._stuck = context.clock.deadline(_STUCK_AFTER)
        self._trouble: str | None = None
        self._woken = threading.Event()
        self._is_stopping = False

    @property
    def update(self) -> Update:
        update = self._update
        if self.is_stuck and not update.view.stale:
            return replace(update, view=replace(update.view, stale="tmux or the disk is not answering"))
        return update

    @property
    def is_stuck(self) -> bool:
        return self._stuck.has_passed

    @property
    def sees_server(self) -> bool:
        """False also if it does not know."""
        return self._following.wants_views and self.is_alive() and not self._update.view.no_server

    def subscribe(self, subscription: Subscription) -> None:
        if subscription != self._subscription:
            self._subscription = subscription
            self.wake()

    def wake(self) -> None:
        self._woken.set()
        fleet = self._fleet
        if fleet:
            fleet.wake()

    def stop(self) -> None:
        self._is_stopping = True
        self.wake()

    def run(self) -> None:
        try:
            with closing(LocalFleet(self._context, self._following.is_console)) as fleet:
                self._fleet = fleet
                self._begin(fleet)
                while not self._is_stopping:
                    self._step_or_pause(fleet)
        except Exception as error:
            self.failure = error if isinstance(error, FleetviewError) else FleetviewError(describe_failure(error))
            self._show_failure(str(self.failure))

    def _begin(self, fleet: LocalFleet) -> None:
        following = self._following
        if following.is_daemon:
            self._become_daemon(fleet)
        if following.carries_out_orders:
            fleet.become_carrier()
        view = fleet.poll()
        for audience in following.audiences:
            self._notifiers[audience.name] = fleet.notifier(audience)
        if following.wants_events:
            after = next((position.seq for position in following.positions if position.server == self._server), None)
            self._stream = fleet.event_stream(after, following.extended)
            self.batches.append(Batch(self._server, EVENTS, tuple(self._stream.read()), self._stream.last_seq))
            if view.no_server and self._server is None:
                self._context.warn(f"no tmux server is running on {self.socket} yet; waiting for one")
        self._read_events()
        self._show(fleet.fetch(self._subscription) if following.wants_views else Update(view))

    def _become_daemon(self, fleet: LocalFleet) -> None:
        fleet.become_daemon(is_its_own=self._server is None)
        switches = ", ".join(self._context.settings.recovery.switches)
        self._context.warn(f"watching {self.socket}; recovery: {switches or 'off'}")

    def _step_or_pause(self, fleet: LocalFleet) -> None:
        try:
            self._step(fleet)
        except Exception as error:
            self._show_failure(describe_failure(error))
            self._woken.wait(_RETRY_PAUSE)
            self._woken.clear()

    def _step(self, fleet: LocalFleet) -> None:
        has_more_events = self._read_events()
        if not self._following.wants_views:
            self._note_trouble(fleet.ledger_trouble)
            if not has_more_events:
                fleet.advance(_LONGEST_SLEEP)
            return
        if not self._woken.wait(_LEAST_PAUSE):
            fleet.wait_for_change(_LONGEST_SLEEP)
        self._woken.clear()
        if not self._is_stopping:
            fleet.poll()
            self._show(fleet.fetch(self._subscription))

    def _read_events(self) -> bool:
        """Whether the stream has moved on, so that it may have more."""
        if len(self.batches) >= _MOST_BATCHES:
            return False
        batches = []
        for audience, notifier in self._notifiers.items():
            batches.append(Batch(self._server, audience, tuple(notifier.due())))
        has_moved = False
        if self._stream:
            before = self._stream.last_seq
            batches.append(Batch(self._server, EVENTS, tuple(self._stream.read()), self._stream.last_seq))
            has_moved = self._stream.last_seq != before
        with_events = [batch for batch in batches if batch.events]
        if with_events:
            self.batches.extend(with_events)
            self._on_news()
        return has_moved

    def _note_trouble(self, trouble: str | None) -> None:
        if self._following.is_daemon and trouble != self._trouble:
            self._context.warn(f"{trouble}; no order is being carried out" if trouble else "the ledger works again")
        self._trouble = trouble

    def _show_failure(self, why: str) -> None:
        is_new = why != self._update.view.stale
        if is_new and self.failure is None and not self._following.wants_views:
            self._context.warn(why)
        self._show(replace(self._update, view=replace(self._update.view, stale=why)))

    def _show(self, update: Update) -> None:
        is_news = update != self._update or self.is_stuck or not self.is_ready
        self._update = update
        self._stuck = self._context.clock.deadline(_STUCK_AFTER)
        self.is_ready = True
        if is_news:
            self._on_news()
