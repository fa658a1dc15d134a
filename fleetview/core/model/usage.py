"""Tokens, and what they would cost at list price."""

from enum import StrEnum

from msgspec import Struct

from fleetview.core.model.ids import LOCAL_HOST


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
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write + self.cache_write_1h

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
