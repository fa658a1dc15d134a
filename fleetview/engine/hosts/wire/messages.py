"""The messages of a link. Each is one line of JSON, and one of an unknown type is ignored."""

import json
import re
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import Struct, field

from fleetview.core.model import errors
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.following import Following
from fleetview.core.model.subscription import Subscription
from fleetview.engine.hosts.wire.changes import ServerChange
from fleetview.host.channel import LARGEST_MESSAGE, NonsenseError

T = TypeVar("T")

GREETING = b"\nfleetview serve 1\n"
"""The host sends it first, as plain text. Whatever stands before it is from a login script."""

_LARGEST_NUMBER = 2.0**35  # as a time, `localtime` still takes it
# In JSON, where a control character below the space is always escaped. An escaped backslash is matched to be skipped.
_CONTROL = re.compile(r"(\\\\)|\\[bfr]|\\u00(?:0[0-8b-fB-F]|[189].|7[fF])|[\x7f-\x9f]")
_REPLACEMENT_CHARACTER = "\ufffd"


class Message(Struct, frozen=True, tag=True, omit_defaults=True):
    """The base of them all."""


# From the client


class Open(Message, frozen=True):
    """Its first message."""

    read_only: bool = False


class Call(Message, frozen=True):
    """It gets one `Reply`, which `Part`s may precede."""

    id: int
    method: str
    arguments: dict[str, Any] = field(default_factory=dict)
    server: str | None = None
    key: str | None = None  # an action with one is carried out at most once, and `outcome` tells how it ended


class Follow(Message, frozen=True):
    """It gets `Push`es until it is cancelled."""

    id: int
    following: Following


class Subscribe(Message, frozen=True):
    """What is drawn of the servers of a `Follow`."""

    id: int
    subscriptions: tuple[tuple[str | None, Subscription], ...] = ()


class Cancel(Message, frozen=True):
    """Ends a `Follow`, or the waiting of a `Call`."""

    id: int


# From the host


class Hello(Message, frozen=True):
    """Its first message."""

    release: str
    methods: tuple[str, ...]
    read_only: bool = False  # whatever the client asks for


class Failure(Struct, frozen=True):
    """A `FleetviewError`."""

    kinds: tuple[str, ...]  # its class and then that one's bases, so that an earlier release finds one that it knows
    message: str

    @classmethod
    def of(cls, error: FleetviewError) -> "Failure":
        return cls(tuple(kind.__name__ for kind in type(error).__mro__), str(error))

    @property
    def kind(self) -> type[FleetviewError]:
        for name in self.kinds:
            kind = vars(errors).get(name)
            if isinstance(kind, type) and issubclass(kind, FleetviewError):
                return kind
        return FleetviewError


class Part(Message, frozen=True):
    """Some items of a long list."""

    id: int
    items: list[Any]


class Reply(Message, frozen=True):
    """The end of a `Call`."""

    id: int
    result: Any = None
    failure: Failure | None = None
    warnings: tuple[str, ...] = ()


class Push(Message, frozen=True):
    """What has changed since the last one. It names every server, so one that it leaves out has gone."""

    id: int
    servers: tuple[ServerChange, ...] = ()
    batches: tuple[Any, ...] = ()
    failure: Failure | None = None


class Notice(Message, frozen=True):
    """A warning that belongs to no call."""

    text: str


FromClient = Open | Call | Follow | Subscribe | Cancel
FromHost = Hello | Part | Reply | Push | Notice


def to_bytes(value: object) -> bytes:
    """msgspec's own encoder refuses the lone surrogates that a transcript or a file's name can hold."""
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, separators=(",", ":"))
    encoded = text.encode(errors="surrogatepass")
    if len(encoded) > LARGEST_MESSAGE:
        raise FleetviewError(f"that is more than the {LARGEST_MESSAGE >> 20} MB which a link takes at once")
    return encoded


def from_client(line: bytes) -> FromClient | None:
    return _parse(line, FromClient, is_shown=False)  # type: ignore[no-any-return]


def from_host(line: bytes) -> FromHost | None:
    """What a host pushes is only ever shown, so no control character is left in it. A reply may be a script's data."""
    return _parse(line, FromHost, is_shown=not line.startswith((b'{"type":"Reply"', b'{"type":"Part"')))  # type: ignore[no-any-return]


def _parse(line: bytes, kinds: Any, is_shown: bool) -> Any:
    try:
        text = line.decode(errors="surrogatepass")
        if is_shown:
            text = _CONTROL.sub(lambda found: found[1] or _REPLACEMENT_CHARACTER, text)
        fields = json.loads(text, parse_float=_bounded, parse_constant=_bounded)
        if fields["type"] not in [kind.__name__ for kind in get_args(kinds)]:
            return None
        return msgspec.convert(fields, kinds)
    except (ValueError, TypeError, KeyError, RecursionError, msgspec.ValidationError) as error:
        raise NonsenseError("it has sent a message that is not fleetview's") from error


def _bounded(number: str) -> float:
    """Not-a-number comes out as the lower bound."""
    return min(_LARGEST_NUMBER, max(-_LARGEST_NUMBER, float(number)))
