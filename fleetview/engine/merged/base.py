"""What every call on a merged fleet needs: its sources, and that they know each other's quarantines."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from fleetview.core.model.ids import LOCAL_HOST, Ref, SourceId
from fleetview.core.qualifying import Qualifier
from fleetview.engine.hosts.host import ServerFleet
from fleetview.engine.merged.addresses import locate
from fleetview.engine.merged.sources import Sources
from fleetview.engine.options import FleetOptions
from fleetview.host.clock import Clock

T = TypeVar("T")

_EXCHANGE_PATIENCE = 3.0
_MOST_WARNINGS = 20


class Calls:
    """The base of each part of `MergedFleet`."""

    def __init__(self, options: FleetOptions) -> None:
        warnings: deque[str] = deque(maxlen=_MOST_WARNINGS)

        def warn(text: str) -> None:
            warnings.append(text)
            options.warn(text)

        self._warnings = warnings
        self._options = replace(options, warn=warn)
        self._sources = Sources(self._options)
        self._clock = Clock()
        self._is_exchanging = False
        self._sources.local.check_rules()

    def warnings(self) -> Sequence[str]:
        return tuple(dict.fromkeys(self._warnings.copy()))

    @property
    def _home(self) -> SourceId:
        return SourceId(self._sources.home)

    def _ask_about(self, ref: Ref, call: Callable[[ServerFleet, Ref], T]) -> tuple[Qualifier, T]:
        source, name = locate(self._sources, ref)
        return Qualifier(source), self._sources.ask(source, lambda fleet: call(fleet, name))

    def _exchange(self, also: SourceId | None = None, is_for_every_host: bool = False) -> None:
        """Before work is placed, or a credential is shown or changed.

        A limit is a fact only once a pass has seen it, so each server makes one first. Unless the call is for every
        host anyway, a server that is slow to answer is not waited for, except `also`.
        """
        if self._options.is_console:
            return  # its poller does this all the time
        hosts = self._hosts_with(also)
        if len(hosts) > 1 and not self._options.read_only:
            timeout = None if is_for_every_host else _EXCHANGE_PATIENCE
            answers = self._sources.ask_everywhere(lambda fleet: fleet.knows(""), hosts, is_quiet=True, timeout=timeout)
            if also and not is_for_every_host and also not in answers.results:
                self._sources.ask_each([also], lambda _, fleet: fleet.knows(""), is_quiet=True)
        self._exchange_news(also)

    def _exchange_news(self, also: SourceId | None = None) -> dict[str, str]:
        """Returns the hosts that have not been told, and why."""
        hosts = self._sources.remotes(self._hosts_with(also))
        untold = {host.name: f"it cannot be reached: {host.link.error}" for host in hosts if not host.link.is_live}
        if not self._options.is_console:
            connected = [host for host in hosts if host.name not in untold]
            failures = self._sources.local.sharing.exchange_once(connected, _EXCHANGE_PATIENCE)
            untold |= {name: str(failure) for name, failure in failures.items()}
        return untold

    def _keep_exchanging(self, also: SourceId | None = None) -> None:
        """For a call that goes on watching."""
        if not self._is_exchanging:
            self._is_exchanging = True
            self._sources.local.sharing.keep_exchanging(self._sources.remotes(self._hosts_with(also)))

    def _hosts_with(self, also: SourceId | None) -> Sequence[str]:
        return list(dict.fromkeys([LOCAL_HOST, *self._sources.in_scope, also.host if also else LOCAL_HOST]))
