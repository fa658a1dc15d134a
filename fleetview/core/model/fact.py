"""What hosts tell each other about accounts. `credentials.facts` says what follows from it.

Releases of fleetview may differ between hosts. So a field can be added, with a default, and none can change.
"""

from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.values import Meter

MOST_FACTS = 2000
"""In one `News`."""

MOST_LOADS = 1000
"""In one `News`."""

MOST_REFERENCES = 500
"""In each of a fact's `ends`, `resets` and `follows`."""

LOAD_LIFETIME = 90.0
"""Seconds for which a report of load counts."""


class FactKind(StrEnum):
    """What has happened to an account."""

    LIMIT = "limit"
    QUARANTINE = "quarantine"  # an operator's
    RELEASE = "release"
    GOOD_TURN = "good_turn"
    READING = "reading"  # of a meter


class Reset(Struct, frozen=True, omit_defaults=True):
    """When the provider said that a limit would end."""

    at: float
    model: str | None = None


class Fact(Struct, frozen=True, omit_defaults=True):
    """It never changes, and holds none of the provider's text."""

    id: str
    account: str
    kind: str  # a `FactKind`, unless it is from a newer release
    host: str = ""  # the name of the host where it happened
    by: str = ""  # an operator's login, or `WATCHER`
    cause: str = ""  # fleetview's own words, or an operator's reason with its secrets masked
    model: str | None = None  # None for the whole account
    until: float | None = None
    until_is_guess: bool = False
    ends: tuple[str, ...] = ()  # the ids of the facts that it ends
    resets: tuple[Reset, ...] = ()  # of a release: it also ends a limit with one of these that it has not seen
    follows: tuple[str, ...] = ()  # of a limit: the ids of the releases that its host had learnt before the turn failed
    keep_until: float | None = None  # after this Unix time it may be removed; None for never
    meter: Meter | None = None  # of a reading


class KnownFact(Struct, frozen=True):
    """A fact, with what only this host knows about it."""

    fact: Fact
    learnt_at: float  # for a limit that was met here, when a turn last failed on it
    is_own: bool = False
    text: str = ""  # the provider's


class AccountLoad(Struct, frozen=True, omit_defaults=True):
    """How many of one host's agents live on an account, and how many of those are at work."""

    account: str
    agents: int = 0
    busy: int = 0


class HostLoad(Struct, frozen=True, omit_defaults=True):
    """One host's report of all its load.

    Whoever keeps it notes by its own clock when it runs out, and passes it on with the seconds that are then left. It
    replaces a report of that host which has a lower serial, or which has another serial and has run out.
    """

    host_id: str  # it differs for two ledgers on one machine
    serial: int  # below 2**63
    seconds_left: float  # at most `LOAD_LIFETIME`
    accounts: tuple[AccountLoad, ...] = ()


class News(Struct, frozen=True, omit_defaults=True):
    """Facts about accounts, and each host's load on them."""

    # From `read`, the cursor for the next read. To `write`, the writer's last cursor of that same peer, by which the
    # peer may avoid giving the writer its own news back.
    cursor: str = ""
    facts: tuple[Fact, ...] = ()
    loads: tuple[HostLoad, ...] = ()  # none that has run out
    has_more: bool = False  # the next read gives facts that did not fit
    is_from_start: bool = False  # the cursor was empty or unknown, so the peer may have lost what it was told
