"""Whether an account has room for more work, and what follows for choosing one. A meter never refuses work."""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import TypeVar

from msgspec.structs import replace

from fleetview.core.credentials.health import ROUNDING, SAME_RESET, covers
from fleetview.core.credentials.meters import is_fresh, is_nearly_spent, newest
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential

Choice = TypeVar("Choice")


class Headroom(IntEnum):
    """What an account's meters say, the best first."""

    ROOM = 0
    UNKNOWN = 1
    NEARLY_SPENT = 2


def headroom_of(credential: Credential | CredentialState | None, model: str | None, now: float) -> Headroom:
    """One model's window counts only for that model. A suspect credential's room is of no use."""
    if credential is None:
        return Headroom.UNKNOWN
    meters = [meter for meter in credential.meters if covers(meter.model, model)]
    if any(is_nearly_spent(meter, now) for meter in meters):
        return Headroom.NEARLY_SPENT
    if credential.suspect is None and any(is_fresh(meter, now) for meter in meters):
        return Headroom.ROOM
    return Headroom.UNKNOWN


def with_shared_meters(credential: Credential, known: Iterable[Credential], now: float) -> Credential:
    """With its account's newest readings. A host that is read-only, or has an earlier release, learns none itself."""
    if credential.account is None:
        return credential
    shared = [meter for other in known if other.account == credential.account for meter in other.meters]
    return replace(credential, meters=newest([*credential.meters, *shared], now))


def is_steering(headrooms: Iterable[Headroom]) -> bool:
    """Meters change a choice only where one account is nearly spent and another is known to have room."""
    return {Headroom.ROOM, Headroom.NEARLY_SPENT} <= set(headrooms)


def to_avoid(headrooms: Mapping[Choice, Headroom]) -> set[Choice]:
    if not is_steering(headrooms.values()):
        return set()
    return {choice for choice, headroom in headrooms.items() if headroom is Headroom.NEARLY_SPENT}


def is_running_out(meter: Meter, now: float) -> bool:
    """Whether it is worth a warning. A window that is full has run out, and its quarantine tells of that."""
    return is_fresh(meter, now) and is_nearly_spent(meter, now) and meter.used_percent < 100


def is_same_period(meter: Meter, warned_until: float, now: float) -> bool:
    """Whether its window has not reset since a warning. A stated reset can differ by seconds between readings."""
    has_later_reset = meter.resets_at is not None and meter.resets_at > warned_until + SAME_RESET
    return now < warned_until + ROUNDING and not has_later_reset
