"""What a console, a `watch` or the daemon wants of the servers that it follows, and the events that it gets."""

from msgspec import Struct

from fleetview.core.model.view import Event

EVENTS = "events"
"""In place of an audience's name, for the batches that have every event."""


class Audience(Struct, frozen=True):
    """Someone who is notified, such as a terminal. Of all the processes that serve one, only one gets each event."""

    name: str
    kinds: tuple[str, ...]
    debounce: float


class Position(Struct, frozen=True):
    """The last event of one server that a reader has had."""

    server: str | None
    seq: int


class Following(Struct, frozen=True):
    """It applies to every server of a host, also to those that start later."""

    wants_views: bool = False
    is_console: bool = False
    carries_out_orders: bool = False
    is_daemon: bool = False
    audiences: tuple[Audience, ...] = ()
    wants_events: bool = False
    extended: bool = False
    positions: tuple[Position, ...] = ()  # a server with none begins with the state of every pane


class Batch(Struct, frozen=True):
    """Events of one server. Unlike a view, a batch replaces no earlier one."""

    server: str | None
    audience: str
    events: tuple[Event, ...] = ()
    last_seq: int | None = None  # with `EVENTS`, for resuming
