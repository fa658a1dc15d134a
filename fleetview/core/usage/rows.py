"""Adding up the rows of a report on usage, and putting them in order."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.model.ids import LOCAL_HOST, SourceId
from fleetview.core.model.usage import Grouping, UsageRow


def summed(rows: Iterable[UsageRow], by: Grouping) -> list[UsageRow]:
    """One row for each key. Days are oldest first, and other rows have the most costly first."""
    sums: dict[tuple[str, str, str | None], UsageRow] = {}
    for row in rows:
        identity = (row.host, row.key, row.worker)
        known = sums.get(identity)
        if known:
            sums[identity] = replace(known, turns=known.turns + row.turns, usage=known.usage.plus(row.usage))
        else:
            sums[identity] = row
    if by is Grouping.DAY:
        return sorted(sums.values(), key=lambda row: row.key)
    return sorted(sums.values(), key=lambda row: (-row.usage.priced_cost, -row.usage.tokens, row.key))


def qualified(row: UsageRow, by: Grouping, source: SourceId) -> UsageRow:
    """A model or a day is the same everywhere. A credential or a folder is a host's, and a worker a server's."""
    if by in (Grouping.MODEL, Grouping.DAY):
        return replace(row, host=LOCAL_HOST)
    if row.worker:
        return replace(row, key=source.qualified(row.key), worker=source.qualified(row.worker), host=source.host)
    return replace(row, key=SourceId(source.host).qualified(row.key), host=source.host)
