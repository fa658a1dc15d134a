"""This machine as a host."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from fleetview.agents.registry import known_agent
from fleetview.core.model.following import Following
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.source import HostReport, Source
from fleetview.engine.context import Context
from fleetview.engine.local import LocalFleet
from fleetview.engine.options import FleetOptions
from fleetview.engine.sharing.sharing import Sharing
from fleetview.host.clock import Clock
from fleetview.host.tmux import Server

if TYPE_CHECKING:
    from fleetview.engine.hosts.local_feed import LocalFeed

_MOST_IDLE_FLEETS = 2  # of one server


class _Warnings:
    """Sends each warning of a fleet to whoever is using it just then."""

    def __init__(self, warn: Callable[[str], object]) -> None:
        self.warn = warn

    def __call__(self, text: str) -> None:
        self.warn(text)


class LocalHost:
    """Implements `Host`. Unless it `finds_servers`, it has only the server in the options."""

    name = LOCAL_HOST

    def __init__(self, options: FleetOptions, finds_servers: bool) -> None:
        self._options = options
        self._finds_servers = finds_servers
        self._idle: dict[str | None, list[tuple[LocalFleet, _Warnings]]] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        self.link = Source(since=Clock().now())
        self.sharing = Sharing(options.settings, options.read_only, options.warn)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            idle = [fleet for of_server in self._idle.values() for fleet, _ in of_server]
            self._idle.clear()
        for fleet in idle:
            fleet.close()
        self.sharing.close()

    def servers(self, with_ended: bool = False) -> Sequence[str | None]:
        return self.all_servers(with_ended) if self._finds_servers else [None]

    def check_rules(self) -> None:
        with self.fleet(None):
            pass  # making one checks them

    def agent_called(self, typed: str) -> str:
        return known_agent(typed)

    def all_servers(self, with_ended: bool = False) -> Sequence[str | None]:
        from fleetview.engine.hosts.finder import ServerFinder
        from fleetview.host.servers import server_name

        default = self._options.server.socket
        with closing(ServerFinder()) as finder:
            sockets = finder.sockets(with_ended, known_to_run=[default])
        return [None, *(server_name(socket) for socket in sockets if socket != default)]

    @contextmanager
    def fleet(self, server: str | None, warn: Callable[[str], object] | None = None) -> Iterator[LocalFleet]:
        """It is kept for the next call, because what it remembers saves a look at every pane."""
        fleet, warnings = self._take(server)
        warnings.warn = warn or self._options.warn
        try:
            yield fleet
        finally:
            self._put_back(server, fleet, warnings)

    def follow(self, following: Following, on_news: Callable[[], object]) -> "LocalFeed":
        from fleetview.engine.hosts.local_feed import LocalFeed

        return LocalFeed(self._context, self._finds_servers, following, on_news)

    def report(self) -> HostReport:
        from fleetview.engine.hosts.report import report_on

        return report_on(self, self._options)

    def _context(self, server: str | None, warn: Callable[[str], object] | None = None) -> Context:
        options = self._options
        tmux = options.server if server is None else Server.called(server)
        return Context(tmux, options.settings, options.read_only, warn or options.warn)

    def _take(self, server: str | None) -> tuple[LocalFleet, _Warnings]:
        with self._lock:
            if self._idle.get(server):
                return self._idle[server].pop()
        warnings = _Warnings(self._options.warn)
        context = self._context(server, warnings)
        context.check_rules()
        return LocalFleet(context, self._options.is_console), warnings

    def _put_back(self, server: str | None, fleet: LocalFleet, warnings: _Warnings) -> None:
        with self._lock:
            idle = self._idle.setdefault(server, [])
            if not self._is_closed and not fleet.is_given_up and len(idle) < _MOST_IDLE_FLEETS:
                idle.append((fleet, warnings))
                return
        fleet.close()
