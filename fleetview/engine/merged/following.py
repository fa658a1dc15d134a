"""The calls that go on watching a merged fleet."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fleetview.core.model.errors import UsageError
from fleetview.core.model.following import Following, Position
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.view import Alert, Event, FleetView
from fleetview.engine.merged.base import Calls

if TYPE_CHECKING:
    from fleetview.engine.merged.feeds import Feeds

_LONGEST_SLEEP = 1.0


class FollowingCalls(Calls):
    """An instance does only one of three things: it is polled, its events are read, or it serves."""

    _feeds: "Feeds | None" = None

    def close(self) -> None:
        if self._feeds:
            self._feeds.close()
            self._feeds = None
        self._sources.close()

    def poll(self) -> FleetView:
        return self._polled().merge()

    def fetch(self, subscription: Subscription) -> Update:
        return self._polled().fetch(subscription)

    def wait_for_change(self, at_most: float) -> None:
        self._polled().wait_for_news(at_most)

    def wake(self) -> None:
        feeds = self._feeds
        if feeds:
            feeds.wake()

    def alerts(self) -> Sequence[Alert]:
        return self._polled().inbox.take_alerts()

    def events(self, after: int | None = None, extended: bool = False) -> Iterator[Event]:
        positions = () if after is None else (self._only_position(after),)
        carries_out_orders = self._options.carries_out_orders
        following = Following(
            carries_out_orders=carries_out_orders, wants_events=True, extended=extended, positions=positions
        )
        return _events_of(self._follow(following))

    def serve(self) -> None:
        if self._sources.home != LOCAL_HOST:
            raise UsageError(f"a host runs its own daemon: start `fleetview daemon` on {self._sources.home}")
        for _ in _events_of(self._follow(Following(carries_out_orders=True, is_daemon=True))):
            pass

    def _only_position(self, after: int) -> Position:
        """Each host numbers its own events, and those of two servers do not arrive in the order of their numbers."""
        sources = self._sources
        if len(sources.in_scope) > 1 or len(sources.host(sources.home).servers()) > 1:
            raise UsageError("--after resumes the events of one tmux server, and this fleet has several")
        return Position(None, after)

    def _polled(self) -> "Feeds":
        options = self._options
        if self._feeds:
            return self._feeds
        return self._follow(
            Following(wants_views=True, is_console=options.is_console, carries_out_orders=options.carries_out_orders)
        )

    def _follow(self, following: Following) -> "Feeds":
        from fleetview.engine.merged.feeds import Feeds

        assert self._feeds is None, "an instance follows in one way"
        self._feeds = Feeds(self._sources, following)
        self._feeds.wait_until_ready()
        if self._options.waits_for_hosts:
            self._feeds.warn_of_links()
            self._sources.local.sharing.exchange_once(self._sources.remotes(self._sources.in_scope), _LONGEST_SLEEP)
        self._keep_exchanging()
        return self._feeds


def _events_of(feeds: "Feeds") -> Iterator[Event]:
    while True:
        feeds.warn_of_links()
        yield from feeds.inbox.take_events()
        feeds.raise_failure()
        feeds.wait_for_news(_LONGEST_SLEEP)
