"""What a merged fleet asks of each host. A server is named as in `SourceId`, so None is the host's default one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import Batch, Following
from fleetview.core.model.history import TurnFilter, TurnPage
from fleetview.core.model.ids import Ref
from fleetview.core.model.source import HostReport, Match, Source
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.usage import Grouping, Rates, UsageReport
from fleetview.core.model.view import FleetView
from fleetview.engine.fleet import Requests


class ServerFleet(Requests, Protocol):
    """The agents of one tmux server. It gives and takes bare ids."""

    def view(self) -> FleetView:
        """As `status`, but it does not fail where tmux is not running or hangs."""

    def knows(self, word: str) -> Match:
        """Whether the word names a pane, a worker, a turn or an order of this server."""

    def knows_key(self, key: str) -> bool:
        """Whether a prompt with this key was sent or queued on this server."""

    def turn_page(self, pane: Ref | None, wanted: TurnFilter, cursor: str | None = None) -> TurnPage:
        """A part of `Fleet.history`. The cursor from the page before stands in for the pane."""

    def usage_report(
        self,
        by: Grouping,
        since: float | None,
        zone: str | None,
        prices: Mapping[str, Rates],
        without: Sequence[int] = (),
    ) -> UsageReport:
        """As `usage`. The asker's `prices` win over its own, and the inherited responses in `without` are left out."""

    def responses_made(self, keys: Sequence[int]) -> Sequence[int]:
        """Those that an agent on its host is known to have made."""

    def give_up(self) -> None:
        """From any thread: a `wait` ends as at its timeout, and a `send` stops waiting for a busy pane."""


class Feed(Protocol):
    """The news of one host's servers. None of these calls blocks, and any thread may make them."""

    @property
    def is_ready(self) -> bool:
        """Whether the first news of each server has come, or it is known that none will for now."""

    @property
    def is_current(self) -> bool:
        """False while its updates are from a link that has been lost."""

    @property
    def failure(self) -> FleetviewError | None:
        """Why it cannot do what it was opened for."""

    def updates(self) -> Mapping[str | None, Update]:
        """The latest of each server, which may be of an earlier subscription."""

    def subscribe(self, subscriptions: Mapping[str | None, Subscription]) -> None:
        """Nothing is drawn of a server that is left out."""

    def wake(self) -> None:
        """Look at once, because something has just been done."""

    def take_batches(self) -> list[Batch]: ...

    def close(self) -> None: ...


class Host(Protocol):
    """One machine, or one container. Any thread may use it."""

    @property
    def name(self) -> str: ...

    @property
    def link(self) -> Source:
        """How things stand with the way to it."""

    def servers(self, with_ended: bool = False) -> Sequence[str | None]:
        """The default one, and then those that run or have work left. `with_ended` adds all that have a history."""

    def fleet(self, server: str | None, warn: Callable[[str], object]) -> AbstractContextManager[ServerFleet]: ...

    def follow(self, following: Following, on_news: Callable[[], object]) -> Feed:
        """`on_news` is called from other threads."""

    def report(self) -> HostReport:
        """It never fails."""

    def close(self) -> None: ...
