"""The tmux servers and hosts that a fleet is made of, and how things stand with each."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from fleetview.core.model.ids import HERE, SourceId


class SourceState(StrEnum):
    """Whether news comes from a source."""

    LIVE = "live"
    RECONNECTING = "reconnecting"  # it may come back by itself
    ATTENTION = "attention"  # someone must mend it


class Source(Struct, frozen=True):
    """One tmux server of one host. A host that has never been reached is one source, with no socket."""

    id: SourceId = HERE
    socket: str | None = None
    state: SourceState = SourceState.LIVE
    since: float = 0.0  # when it entered this state, by this machine's clock
    error: str | None = None
    advice: str | None = None  # how to mend it
    is_read_only: bool = False  # its host allows this client no action

    @property
    def is_live(self) -> bool:
        return self.state is SourceState.LIVE


class HostReport(Struct, frozen=True):
    """What a check of one host has found."""

    name: str
    state: SourceState = SourceState.LIVE
    error: str | None = None
    advice: str | None = None  # how to mend it
    release: str | None = None  # of its fleetview
    round_trip: float | None = None  # in seconds. None for this machine
    sockets: tuple[str, ...] = ()  # of its tmux servers that are running
    agents: int = 0
    need_operator: int = 0
    read_only: bool = False
    warnings: tuple[str, ...] = ()
    has_database: bool = False  # in its settings
    database_trouble: str | None = None  # it is among the warnings too
    machine: str | None = None  # the same for two reports only if a socket's path means the same in both


class Match(IntEnum):
    """How well a word fits anything of one source. The best match wins."""

    NONE = 0
    ENDED = 1  # a worker or a pane that is gone
    PRESENT = 2
