"""Following this machine's tmux servers, as they come and go."""

import threading
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import Batch, Following, Position
from fleetview.core.model.subscription import Subscription, Update
from fleetview.engine.context import Context
from fleetview.engine.hosts.finder import ServerFinder
from fleetview.engine.hosts.follower import Follower
from fleetview.host.clock import Clock
from fleetview.host.servers import server_name
from fleetview.settings.failures import describe_failure

_SEARCH_EVERY = 1.0
_LINGERING = 5.0  # a server that has gone is followed for so long, so that its last events are read
_CLOSING_TIMEOUT = 4.0


class LocalFeed:
    """Implements `Feed`, with a `Follower` for each server."""

    is_current = True

    def __init__(
        self,
        context_of: Callable[[str | None], Context],
        finds_servers: bool,
        following: Following,
        on_news: Callable[[], object],
    ) -> None:
        self._context_of = context_of
        self._following = following
        self._on_news = on_news
        self._clock = Clock()
        self._subscriptions: Mapping[str | None, Subscription] = {}
        self._closed = threading.Event()
        self._has_searched = not finds_servers
        self._last_found: dict[str, float] = {}  # by the monotonic clock
        # It is replaced and never changed, so other threads need no lock to read it.
        self._followers: Mapping[str | None, Follower] = {}
        self._start_following(None)
        self._searcher = threading.Thread(target=self._keep_searching, name="server finder", daemon=True)
        if finds_servers:
            self._searcher.start()

    @property
    def is_ready(self) -> bool:
        followers = self._followers
        # A hung server is no reason to keep the others waiting, but the default one may be upgrading the ledger.
        are_others_ready = all(follower.is_ready or follower.is_stuck for follower in followers.values())
        return followers[None].is_ready and self._has_searched and are_others_ready

    @property
    def failure(self) -> FleetviewError | None:
        return self._followers[None].failure

    def updates(self) -> Mapping[str | None, Update]:
        shown = {server: each for server, each in self._followers.items() if each.is_ready or each.is_stuck}
        return {server: follower.update for server, follower in shown.items()}

    def subscribe(self, subscriptions: Mapping[str | None, Subscription]) -> None:
        self._subscriptions = subscriptions
        for server, follower in self._followers.items():
            follower.subscribe(subscriptions.get(server, Subscription()))

    def wake(self) -> None:
        for follower in self._followers.values():
            follower.wake()

    def take_batches(self) -> list[Batch]:
        batches = []
        for follower in self._followers.values():
            while follower.batches:
                batches.append(follower.batches.popleft())
        return batches

    def close(self) -> None:
        """It waits a little, so that each follower can free its lease."""
        self._closed.set()
        deadline = self._clock.deadline(_CLOSING_TIMEOUT)
        if self._searcher.is_alive():
            self._searcher.join(_CLOSING_TIMEOUT)
        for follower in self._followers.values():
            follower.stop()
        for follower in self._followers.values():
            follower.join(max(0.0, deadline.seconds_left))

    def _start_following(self, server: str | None) -> None:
        follower = Follower(self._context_of(server), server, self._following_of(server), self._on_news)
        follower.subscribe(self._subscriptions.get(server, Subscription()))
        follower.start()
        self._followers = {**self._followers, server: follower}

    def _following_of(self, server: str | None) -> Following:
        """The client's positions are for the servers that are there at first. No later one has events that it missed.

        A server that has no position began while the client was away, so it goes on from the earliest.
        """
        positions = self._following.positions
        if server is not None and self._has_searched:
            return replace(self._following, positions=())
        if not positions or any(position.server == server for position in positions):
            return self._following
        return replace(self._following, positions=(Position(server, min(position.seq for position in positions)),))

    def _keep_searching(self) -> None:
        finder = ServerFinder()
        default = self._followers[None]
        # The default server's follower comes first, because it may have to create or upgrade the ledger.
        while not default.is_ready and not default.is_stuck and not self._closed.wait(0.01):
            pass
        while not self._closed.is_set():
            try:
                self._search(finder)
            except Exception as error:
                describe_failure(error)
            if not self._has_searched:
                self._has_searched = True
                self._on_news()
            self._closed.wait(_SEARCH_EVERY)
        finder.close()

    def _search(self, finder: ServerFinder) -> None:
        now = self._clock.monotonic()
        default = self._followers[None].socket
        running = [follower.socket for follower in self._followers.values() if follower.sees_server]
        for socket in finder.sockets(known_to_run=[default, *running]):
            if socket != default:
                self._last_found[server_name(socket)] = now

        for server, found_at in list(self._last_found.items()):
            follower = self._followers.get(server)
            has_failed = follower is not None and not follower.is_alive()
            if now - found_at > _LINGERING and follower and not follower.batches:
                self._stop_following(server, follower)
            elif follower is None or has_failed:
                self._start_following(server)

    def _stop_following(self, server: str, follower: Follower) -> None:
        follower.stop()
        del self._last_found[server]
        self._followers = {name: other for name, other in self._followers.items() if name != server}
        self._on_news()
