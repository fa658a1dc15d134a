"""The hosts of one fleet, and calls on one or all of their servers."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct

from fleetview.core.model.errors import FleetviewError, UnreachableError
from fleetview.core.model.ids import HERE, LOCAL_HOST, SourceId
from fleetview.core.source_words import from_source
from fleetview.core.text.match import no_such_name
from fleetview.engine.hosts.host import Host, ServerFleet
from fleetview.engine.hosts.local_host import LocalHost
from fleetview.engine.options import FleetOptions

if TYPE_CHECKING:
    from fleetview.engine.hosts.remote_host import RemoteHost

T = TypeVar("T")


class Answers(Struct, Generic[T], frozen=True):
    """What each source gave. A host that could not even list its servers counts as one source."""

    results: Mapping[SourceId, T]
    failures: Mapping[SourceId, FleetviewError]


class Sources:
    """No host is connected to until it is first used. Any thread may use it."""

    def __init__(self, options: FleetOptions) -> None:
        self.options = options
        scope = options.scope
        self._settings = {host.name: host for host in options.settings.hosts}
        self.known = (LOCAL_HOST, *self._settings)
        self.home = LOCAL_HOST if scope.only_host is None else self._required(scope.only_host)
        """The host that a bare id belongs to."""
        self.in_scope = self.known if scope.every_host else (self.home,)
        self.is_single = self.in_scope == (LOCAL_HOST,) and not scope.every_server
        self.local = LocalHost(options, scope.every_server)
        self._remote: dict[str, RemoteHost] = {}
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            remote = list(self._remote.values())
            self._remote.clear()
        self.local.close()
        if remote:
            from fleetview.host.threads import for_each

            for_each(remote, lambda host: host.close())

    def host_called(self, word: str) -> str | None:
        return next((name for name in self.known if name.casefold() == word.strip().casefold()), None)

    def host(self, name: str) -> Host:
        return self.local if name == LOCAL_HOST else self.remote(name)

    def remote(self, name: str) -> "RemoteHost":
        from fleetview.engine.hosts.remote_host import RemoteHost

        with self._lock:
            if name not in self._remote:
                self._remote[name] = RemoteHost(self._settings[self._required(name)], self.options)
            return self._remote[name]

    def takes_work(self, source: SourceId) -> bool:
        """A read-only host is passed over where there is a choice. Alone, it gives its own refusal."""
        return len(self.in_scope) == 1 or not self.host(source.host).link.is_read_only

    def remotes(self, names: Iterable[str]) -> "list[RemoteHost]":
        return [self.remote(name) for name in names if name != LOCAL_HOST]

    @contextmanager
    def fleet(self, source: SourceId, is_quiet: bool = False) -> Iterator[ServerFleet]:
        """Its errors and warnings name it. `is_quiet` is for a call ahead of the real one, which would repeat them."""

        def warn(text: str) -> None:
            if not is_quiet:
                self.options.warn(from_source(source, text))

        with self.host(source.host).fleet(source.server, warn) as fleet:
            try:
                yield fleet
            except FleetviewError as error:
                if source == HERE or isinstance(error, UnreachableError):
                    raise
                raise type(error)(from_source(source, str(error))) from error

    def ask(self, source: SourceId, call: Callable[[ServerFleet], T], is_quiet: bool = False) -> T:
        with self.fleet(source, is_quiet) as fleet:
            return call(fleet)

    def ask_each(
        self, sources: Iterable[SourceId], call: Callable[[SourceId, ServerFleet], T], is_quiet: bool = False
    ) -> Answers[T]:
        """All at once."""
        from fleetview.host.threads import for_each

        def ask_one(source: SourceId) -> T:
            with self.fleet(source, is_quiet) as fleet:
                return call(source, fleet)

        return Answers(*for_each(sources, ask_one))

    def ask_everywhere(
        self,
        call: Callable[[ServerFleet], T],
        hosts: Sequence[str] | None = None,
        with_ended: bool = False,
        is_quiet: bool = False,
        timeout: float | None = None,
    ) -> Answers[T]:
        """Every server of these hosts, or of those in scope. No host waits for another."""
        if self.is_single and hosts is None:
            return Answers({HERE: self.ask(HERE, call, is_quiet)}, {})
        from fleetview.host.threads import for_each

        def ask_host(host: SourceId) -> Answers[T]:
            sources = [SourceId(host.host, server) for server in self.host(host.host).servers(with_ended)]
            return self.ask_each(sources, lambda _source, fleet: call(fleet), is_quiet)

        of_hosts, failures = for_each([SourceId(name) for name in hosts or self.in_scope], ask_host, timeout)
        results: dict[SourceId, T] = {}
        for answers in of_hosts.values():
            results.update(answers.results)
            failures.update(answers.failures)
        return Answers(results, failures)

    def reported(self, answers: Answers[T]) -> Mapping[SourceId, T]:
        """Each failure is a warning. But if all have failed, an empty answer would be a lie."""
        failures = list(answers.failures.values())
        last = failures.pop() if failures and not answers.results else None
        self.warn_of(failures)
        if last:
            raise last
        return answers.results

    def warn_of(self, failures: Iterable[FleetviewError]) -> None:
        for failure in failures:
            self.options.warn(str(failure))

    def _required(self, word: str) -> str:
        name = self.host_called(word)
        if name is None:
            raise no_such_name("host", word, self.known)
        return name
