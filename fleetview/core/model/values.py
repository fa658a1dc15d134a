"""Small values that records, turns and views share."""

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.enums import Cause, Outcome

WORKER_EXITED = "WORKER_EXITED_WITHOUT_RESULT"
"""The diagnostic of a turn or a subagent whose process ended before it did."""


class Fault(Struct, frozen=True):
    """A failed model call, in the provider's or the CLI's own words."""

    cause: Cause
    text: str
    reset_at: float | None = None  # only where a record states it; otherwise it is read from `text`
    model: str | None = None  # the one model that a limit concerns; "" for "the turn's own", None for the account


class Subagent(Struct, frozen=True):
    """A run that a turn delegated, with an outcome of its own."""

    id: str
    description: str = ""
    model: str | None = None
    outcome: Outcome = Outcome.OPEN
    answer: str | None = None
    partial: str | None = None
    error: str | None = None
    diagnostics: tuple[str, ...] = ()
    transcript: str | None = None  # whatever its agent needs to find the run again
    awaited: bool = False  # its parent will be woken by a notice of its end, and stays open until then


def vanished_run(run: Subagent) -> Subagent:
    """A run whose process ended before it did."""
    error = f"{WORKER_EXITED}: the process that ran it is gone"
    return replace(run, outcome=Outcome.WORKER_EXITED, error=error, diagnostics=(WORKER_EXITED,))


class Meter(Struct, frozen=True):
    """How much of one allowance window is used, as the CLI recorded it."""

    window: str  # its length, and then its model if it has one: "5h", "7d", "7d Opus"
    used_percent: float
    resets_at: float | None = None
    as_of: float = 0.0  # when the provider gave the figure; 0 if an earlier release took it
    model: str | None = None  # None for the whole account


class SecretFingerprint(Struct, frozen=True, order=True):
    """What may be stored about a secret. Both fields describe its flat form, which for a key is the key itself.

    The digest is `HEX` for a whole secret, and `spaced:HEX` for one with white space in it. For a key's first or last
    characters it is `head:KEY_LENGTH:HEX` or `tail:KEY_LENGTH:HEX`, and `length` is the number of those characters.
    """

    length: int
    digest: str
