"""The feeds of all hosts in scope, and the one view and one update that they make."""

import hashlib
import threading
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from fleetview.core.merging import QualifiedViews, as_only_view, merged_view
from fleetview.core.model.following import Audience, Following
from fleetview.core.model.ids import HERE, LOCAL_HOST, SourceId
from fleetview.core.model.source import Source, SourceState
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.view import FleetView
from fleetview.core.source_words import from_source
from fleetview.core.subscriptions import joined_update, split_subscription
from fleetview.engine.hosts.host import Feed
from fleetview.engine.merged.inbox import Inbox
from fleetview.engine.merged.sources import Sources
from fleetview.engine.notifications import COMMAND, TERMINAL, audience_called
from fleetview.host.clock import Clock
from fleetview.host.machine import this_machine
from fleetview.settings.state_folder import state_folder

_LOCAL_PATIENCE = 0.25  # so that a pane which is selected is drawn at once, and not first drawn empty
_PATIENCE_FOR_HOSTS = 20.0
_LOOK_AGAIN = 0.5  # a follower that is stuck tells nobody
_NOTHING = Update(FleetView(0.0, ""))


class Feeds:
    """Nothing here waits for a host, unless the options say so."""

    def __init__(self, sources: Sources, following: Following) -> None:
        self._sources = sources
        self._options = sources.options
        self._clock = Clock()
        self._has_news = threading.Event()
        self._states: dict[SourceId, Source] = {}
        self._qualified: dict[SourceId, QualifiedViews] = {}
        self._view = _NOTHING.view
        self._asked: Mapping[SourceId, Subscription] = {}
        self._warned: dict[str, str | None] = {}
        self._feeds: dict[str, Feed] = {}
        for name in sources.in_scope:
            wanted = replace(following, audiences=self._audiences(name, following))
            self._feeds[name] = sources.host(name).follow(wanted, self._has_news.set)
        self.inbox = Inbox(self._feeds, self._options.settings.notifications)

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.close()

    def wake(self) -> None:
        for feed in self._feeds.values():
            feed.wake()
        self._has_news.set()

    def wait_for_news(self, at_most: float) -> None:
        self._has_news.wait(at_most)
        self._has_news.clear()

    def wait_until_ready(self) -> None:
        local = self._feeds.get(LOCAL_HOST)
        self._wait_until(lambda: local is None or local.is_ready, None)
        self.raise_failure()
        if self._options.waits_for_hosts:
            self._wait_until(lambda: all(feed.is_ready for feed in self._feeds.values()), _PATIENCE_FOR_HOSTS)

    def raise_failure(self) -> None:
        """A host's own is only a warning, unless that host is all there is."""
        home = self._sources.home
        failure = self._feeds[home].failure
        if failure:
            raise type(failure)(from_source(SourceId(home), str(failure)))

    def warn_of_links(self) -> None:
        for name, feed in self._feeds.items():
            source = self._link_of(name, feed)
            if feed.is_ready and source.error != self._warned.get(name):
                self._warned[name] = source.error
                advice = f"; {source.advice}" if source.state is SourceState.ATTENTION and source.advice else ""
                words = f"{name} cannot be reached: {source.error}{advice}" if source.error else f"{name} is back"
                self._options.warn(words)

    def merge(self) -> FleetView:
        updates = self._updates()
        self._states = {source: self._state_of(source, update.view) for source, update in updates.items()}
        self._qualified = {source: self._qualified.get(source) or QualifiedViews(source) for source in updates}
        if list(updates) == [HERE]:
            self._view = as_only_view(updates[HERE].view, self._states[HERE])
            return self._view

        views = [self._qualified[source].of(update.view, self._states[source]) for source, update in updates.items()]
        self._view = merged_view(views, self._clock.now())
        return self._view

    def fetch(self, subscription: Subscription) -> Update:
        asked = split_subscription(subscription, self._view)
        if asked != self._asked:
            self._asked = asked
            for name, feed in self._feeds.items():
                feed.subscribe({source.server: part for source, part in asked.items() if source.host == name})
            self._wait_for(asked)
        updates = self._updates()
        return joined_update(self._view, subscription, {source: updates.get(source, _NOTHING) for source in asked})

    def _wait_for(self, asked: Mapping[SourceId, Subscription]) -> None:
        waits_for_hosts = self._options.waits_for_hosts
        live = [source for source in asked if source in self._states and self._states[source].is_live]
        awaited = [source for source in live if waits_for_hosts or source.host == LOCAL_HOST]

        def has_all() -> bool:
            updates = self._updates()
            return all(updates[source].subscription == asked[source] for source in awaited if source in updates)

        self._wait_until(has_all, _PATIENCE_FOR_HOSTS if waits_for_hosts else _LOCAL_PATIENCE)

    def _wait_until(self, condition: Callable[[], bool], at_most: float | None) -> None:
        deadline = self._clock.deadline(at_most)
        if condition():
            return
        while not condition() and not deadline.has_passed:
            self.wait_for_news(min(_LOOK_AGAIN, deadline.seconds_left))
        self._has_news.set()  # the news was meant for the poller too

    def _updates(self) -> dict[SourceId, Update]:
        updates = {}
        for name, feed in self._feeds.items():
            for server, update in (feed.updates() or {None: _NOTHING}).items():
                updates[SourceId(name, server)] = update
        return updates

    def _link_of(self, name: str, feed: Feed) -> Source:
        link = self._sources.host(name).link
        if not link.is_live or feed.is_current:
            return link
        if feed.failure:
            return replace(link, state=SourceState.ATTENTION, error=str(feed.failure))
        return replace(link, state=SourceState.RECONNECTING, error="connecting")

    def _state_of(self, source: SourceId, view: FleetView) -> Source:
        state = replace(self._link_of(source.host, self._feeds[source.host]), id=source, socket=view.socket or None)
        if state.is_live and view.stale:
            state = replace(state, state=SourceState.RECONNECTING, error=view.stale, since=self._clock.now())
        before = self._states.get(source)
        if before is None:
            return state
        if before.is_live == state.is_live:
            return replace(state, since=before.since)
        return replace(state, since=self._clock.now()) if state.is_live else state

    def _audiences(self, host: str, following: Following) -> tuple[Audience, ...]:
        """On a host they have this machine's mark, so that two people who watch it are both told."""
        settings = self._options.settings.notifications
        if self._options.waits_for_hosts:
            return ()  # a snapshot shows no notification, and must take none from a console
        names = [TERMINAL] if following.wants_views else []
        names += [COMMAND] if settings.command and not self._options.read_only else []
        mark = "" if host == LOCAL_HOST else f" {_own_mark()}"
        return tuple(audience_called(name + mark, settings) for name in names)


def _own_mark() -> str:
    return hashlib.sha256(f"{this_machine().name} {state_folder()}".encode(errors="replace")).hexdigest()[:8]
