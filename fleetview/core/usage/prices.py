"""From tokens to dollars. A model's price may depend on the date, on the time of day, and on the size of the input."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from fleetview.core.model.usage import Rates, Usage

_DAY = 86400
_CONTEXT_SUFFIX = re.compile(r"\[\d+[km]\]$", re.IGNORECASE)

# The sizes of input above which some model costs more. They are stored, so one may be added and none removed.
_CONTEXT_BANDS = (0, 32_000, 100_000, 128_000, 199_999, 200_000, 256_000, 272_000, 512_000, 524_288, 1_000_000)


class Tier(Struct, frozen=True):
    """The rates for all the tokens of a response whose input is larger than `above`."""

    above: int
    rates: Rates


class Tariff(Struct, frozen=True):
    """A model's rates for some of the time. Of those that apply, the last counts. If none does, the first."""

    tiers: tuple[Tier, ...]  # rising, from 0
    starts_at: float = 0.0
    hours: tuple[int, int] | None = None  # from and until, in seconds after midnight UTC

    def applies(self, at: float) -> bool:
        if self.hours is None:
            return at >= self.starts_at
        start, end = self.hours
        return (at - start) % _DAY < (end - start) % _DAY


class PriceList:
    """The tariffs of some models, by provider and model. A model that has none is unpriced."""

    def __init__(self, tariffs: Mapping[tuple[str, str], Sequence[Tariff]]) -> None:
        self._tariffs = tariffs

    def priced(self, counts: Sequence[int], provider: str, model: str, context: int, at: float) -> Usage:
        """`counts` are in the order of `Usage.counts`, and `context` is their responses' `context_band`."""
        fresh, output, read, written, written_1h = counts
        tariffs = self._tariffs.get((provider, model))
        if not tariffs:
            return Usage(fresh, output, read, written, written_1h, unpriced=(model,))
        tariff = next((tariff for tariff in reversed(tariffs) if tariff.applies(at)), tariffs[0])
        rates = next(tier.rates for tier in reversed(tariff.tiers) if tier.above <= context)
        for_cache = read * rates.cache_read + written * rates.cache_write + written_1h * rates.cache_write_1h
        cost = (fresh * rates.input + output * rates.output + for_cache) / 1e6
        return Usage(fresh, output, read, written, written_1h, cost)

    def changes(self, start: float, end: float) -> set[float]:
        """The moments between two times at which any price may change."""
        moments: set[float] = set()
        for tariffs in self._tariffs.values():
            for tariff in tariffs:
                moments.add(tariff.starts_at)
                for second in tariff.hours or ():
                    moments.update(range(int(start) // _DAY * _DAY + second, int(end) + 1, _DAY))
        return {moment for moment in moments if start < moment < end}


def context_band(usage: Usage) -> int:
    """The largest size at which prices change that a response's input exceeds. It is all that is kept of the size."""
    whole_input = usage.tokens - usage.output
    return _CONTEXT_BANDS[max(0, bisect_left(_CONTEXT_BANDS, whole_input) - 1)]


def without_context_suffix(model: str) -> str:
    """Claude Code asks for a larger context with a suffix such as `[1m]`. The model is the same."""
    return _CONTEXT_SUFFIX.sub("", model.strip())


def names_of(provider: str, model: str) -> Iterator[str]:
    """The names under which a model may have a price, the most exact first."""
    parts = f"{provider}/{model}".casefold().split("/") if provider else model.casefold().split("/")
    for first in range(len(parts)):
        yield "/".join(parts[first:])


def chosen_tariff(chosen: Mapping[str, Rates], provider: str, model: str) -> Tariff | None:
    """From the prices in the settings."""
    by_name = {without_context_suffix(name).casefold(): rates for name, rates in chosen.items()}
    for name in names_of(provider, model):
        if name in by_name:
            return Tariff((Tier(0, by_name[name]),))
    return None
