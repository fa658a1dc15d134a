"""A meter's reading as a fact for other hosts.

Its id is `SLOT-TIME-FIGURES`. The slot stands for one window of one account, and the time has a fixed width. So of the
ids with one slot the greatest is the newest reading, and whoever keeps facts can drop the others without reading them.
"""

import hashlib

from fleetview.core.credentials.meters import holds_until
from fleetview.core.model.fact import Fact, FactKind
from fleetview.core.model.values import Meter

_REPEAT_AFTER = 30.0  # a busy account gives the same figure many times a second


def reading_fact(account: str, meter: Meter) -> Fact:
    slot = _digest(f"{account} {meter.window}")
    figures = _digest(f"{meter.used_percent:f} {meter.resets_at or 0:f}")
    fact_id = f"{slot}-{round(meter.as_of * 1000):015d}-{figures}"
    return Fact(fact_id, account, FactKind.READING.value, keep_until=holds_until(meter), meter=meter)


def is_worth_sharing(meter: Meter, shared: Meter) -> bool:
    """Whether a newer reading of a window says enough beyond the one that other hosts have."""
    has_same_figures = (meter.used_percent, meter.resets_at) == (shared.used_percent, shared.resets_at)
    return not has_same_figures or meter.as_of - shared.as_of >= _REPEAT_AFTER


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
