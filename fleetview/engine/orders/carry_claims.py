"""Which process goes on with each stopped conversation, so that a second order does not have its task done twice."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.orders.carry_over import CarryOver
from fleetview.host.liveness import is_alive
from fleetview.host.processes import Process, ProcessTable
from fleetview.ledger.carry_claims import CarryClaim, read_claims, write_claims
from fleetview.ledger.ledger import Ledger


@contextmanager
def claimed(ledger: Ledger, carry: CarryOver, credential: str) -> Iterator[None]:
    """The conversation is this process's from now on, unless the block fails."""
    with ledger.transaction():
        require_unclaimed(ledger, carry)
        _set_claim(ledger, carry, credential, os.getpid())
    try:
        yield
    except BaseException:
        with ledger.transaction():
            _set_claim(ledger, carry, credential, None)
        raise


def require_unclaimed(ledger: Ledger, carry: CarryOver) -> None:
    claim = _living_claims(ledger).get(carry.conversation)
    if claim is None:
        return
    # An agent that resumed it in place, and has been stopped in its turn, does not stand in its own way.
    claimants = {process.pid for process in ProcessTable().family(claim.process.pid)}
    if carry.process is None or carry.process.pid not in claimants:
        raise FleetviewError(
            f"the conversation of {carry.turn.name} already goes on under {claim.credential}, "
            f"in process {claim.process.pid}: quit that agent to carry it over again"
        )


def _set_claim(ledger: Ledger, carry: CarryOver, credential: str, pid: int | None) -> None:
    claims = _living_claims(ledger)
    claims.pop(carry.conversation, None)
    process = Process.find(pid) if pid else None
    if process:
        claims[carry.conversation] = CarryClaim(credential, process.id)
    write_claims(ledger, claims)


def _living_claims(ledger: Ledger) -> dict[str, CarryClaim]:
    return {path: claim for path, claim in read_claims(ledger).items() if is_alive(claim.process)}
