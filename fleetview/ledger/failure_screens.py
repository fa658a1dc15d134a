"""The screens on which turns have failed. Each is pruned with its turn."""

from msgspec import Struct

from fleetview.core.model.ids import turn_number
from fleetview.core.model.view import Pane
from fleetview.ledger.codec import decode, encode, skipping_damage
from fleetview.ledger.database import Database
from fleetview.ledger.packing import pack, unpack
from fleetview.ledger.schema import StoredFailureScreen


class FailureScreen(Struct, frozen=True):
    """A pane's verdict and its screen, when its turn was settled as anything but completed."""

    at: float
    pane: Pane  # without its turn
    rows: tuple[str, ...] = ()
    title: str = ""


class FailureScreenTable:
    """A turn has one at most."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, turn: str, screen: FailureScreen) -> None:
        packed = pack(encode(screen, StoredFailureScreen))
        self._database.run("INSERT OR REPLACE INTO failure_screens VALUES (?, ?)", turn_number(turn), packed)

    def get(self, turn: str) -> FailureScreen | None:
        query = "SELECT packed FROM failure_screens WHERE turn = ?"
        for (packed,) in self._database.packed_rows(query, turn_number(turn)):
            with skipping_damage("screen"):
                return decode(unpack(packed), StoredFailureScreen, FailureScreen)
        return None
