"""Past turns, written straight into a test's ledger."""

import time
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.view import Event, EventType
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.turns import Origin

HOUR = 3600
DAY = 24 * HOUR


def past(prompt="go", answer="Done.", ago=HOUR, outcome=Outcome.COMPLETED, **fields):
    started_at = time.time() - ago
    turn = Turn("", "%9", "gone", "claude", started_at, prompt, phase=Phase.SETTLED, settled_at=started_at + 1)
    return replace(turn, outcome=outcome, answer=answer if outcome is Outcome.COMPLETED else None, **fields)


def record(fleetview, *turns, socket=None):
    """Returns their ids."""
    origin = Origin(socket or str(Path(fleetview.tmux.socket).resolve()), "an earlier server", 0)
    ids = []
    with closing(Ledger.open(fleetview.ledger)) as ledger, ledger.transaction():
        for turn in turns:
            stored = ledger.turns.write(replace(turn, id=f"t{ledger.turns.next_number()}"), origin)
            ledger.events.add(origin.socket, Event(0, turn.settled_at, EventType.TURN_SETTLED, turn=stored))
            ids.append(stored.id)
    return ids


def ids_of(turns):
    return [turn["id"] for turn in turns]
