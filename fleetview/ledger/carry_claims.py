"""The conversations that have been carried over to another credential, by their old transcripts' paths."""

from msgspec import Struct

from fleetview.core.model.ids import ProcessId
from fleetview.ledger.codec import decode, encode
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.schema import StoredCarryClaim

_PROPERTY = "handovers"
_SHAPE = dict[str, StoredCarryClaim]


class CarryClaim(Struct, frozen=True):
    """The process that goes on with a conversation."""

    credential: str
    process: ProcessId


def read_claims(ledger: Ledger) -> dict[str, CarryClaim]:
    return decode(ledger.get_property(_PROPERTY) or "{}", _SHAPE, dict[str, CarryClaim]) or {}


def write_claims(ledger: Ledger, claims: dict[str, CarryClaim]) -> None:
    ledger.set_property(_PROPERTY, encode(claims, _SHAPE))
