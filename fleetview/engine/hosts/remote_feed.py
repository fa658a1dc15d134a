"""Following a host over its link. What it last said is kept while the link is down."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import Batch, Following, Position
from fleetview.core.model.subscription import Subscription, Update
from fleetview.engine.hosts.connection import Connection
from fleetview.engine.hosts.link import Link
from fleetview.engine.hosts.wire.changes import BLANK, readable, update_after
from fleetview.engine.hosts.wire.messages import Cancel, Follow, Push, Subscribe
from fleetview.host.channel import ChannelError, NonsenseError

MOST_SERVERS = 100
_MOST_BATCHES = 20_000


class RemoteFeed:
    """Implements `Feed`."""

    def __init__(self, link: Link, following: Following, on_news: Callable[[], object]) -> None:
        self.failure: FleetviewError | None = None
        self._link = link
        self._following = following
        self._on_news = on_news
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._id = 0
        self._pushed_by: Connection | None = None
        self._updates: Mapping[str | None, Update] = {}
        self._subscriptions: Mapping[str | None, Subscription] = {}
        self._batches: deque[Batch] = deque()
        self._positions = {position.server: position for position in following.positions}
        link.listen(self)

    @property
    def is_current(self) -> bool:
        """Whether its updates are from the connection that is open now."""
        return self._pushed_by is not None and not self._pushed_by.is_lost and self._link.source.is_live

    @property
    def is_ready(self) -> bool:
        is_down = self._link.has_been_tried and not self._link.source.is_live
        return self.is_current or is_down or self.failure is not None

    def updates(self) -> Mapping[str | None, Update]:
        return self._updates

    def subscribe(self, subscriptions: Mapping[str | None, Subscription]) -> None:
        with self._lock:
            if subscriptions != self._subscriptions:
                self._subscriptions = subscriptions
                self._send_subscriptions()

    def wake(self) -> None:
        """The host looks again by itself after an action."""

    def take_batches(self) -> list[Batch]:
        return [self._batches.popleft() for _ in range(len(self._batches))]

    def close(self) -> None:
        self._link.stop_listening(self)
        if self._connection:
            self._connection.forget(self._id)
            self._connection.send(Cancel(self._id))

    # For the link

    def connected(self, connection: Connection) -> None:
        """Events go on after the last that arrived, so a lost link loses none."""
        with self._lock:
            self._connection = connection
            self._id = connection.expect_pushes(partial(self._take, connection))
            self.failure = None
            connection.send(Follow(self._id, replace(self._following, positions=tuple(self._positions.values()))))
            self._send_subscriptions()

    def state_changed(self) -> None:
        self._on_news()

    def _send_subscriptions(self) -> None:
        if self._connection:
            self._connection.send(Subscribe(self._id, tuple(self._subscriptions.items())))

    def _take(self, connection: Connection, push: Push) -> None:
        if push.failure and self._updates:
            raise ChannelError(push.failure.message)  # it has worked before, so it is tried again
        if push.failure:
            self.failure = push.failure.kind(push.failure.message)
            self._pushed_by = None
            self._on_news()
            return
        if len(push.servers) > MOST_SERVERS:
            raise NonsenseError(f"it has more than {MOST_SERVERS} tmux servers")
        if len(self._batches) > _MOST_BATCHES:
            raise ChannelError("its events are not being read")
        # Each connection starts from nothing, so its first push replaces all rows.
        known = self._updates if self._pushed_by is connection else {}
        self._updates = {each.server: update_after(known.get(each.server, BLANK), each) for each in push.servers}
        self._pushed_by = connection
        for batch in readable(push.batches, Batch):
            self._batches.append(batch)
            self._note_position(batch)
        self._on_news()

    def _note_position(self, batch: Batch) -> None:
        if batch.last_seq is not None:
            self._positions[batch.server] = Position(batch.server, batch.last_seq)
