"""What is known of one credential. `credentials.health` says how it changes."""

from collections.abc import Mapping

from msgspec import Struct, field

from fleetview.core.model.ids import ProcessId
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Quarantine


class CredentialState(Struct, frozen=True):
    """A credential as the ledger keeps it, with the evidence that decides whether it can take work."""

    name: str
    agent: str | None = None
    account_keys: tuple[str, ...] = ()  # the folders and keys that go by this name, as `Account.key` gives them
    folder: str | None = None  # with which `run` can start an agent under it
    identity: str | None = None  # the CLI's own account id; credentials with the same one share their quarantines
    quarantines: tuple[Quarantine, ...] = ()
    suspect: str | None = None  # why
    suspect_since: float = 0.0
    released_at: float = 0.0
    last_success: Mapping[str, float] = field(default_factory=dict)  # when each model's last good turn started
    tokens: int = 0
    meters: tuple[Meter, ...] = ()
    launched: tuple[ProcessId, ...] = ()  # agents that fleetview started under it, which may not show as panes yet
    # The agent's variable for `folder`, letter for letter; empty if it had none. On macOS, Claude Code names its entry
    # in the keychain after this text, so another path to the same folder finds no login.
    folder_as_named: str | None = None
    account: str | None = None  # an id that is the same on every host
    release_learnt_at: float = 0.0  # of its account's last release, on any host. It outdates no evidence
    is_only_named: bool = False  # it is stored for its account's sake, and exists only where settings name it
    account_since: float = 0.0  # when it was found signed in to another account than before

    @property
    def last_release(self) -> float:
        """When an operator last said, here or elsewhere, that it can take work."""
        return max(self.released_at, self.release_learnt_at)

    def in_force(self, now: float) -> tuple[Quarantine, ...]:
        """The quarantines that have not ended: the widest first, and of those the longest."""
        running = [quarantine for quarantine in self.quarantines if ends_at(quarantine) > now]
        running.sort(key=lambda quarantine: (quarantine.model is not None, -ends_at(quarantine)))
        return tuple(running)


def ends_at(quarantine: Quarantine) -> float:
    """Infinity for one that only an operator can end."""
    return float("inf") if quarantine.until is None else quarantine.until
