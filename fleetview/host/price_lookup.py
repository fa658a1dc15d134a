"""A program that looks models up in genai-prices, which is too slow and too large to import anywhere else.

It reads a JSON list of names, such as "anthropic/claude-opus-4-6", and prints the tariffs of each.
"""

import sys
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal

import msgspec
from genai_prices import types
from genai_prices.data_snapshot import get_snapshot

from fleetview.core.model.usage import Rates
from fleetview.core.usage.prices import Tariff, Tier, names_of

_Price = Decimal | types.TieredPrices


def tariffs_of(name: str) -> list[Tariff]:
    """Empty for a model that is unknown, or that is not priced by its tokens."""
    model = _find(name)
    if model is None:
        return []
    conditional = model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    tariffs = [_tariff(each) for each in conditional]
    return tariffs if all(tariff.tiers for tariff in tariffs) else []


def _find(name: str) -> types.ModelInfo | None:
    """At the provider that a prefix names, or else at the model's maker."""
    attempts: list[tuple[str | None, str]] = []
    for shortened in names_of("", name):
        provider, slash, model = shortened.partition("/")
        attempts.append((provider, model) if slash else (None, shortened))
    bare = attempts[-1][1]
    # Bedrock puts the maker before a dot, and Vertex a date after an `@`.
    if "anthropic." in bare:
        attempts.insert(0, ("aws", bare))
    attempts.append((None, bare.partition("@")[0]))
    for provider_id, model in attempts:
        with suppress(LookupError):
            return get_snapshot().find_provider_model(model, None, provider_id, None)[1]
    return None


def _tariff(conditional: types.ConditionalPrice) -> Tariff:
    tiers = _tiers(conditional.prices)
    match conditional.constraint:
        case types.StartDateConstraint(start_date=day):
            return Tariff(tiers, starts_at=datetime.combine(day, time(), UTC).timestamp())
        case types.TimeOfDateConstraint(start_time=start, end_time=end):
            return Tariff(tiers, hours=(_second_of_day(start), _second_of_day(end)))
    return Tariff(tiers)


def _second_of_day(moment: time) -> int:
    on_a_day = datetime.combine(datetime(1970, 1, 2), moment, moment.tzinfo or UTC)
    return int(on_a_day.timestamp()) % 86400


def _tiers(prices: types.ModelPrice) -> tuple[Tier, ...]:
    """A kind of token that has no price of its own costs what the wider kind does."""
    fresh = prices.input_mtok
    output = prices.output_mtok
    if fresh is None or output is None:
        return ()
    written = _or_else(prices.cache_write_mtok, fresh)
    read = _or_else(prices.cache_read_mtok, fresh)
    by_kind = (fresh, output, read, written, _or_else(prices.cache_write_1h_mtok, written))
    sizes = {0}
    for price in by_kind:
        if isinstance(price, types.TieredPrices):
            sizes.update(tier.start for tier in price.tiers)
    return tuple(Tier(size, Rates(*(_rate_above(price, size) for price in by_kind))) for size in sorted(sizes))


def _or_else(price: _Price | None, otherwise: _Price) -> _Price:
    return otherwise if price is None else price


def _rate_above(price: _Price, size: int) -> float:
    if not isinstance(price, types.TieredPrices):
        return float(price)
    reached = [tier.price for tier in price.tiers if tier.start <= size]
    return float(reached[-1] if reached else price.base)


if __name__ == "__main__":
    names = msgspec.json.decode(sys.stdin.buffer.read(), type=list[str])
    sys.stdout.buffer.write(msgspec.json.encode({name: tariffs_of(name) for name in names}))
