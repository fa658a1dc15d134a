"""Which process goes on with each stopped turn, so that a second order does not have its task done twice."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fleetview.core.errors import FleetviewError
from fleetview.core.turn import Turn
from fleetview.core.vocabulary import ProcessId
from fleetview.host.processes import Process
from fleetview.ledger.database import decode, encode
from fleetview.ledger.ledger import Ledger

_NOTE = "handovers"


@dataclass(frozen=True, slots=True)
class _Handover:
    credential: str
    process: ProcessId


@contextmanager
def claimed(ledger: Ledger, stopped: Turn, credential: str) -> Iterator[None]:
    """The turn is this process's from now on, unless the block fails."""
    with ledger.transaction():
        if earlier := _in_force(ledger).get(stopped.id):
            raise FleetviewError(
                f"turn {stopped.id} of {stopped.name} already goes on under {earlier.credential}, "
                f"in process {earlier.process.pid}: quit that agent to carry it over again"
            )
        _note(ledger, stopped, credential, os.getpid())
    try:
        yield
    except BaseException:
        hand_on(ledger, stopped, credential, None)
        raise


def hand_on(ledger: Ledger, stopped: Turn, credential: str, pid: int | None) -> None:
    with ledger.transaction():
        _note(ledger, stopped, credential, pid)


def _note(ledger: Ledger, stopped: Turn, credential: str, pid: int | None) -> None:
    handovers = {turn: one for turn, one in _in_force(ledger).items() if turn != stopped.id}
    if pid and (process := Process.find(pid)):
        handovers[stopped.id] = _Handover(credential, process.id)
    ledger.note(_NOTE, encode(handovers))


def _in_force(ledger: Ledger) -> dict[str, _Handover]:
    handovers = decode(ledger.recall(_NOTE) or "{}", dict[str, _Handover]) or {}
    return {turn: one for turn, one in handovers.items() if Process.revive(one.process)}
