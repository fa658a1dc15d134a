"""The rows of a report on usage, for scripts."""

from fleetview.core.model.usage import UsageRow
from fleetview.public import types
from fleetview.public.serialize import export_usage


def export_usage_row(row: UsageRow) -> types.UsageRow:
    return {"key": row.key, "turns": row.turns, **export_usage(row.usage), "unpriced": list(row.usage.unpriced)}
