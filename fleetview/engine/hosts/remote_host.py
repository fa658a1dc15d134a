"""Another machine, or a container, as a host."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import cast

from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError, UnreachableError
from fleetview.core.model.fact import News
from fleetview.core.model.following import Following
from fleetview.core.model.ids import SourceId
from fleetview.core.model.source import HostReport, Source, SourceState
from fleetview.core.source_words import from_source
from fleetview.core.text.format import duration
from fleetview.engine.hosts import link as links
from fleetview.engine.hosts.caller import Caller
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.hosts.remote_feed import MOST_SERVERS, RemoteFeed
from fleetview.engine.hosts.remote_fleet import RemoteFleet
from fleetview.engine.hosts.wire.methods import METHODS
from fleetview.engine.options import FleetOptions
from fleetview.host.clock import Clock
from fleetview.settings.schema import HostSettings

_NOTICEABLE_SKEW = 5.0


class RemoteHost:
    """Implements `Host`, and the `Peer` of its ledger. It begins to connect at once."""

    def __init__(self, settings: HostSettings, options: FleetOptions) -> None:
        self.name = settings.name
        source = SourceId(settings.name)
        self._warn = lambda text: options.warn(from_source(source, text))
        self._link = links.acquire(settings, options.read_only, self._warn)

    def close(self) -> None:
        links.release(self._link)

    @property
    def link(self) -> Source:
        return self._link.source

    def servers(self, with_ended: bool = False) -> Sequence[str | None]:
        try:
            servers: Sequence[str | None] = self._caller().call("servers", {"with_ended": with_ended})
        except UnreachableError:
            raise
        except FleetviewError as error:
            raise FleetviewError(from_source(self.link.id, str(error))) from error
        return list(dict.fromkeys([None, *servers]))[:MOST_SERVERS]

    @contextmanager
    def fleet(self, server: str | None, warn: Callable[[str], object]) -> Iterator[ServerFleet]:
        yield cast(ServerFleet, RemoteFleet(self._link, server, warn))

    def follow(self, following: Following, on_news: Callable[[], object]) -> RemoteFeed:
        return RemoteFeed(self._link, following, on_news)

    def read(self, cursor: str, wait: float) -> News:
        news: News = self._caller().call("read_news", {"cursor": cursor, "wait": wait}, waits=wait)
        return news

    def write(self, news: News) -> None:
        self._caller().call("write_news", {"news": news})

    def report(self) -> HostReport:
        self._link.retry()
        try:
            return self._checked()
        except FleetviewError as error:
            source = self._link.source
            if source.is_live:
                return HostReport(self.name, SourceState.ATTENTION, str(error), "run `fleetview doctor` there")
            return HostReport(self.name, source.state, source.error, source.advice)

    def _checked(self) -> HostReport:
        caller = self._caller()
        report: HostReport = caller.call("report", {})
        clock = Clock()
        asked_at = clock.monotonic()
        its_time: float = caller.call("clock", {})
        round_trip = clock.monotonic() - asked_at

        warnings = list(report.warnings)
        ahead = its_time + round_trip / 2 - clock.now()
        if abs(ahead) > _NOTICEABLE_SKEW + round_trip:
            direction = "ahead" if ahead > 0 else "behind"
            warnings.append(f"its clock is {duration(abs(ahead))} {direction}, so its ages and resets are off by that")
        missing = [name for name in METHODS if name not in self._link.connection().hello.methods]
        if missing:
            warnings.append(f"its release lacks {', '.join(missing)}: upgrade it to {version('fleetview')}")
        return replace(report, name=self.name, round_trip=round_trip, warnings=tuple(warnings))

    def _caller(self) -> Caller:
        return Caller(self._link, None, self._warn)
