"""What the command and the console both say about usage."""

from collections.abc import Iterable
from functools import reduce

from fleetview.core.model.usage import NO_USAGE, Usage, UsageRow

CAVEAT = "Transcripts give a lower bound. Costs are list prices, which a subscriber does not pay."
UNPRICED = "unpriced"


def total_of(rows: Iterable[UsageRow]) -> Usage:
    return reduce(Usage.plus, (row.usage for row in rows), NO_USAGE)


def dollars(amount: float) -> str:
    """What costs anything at all does not show as nothing."""
    return "<$0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def cost_words(usage: Usage) -> str:
    """Such as "$1.20", "unpriced" or "$1.20 + unpriced"."""
    if not usage.unpriced:
        return dollars(usage.priced_cost)
    return f"{dollars(usage.priced_cost)} + {UNPRICED}" if usage.priced_cost else UNPRICED


def unpriced_words(usage: Usage) -> str:
    """Empty if every model has a price."""
    if not usage.unpriced:
        return ""
    return f"Unpriced: {', '.join(usage.unpriced)}. [prices] in the settings can give a model's price."
