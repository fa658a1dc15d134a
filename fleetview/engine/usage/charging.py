"""The one way in which responses reach the ledger."""

from collections.abc import Sequence
from contextlib import suppress

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.usage import Response
from fleetview.core.usage.charges import Spender, charge_of
from fleetview.ledger.fallback import FallbackLedger
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.usage import key_of


def charge(ledger: Ledger, spender: Spender, responses: Sequence[Response]) -> None:
    """Use it inside a transaction, after the turns of these responses have been written."""
    if not responses:
        return
    # Of a response that was written several times, the last counts.
    latest = {response.id: response for response in responses}.values()
    times = [response.asked_at for response in latest]
    spans = ledger.usage.spans(spender.worker, min(times), max(times))
    charges = [found for response in latest if (found := charge_of(response, spender, spans))]

    if isinstance(ledger, FallbackLedger) and ledger.stored:
        with suppress(LedgerError):  # that it cannot be used is known already
            stored = ledger.stored.usage.charged([key_of(found) for found in charges])
            charges = [found for found in charges if key_of(found) not in stored]
    ledger.usage.charge(charges)
