"""One server's usage, summed and priced.

Time is cut into periods in which neither a price nor the day changes. SQLite sums each period, so that only a few sums
are priced, however many turns there were.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime, time, timedelta, tzinfo
from math import ceil

from msgspec.structs import replace

from fleetview.core.model.usage import Grouping, Rates, UsageReport, UsageRow
from fleetview.core.usage.rows import summed
from fleetview.engine.context import Context
from fleetview.engine.monitor import Monitor
from fleetview.engine.usage.prices import price_list
from fleetview.host.environment import zone_called
from fleetview.ledger.usage import QUARTER
from fleetview.ledger.usage_sums import ServerSums

_UNKNOWN = "unknown"


def usage_report(
    monitor: Monitor,
    by: Grouping,
    since: float | None,
    zone: str | None,
    prices: Mapping[str, Rates],
    without: Collection[int],
) -> UsageReport:
    context = monitor.context
    chosen = {**context.settings.prices, **prices}
    rows: list[UsageRow] = []
    names: dict[str, str] = {}
    inherited: list[int] = []
    # A ledger in memory has only what the stored one lacks.
    for ledger in monitor.ledgers.both:
        sums = ServerSums(ledger.database, context.socket, since or 0.0, without)
        rows += _rows(context, sums, by, since or 0.0, zone_called(zone) if zone else None, chosen)
        inherited += sums.inherited()
        if by is Grouping.WORKER:
            names |= sums.worker_names()
    rows = summed(rows, by)
    if by is Grouping.WORKER:
        rows = _named(rows, names)
    origin = f"{monitor.ledgers.both[0].host_id} {context.socket}"
    return UsageReport(tuple(rows), origin, tuple(inherited))


def _rows(
    context: Context, sums: ServerSums, by: Grouping, since: float, zone: tzinfo | None, chosen: Mapping[str, Rates]
) -> Iterator[UsageRow]:
    extents = sums.extents()
    if not extents:
        return
    prices = price_list(context, [(provider, model) for provider, model, _, _ in extents], chosen)
    first = max(since, min(start for _, _, start, _ in extents))
    last = max(end for _, _, _, end in extents)
    ends = [*sorted(prices.changes(first, last)), last]

    start = sums.next_use(first)
    while start is not None and start < last:
        end = ends[bisect_right(ends, start)]
        day = datetime.fromtimestamp(start, zone).date()
        if by is Grouping.DAY:
            end = min(end, datetime.combine(day + timedelta(days=1), time(), zone).timestamp())
        end = max(ceil(end / QUARTER) * QUARTER, start + QUARTER)
        for each in sums.between(start, end, by):
            usage = prices.priced(each.counts, each.provider, each.model, each.context, start)
            yield UsageRow(day.isoformat() if by is Grouping.DAY else each.label or _UNKNOWN, each.turns, usage)
        start = sums.next_use(end)


def _named(rows: list[UsageRow], names: Mapping[str, str]) -> list[UsageRow]:
    """Workers that share a name have their ids after it."""
    uses = Counter(names.get(row.key) for row in rows)
    named = []
    for row in rows:
        name = names.get(row.key, _UNKNOWN)
        named.append(replace(row, key=name if uses[name] == 1 else f"{name} ({row.key})", worker=row.key))
    return named
