"""The calls that may cross a link. Their arguments and results are converted by the protocols' own annotations."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import Any, Protocol, get_type_hints

import msgspec

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.fact import News
from fleetview.core.model.source import HostReport
from fleetview.engine.hosts.host import ServerFleet


class HostCalls(Protocol):
    """Those that concern no one server."""

    def servers(self, with_ended: bool = False) -> Sequence[str | None]: ...

    def report(self) -> HostReport: ...

    def clock(self) -> float:
        """Its Unix time."""

    def read_news(self, cursor: str, wait: float) -> News: ...

    def write_news(self, news: News) -> None: ...

    def outcome(self, key: str) -> Any:
        """What the action with this key gave. If it has not begun, it never will."""


class Effect(Enum):
    """What a call does, and so what becomes of it if its reply is lost."""

    READS = auto()
    SETS = auto()  # it changes something, but nothing is gained by asking how it ended
    ACTS = auto()  # it has a key


class Method:
    """One call."""

    def __init__(self, declared: Callable[..., Any], effect: Effect = Effect.READS) -> None:
        self.name = declared.__name__
        self.effect = effect
        self.is_of_host = hasattr(HostCalls, self.name)
        self._declared = declared

    @cached_property
    def _types(self) -> dict[str, Any]:
        return get_type_hints(self._declared)

    def pack(self, positional: Sequence[object], named: Mapping[str, object]) -> dict[str, object]:
        """Defaults are left out, so that an earlier release refuses only an argument that is used."""
        signature = inspect.signature(self._declared)
        given = signature.bind(None, *positional, **named).arguments
        del given["self"]
        return {name: value for name, value in given.items() if value != signature.parameters[name].default}

    def unpack(self, arguments: Mapping[str, object]) -> dict[str, object]:
        try:
            return {name: msgspec.convert(value, self._types[name]) for name, value in arguments.items()}
        except (KeyError, msgspec.ValidationError) as error:
            raise FleetviewError(f"its release of fleetview cannot do that ({error}): upgrade it") from error

    def result(self, value: object) -> Any:
        try:
            return msgspec.convert(value, self._types["return"])
        except msgspec.ValidationError as error:
            raise FleetviewError(f"its answer cannot be read ({error}): use the same release on both") from error


_READING = (
    HostCalls.servers,
    HostCalls.report,
    HostCalls.clock,
    HostCalls.read_news,
    HostCalls.outcome,
    ServerFleet.view,
    ServerFleet.knows,
    ServerFleet.knows_key,
    ServerFleet.status,
    ServerFleet.has_carrier,
    ServerFleet.health,
    ServerFleet.credentials,
    ServerFleet.resolve,
    ServerFleet.turns,
    ServerFleet.turn_page,
    ServerFleet.search,
    ServerFleet.digest,
    ServerFleet.workers,
    ServerFleet.orders,
    ServerFleet.destinations,
    ServerFleet.usage,
    ServerFleet.usage_report,
    ServerFleet.responses_made,
    ServerFleet.explain,
    ServerFleet.changes,
    ServerFleet.case_files,
    ServerFleet.wait,
    ServerFleet.pick,
    ServerFleet.why_not_runnable,
)
_SETTING = (HostCalls.write_news, ServerFleet.acknowledge, ServerFleet.mark_read, ServerFleet.type)
_ACTING = (
    ServerFleet.quarantine,
    ServerFleet.release,
    ServerFleet.settle,
    ServerFleet.queue,
    ServerFleet.cancel,
    ServerFleet.release_orders,
    ServerFleet.edit_order,
    ServerFleet.move_order,
    ServerFleet.recover,
    ServerFleet.start,
    ServerFleet.restart,
    ServerFleet.restore,
    ServerFleet.reopen,
    ServerFleet.prune,
    ServerFleet.close_worker,
    ServerFleet.rename,
    ServerFleet.answer,
    ServerFleet.interrupt,
    ServerFleet.send,
)

# `plan_launch` and `go_to` are missing, because what they give is run by the caller. No host may choose that.
METHODS = {
    declared.__name__: Method(declared, effect)
    for effect, calls in ((Effect.READS, _READING), (Effect.SETS, _SETTING), (Effect.ACTS, _ACTING))
    for declared in calls
}
