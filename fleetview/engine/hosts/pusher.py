"""The thread of a host that sends one client the changes in what it follows."""

import threading
from collections.abc import Mapping

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import Batch
from fleetview.core.model.subscription import Subscription, Update
from fleetview.engine.hosts.local_host import LocalHost
from fleetview.engine.hosts.wire.changes import BLANK, ServerChange, change_between
from fleetview.engine.hosts.wire.messages import Failure, Follow, Push, to_bytes
from fleetview.engine.hosts.wire.shortening import Shortener
from fleetview.engine.notifications import COMMAND, audience_called, run_command_for
from fleetview.engine.options import FleetOptions
from fleetview.host.channel import Channel
from fleetview.settings.failures import describe_failure

_LONGEST_SLEEP = 1.0  # a follower that is stuck tells nobody
_LEAST_INTERVAL = 0.04


class Pusher(threading.Thread):
    """Each push goes from what was last sent to what is latest. So a slow link skips states, and never falls behind."""

    def __init__(self, host: LocalHost, options: FleetOptions, channel: Channel, request: Follow) -> None:
        super().__init__(name="pusher", daemon=True)
        self._id = request.id
        self._channel = channel
        self._notifications = options.settings.notifications
        self._has_news = threading.Event()
        self._stopped = threading.Event()
        self._interval = _LEAST_INTERVAL
        self._sent: Mapping[str | None, Update] | None = None
        self._shortener = Shortener()
        audiences = request.following.audiences
        if self._notifications.command and not options.read_only:
            audiences += (audience_called(COMMAND, self._notifications),)
        following = replace(request.following, is_daemon=False, audiences=audiences)
        self._feed = host.follow(following, self._has_news.set)

    def subscribe(self, subscriptions: Mapping[str | None, Subscription]) -> None:
        self._interval = min([_LEAST_INTERVAL, *(each.least_interval for each in subscriptions.values())])
        self._feed.subscribe(subscriptions)

    def look_again(self) -> None:
        self._feed.wake()

    def stop(self) -> None:
        self._stopped.set()
        self._has_news.set()

    def run(self) -> None:
        try:
            while not self._stopped.wait(self._interval):
                self._has_news.wait(_LONGEST_SLEEP)
                self._has_news.clear()
                if self._feed.failure:
                    raise self._feed.failure
                if self._sent is not None or self._feed.is_ready:
                    self._push()
                self._channel.wait_until_sent()
        except Exception as error:
            told = error if isinstance(error, FleetviewError) else FleetviewError(describe_failure(error))
            self._channel.send(to_bytes(Push(self._id, failure=Failure.of(told))))
        finally:
            self._feed.close()

    def _push(self) -> None:
        sent = self._sent or {}
        latest = self._shortener.shortened(self._feed.updates())
        changes = [change_between(server, sent.get(server, BLANK), update) for server, update in latest.items()]
        batches = self._batches_for_client()
        has_changed = latest.keys() != sent.keys() or not all(change.is_empty for change in changes)
        self._sent = latest
        if has_changed:
            self._channel.send(to_bytes(Push(self._id, tuple(changes))))
        unchanged = tuple(ServerChange(server) for server in latest)
        for batch in batches:
            for part in _parts_of(batch):
                self._channel.send(to_bytes(Push(self._id, unchanged, (part,))))

    def _batches_for_client(self) -> list[Batch]:
        """This host's own notification command runs here, as it would under a console."""
        batches = []
        for batch in self._feed.take_batches():
            if batch.audience == COMMAND:
                run_command_for(self._notifications, batch.events)
            else:
                batches.append(batch)
        return batches


def _parts_of(batch: Batch) -> list[Batch]:
    """One event in each, because events have whole answers. Only the last part moves the reader's position."""
    parts = [Batch(batch.server, batch.audience, (event,)) for event in batch.events[:-1]]
    return [*parts, replace(batch, events=batch.events[-1:])]
