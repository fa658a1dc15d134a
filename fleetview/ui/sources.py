"""The tmux servers and hosts of one view, as the console tells of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol, TypeVar

from fleetview.core.model.ids import HERE, LOCAL_HOST, SourceId
from fleetview.core.model.source import Source, SourceState
from fleetview.core.model.view import FleetView


class Named(Protocol):
    """A pane, a worker, a turn or an order."""

    @property
    def name(self) -> str: ...

    @property
    def source_id(self) -> SourceId: ...


NamedT = TypeVar("NamedT", bound=Named)


class Sources:
    """With one source, no host is named anywhere, and it is the view as a whole that can be stale."""

    def __init__(self, view: FleetView) -> None:
        self.all = view.sources or (Source(),)
        self.hosts = list(dict.fromkeys(source.id.host for source in self.all))
        self.silent = {source.id: source for source in self.all if not source.is_live and len(self.all) > 1}
        self.are_named = len(self.hosts) > 1 or (len(self.all) > 1 and len(_servers_in_use(view)) > 1)

    @property
    def needing_operator(self) -> list[Source]:
        return [source for source in self.silent.values() if source.state is SourceState.ATTENTION]

    def silent_since(self, source: SourceId) -> float | None:
        return self.silent[source].since if source in self.silent else None

    def is_host_silent(self, host: str) -> bool:
        return bool(self.silent) and all(source.id in self.silent for source in self.all if source.id.host == host)

    def name_of(self, named: Named) -> str:
        """With its host, as a command would take it. It is not for the roster's panes, which have such names."""
        return self.name_on(named.source_id, named.name)

    def name_on(self, source: SourceId, name: str) -> str:
        return name_with_host(source, name) if self.are_named else name


def name_with_host(source: SourceId, name: str) -> str:
    return f"{LOCAL_HOST}/{name}" if source == HERE else source.qualified(name)


def by_source(things: Iterable[NamedT]) -> dict[SourceId, list[NamedT]]:
    groups = defaultdict(list)
    for thing in things:
        groups[thing.source_id].append(thing)
    return groups


def is_connecting(source: Source) -> bool:
    """Whether nothing has failed, and its first news is on the way."""
    return source.state is SourceState.RECONNECTING and source.error in (None, "connecting")


def is_remote(source: SourceId) -> bool:
    return source.host != LOCAL_HOST


def _servers_in_use(view: FleetView) -> set[str | None]:
    return {pane.server for pane in view.panes} | {worker.server for worker in view.lost}
