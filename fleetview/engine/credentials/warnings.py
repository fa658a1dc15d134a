"""Warning that an account is nearly spent, once for each window and reset. Use it inside a transaction."""

from collections.abc import Collection

from fleetview.core.credentials.headroom import is_running_out, is_same_period
from fleetview.core.credentials.meters import holds_until, runs_out_at
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.values import Meter
from fleetview.core.text.format import duration
from fleetview.ledger.ledger import Ledger


def claim_warnings(ledger: Ledger, state: CredentialState, read: Collection[Meter], now: float) -> list[Meter]:
    """Of the readings just made, those to warn of. The ledger notes them, so that no other process warns again."""
    claimed = []
    for meter in state.meters:
        if meter not in read or not is_running_out(meter, now):
            continue
        key = f"warned:{state.account or state.identity or state.name}:{meter.window}"
        if not is_same_period(meter, ledger.get_property(key) or 0.0, now):
            ledger.set_property(key, holds_until(meter))
            claimed.append(meter)
    return claimed


def warning_words(meter: Meter, now: float) -> str:
    """Such as "92% of its 5h window is used, runs out in 14m at this pace, resets in 2h10m"."""
    parts = [f"{int(meter.used_percent)}% of its {meter.window} window is used"]
    spent_at = runs_out_at(meter)
    if spent_at:
        parts.append(f"runs out in {duration(spent_at - now)} at this pace")
    if meter.resets_at:
        parts.append(f"resets in {duration(meter.resets_at - now)}")
    return ", ".join(parts)
