"""The calls by which a console, a `watch` or the daemon goes on watching one tmux server."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import Audience
from fleetview.core.model.ids import Ref
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.subscription import FRAME, Subscription, Update
from fleetview.core.model.view import Conversation, FleetView
from fleetview.engine.local.base import Calls
from fleetview.host.locks import held_lock
from fleetview.host.machine import this_machine
from fleetview.ledger.leases import Duty
from fleetview.settings.paths import lock_path

if TYPE_CHECKING:
    from fleetview.engine.changes.counter import ChangeCounter
    from fleetview.engine.read.conversations import Conversations
    from fleetview.engine.read.events import EventStream
    from fleetview.engine.read.mirrors import Mirrors
    from fleetview.engine.read.notify import Notifier


class FollowingCalls(Calls):
    """From the first `poll` on, the instance keeps the lease if it gets it, until it is closed."""

    _fetched: Update | None = None

    @cached_property
    def _held(self) -> ExitStack:
        return ExitStack()

    @cached_property
    def _mirrors(self) -> "Mirrors":
        from fleetview.engine.read.mirrors import Mirrors

        mirrors = Mirrors(self._monitor)
        self._held.callback(mirrors.close)
        return mirrors

    @cached_property
    def _conversations(self) -> "Conversations":
        from fleetview.engine.read.conversations import Conversations

        return Conversations(self._monitor)

    @cached_property
    def _counter(self) -> "ChangeCounter":
        from fleetview.engine.changes.counter import ChangeCounter

        return ChangeCounter(self._monitor)

    def close(self) -> None:
        with self._held:
            self._monitor.close()

    def become_carrier(self) -> None:
        """From now on it carries out orders and runs the policy, whenever it holds the lease."""
        self._monitor.leadership.watches_on = True
        self._monitor.take_on_orders()

    def become_daemon(self, is_its_own: bool) -> None:
        """A daemon that has only found this server gives way to one that was started for it."""
        self._context.require_actions()
        if is_its_own:
            self._keep_other_daemons_out()
        self._monitor.leadership.watches_on = True
        self._monitor.take_on_orders(Duty.OWN_DAEMON if is_its_own else Duty.DAEMON)

    def _keep_other_daemons_out(self) -> None:
        """It takes a lock, because a lease would let a second in while the first is late."""
        machine = this_machine()
        socket = self._context.socket
        lock = lock_path(f"daemon {machine.name} {machine.namespace} {socket}")
        if not self._held.enter_context(held_lock(lock)):
            raise FleetviewError(
                f"a daemon is running already for the tmux server {socket}; after an upgrade, stop it first"
            )

    def poll(self) -> FleetView:
        """Make one pass, or read the watcher's."""
        if self._is_polled:
            return self._monitor.poll()
        self._monitor.leadership.watches_on = True
        if self._monitor.leadership.duty is Duty.WATCH:
            self._monitor.refresh(needs_server=False)
        self._is_polled = True
        return self._monitor.view

    def advance(self, at_most: float) -> None:
        """Sleep until a pass is due, and make it. It costs less than `poll`, because it builds no view."""
        self._monitor.advance(self._context.clock.deadline(at_most))

    def wait_for_change(self, at_most: float) -> None:
        """Block until another `poll` is due, `wake` is called, or `at_most` seconds have passed."""
        monitor = self._monitor
        deadline = self._context.clock.deadline(at_most)
        while True:
            picture_due_in, output = self._mirrors.due_in()
            seconds = min(picture_due_in, deadline.seconds_left)
            was_woken = monitor.sleep(seconds, output)
            if was_woken or seconds <= 0 or monitor.leadership.is_watching or monitor.has_news():
                return

    def wake(self) -> None:
        self._monitor.waker.ring()

    @property
    def ledger_trouble(self) -> str | None:
        return self._monitor.ledgers.trouble

    def fetch(self, subscription: Subscription) -> Update:
        from fleetview.engine.read.updates import fetch_update

        view = self._counter.with_counts(self._monitor.view) if self._is_console else self._monitor.view
        self._fetched = fetch_update(self, view, subscription, self._fetched)
        return self._fetched

    def pictures(self, panes: Sequence[Ref], history: int = 0, frame: float = FRAME) -> Mapping[Ref, StyledScreen]:
        with self._current():
            pictures = self._mirrors.pictures([ref.name for ref in panes], history, frame)
            return {ref: pictures[ref.name] for ref in panes if ref.name in pictures}

    def conversation(self, pane: Ref, earlier: bool = False) -> Conversation:
        with self._current():
            return self._conversations.of(self._pane(pane), earlier)

    def notifier(self, audience: Audience) -> "Notifier":
        from fleetview.engine.read.notify import Notifier

        return Notifier(self._monitor, audience)

    def event_stream(self, after: int | None, extended: bool) -> "EventStream":
        from fleetview.engine.read.events import EventStream

        if after is not None:
            self._monitor.ledgers.require_history()
        self._warn_of(self._monitor.view)
        return EventStream(self._monitor, after, extended)
