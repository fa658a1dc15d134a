"""The error for work that no credential can take."""

from collections.abc import Iterable, Sequence

from fleetview.core.model.credential import ends_at
from fleetview.core.model.errors import NoCredentialError
from fleetview.core.model.view import Quarantine
from fleetview.public.serialize import timestamp


def none_healthy(what: str, each_credentials: Iterable[Sequence[Quarantine]]) -> NoCredentialError:
    """A credential is free when the last of its own quarantines has ended."""
    free_at = [max(map(ends_at, quarantines)) for quarantines in each_credentials]
    earliest = min(free_at, default=float("inf"))
    if earliest == float("inf"):
        return NoCredentialError(f"{what}; no reset is known, so release one with `fleetview unquarantine`")
    return NoCredentialError(f"{what}; the earliest reset is {timestamp(earliest)}")
