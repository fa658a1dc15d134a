"""Which process goes on with each stopped conversation, so that a second order does not have its task done twice."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.ids import ProcessId
from fleetview.engine.stranded import Stranded
from fleetview.host.processes import Process, ProcessTable
from fleetview.ledger.database import decode, encode
from fleetview.ledger.ledger import Ledger

_NOTE = "handovers"


@dataclass(frozen=True, slots=True)
class _Handover:
    credential: str
    process: ProcessId


@contextmanager
def claimed(ledger: Ledger, stranded: Stranded, credential: str) -> Iterator[None]:
    """The conversation is this process's from now on, unless the block fails."""
    with ledger.transaction():
        require_unclaimed(ledger, stranded)
        _note(ledger, stranded, credential, os.getpid())
    try:
        yield
    except BaseException:
        hand_on(ledger, stranded, credential, None)
        raise


def require_unclaimed(ledger: Ledger, stranded: Stranded) -> None:
    """An agent that resumed it in place, and has been stopped in its turn, does not stand in its own way."""
    earlier, holder = _in_force(ledger).get(stranded.transcript), stranded.process
    if earlier and not any(holder and one.pid == holder.pid for one in ProcessTable().family(earlier.process.pid)):
        raise FleetviewError(
            f"the conversation of {stranded.turn.name} already goes on under {earlier.credential}, "
            f"in process {earlier.process.pid}: quit that agent to carry it over again"
        )


def hand_on(ledger: Ledger, stranded: Stranded, credential: str, pid: int | None) -> None:
    with ledger.transaction():
        _note(ledger, stranded, credential, pid)


def _note(ledger: Ledger, stranded: Stranded, credential: str, pid: int | None) -> None:
    handovers = {path: one for path, one in _in_force(ledger).items() if path != stranded.transcript}
    if pid and (process := Process.find(pid)):
        handovers[stranded.transcript] = _Handover(credential, process.id)
    ledger.note(_NOTE, encode(handovers))


def _in_force(ledger: Ledger) -> dict[str, _Handover]:
    handovers = decode(ledger.recall(_NOTE) or "{}", dict[str, _Handover]) or {}
    return {path: one for path, one in handovers.items() if Process.revive(one.process)}
