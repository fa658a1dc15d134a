"""Tokens, and what they would cost at list price."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

from fleetview.core.model.ids import LOCAL_HOST

Dollars = Annotated[float, Meta(ge=0, le=1e9)]
UNKNOWN_MODEL = "unknown"


class Usage(Struct, frozen=True):
    """No count includes another."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    priced_cost: float = 0.0  # in US dollars, of the models that have a price
    unpriced: tuple[str, ...] = ()  # the models that have none

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h

    @property
    def tokens(self) -> int:
        return sum(self.counts)

    @property
    def cost(self) -> float | None:
        """None if any model has no price, because it would otherwise count as free."""
        return None if self.unpriced else self.priced_cost

    def plus(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            cache_write_1h=self.cache_write_1h + other.cache_write_1h,
            priced_cost=self.priced_cost + other.priced_cost,
            unpriced=tuple(sorted({*self.unpriced, *other.unpriced})),
        )


NO_USAGE = Usage()
UNCOUNTED = Usage(unpriced=(UNKNOWN_MODEL,))
"""For a turn whose tokens are not known, which is not the same as one that was free."""


class Grouping(StrEnum):
    """What usage is summed by."""

    CREDENTIAL = "credential"
    WORKER = "worker"
    MODEL = "model"
    FOLDER = "folder"
    DAY = "day"


class UsageRow(Struct, frozen=True):
    """The usage of one credential, worker, model, folder or day."""

    key: str
    turns: int
    usage: Usage
    host: str = LOCAL_HOST
    worker: str | None = None  # its id, in a worker's row


class Rates(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens of each kind."""

    input: Dollars
    output: Dollars
    cache_read: Dollars
    cache_write: Dollars
    cache_write_1h: Dollars


class UsageReport(Struct, frozen=True):
    """One server's rows, with what it takes to add them to those of others."""

    rows: tuple[UsageRow, ...]
    origin: str  # the same if one server is reached by two names
    inherited: tuple[int, ...] = ()  # the keys of those responses in the rows that another host may have made


class Response(Struct, frozen=True):
    """What one call of a model used. It may be read again, with the same counts or with higher ones."""

    id: str  # the same in every copy of its conversation
    at: float
    model: str
    usage: Usage
    provider: str = ""  # for the CLIs whose credential is the provider's
    delegated_at: float | None = None  # of a subagent's response, when that subagent was given its task

    @property
    def asked_at(self) -> float:
        """A moment in the turn that it belongs to."""
        return self.delegated_at or self.at
