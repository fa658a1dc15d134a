"""The names that the settings give to folders and keys.

A process can tell which key a name stands for only if it has that variable. The one that watches may not, and then
records the key under a name of its own. So every reader applies its own settings to what is stored, and a quarantine
follows the key to whichever name it has.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.model.credential import CredentialState


class ChosenName(Struct, frozen=True):
    """One entry of `[[credentials]]`, as far as this process can resolve it."""

    name: str
    agent: str
    folder: str | None = None  # with its links resolved; None for a key
    fingerprint: str | None = None  # of the key; None for a folder, or where this process lacks the variable
    provider: str | None = None

    def stands_for(self, account_key: str) -> bool:
        if self.fingerprint:
            return account_key == f"{self.agent}:key:{self.fingerprint}"
        if self.folder is None:
            return False
        login = f"{self.agent}:folder:{self.folder}"
        if self.provider:
            beside_login = f"{self.agent}:provider:{self.folder}:{self.provider}:"
            return account_key == f"{login}:{self.provider}" or f"{account_key}:".startswith(beside_login)
        return account_key == login or account_key.startswith(f"{login}:")


class Credentials(Struct, frozen=True):
    """All credentials, under the names that this process's settings give them."""

    by_name: Mapping[str, CredentialState]
    renamed: Mapping[str, str]  # the present name, for each stored one that has been replaced

    def present_name(self, stored: str | None) -> str | None:
        return self.renamed.get(stored or "", stored)

    def quarantined(self, now: float) -> list[str]:
        return [name for name, state in self.by_name.items() if state.in_force(now)]

    def as_named_by(self, chosen: Sequence[ChosenName]) -> "Credentials":
        """Without those that only other settings name, or that these named once."""
        names = {entry.name for entry in chosen}
        by_name = {name: state for name, state in self.by_name.items() if name in names or not state.is_only_named}
        return self if len(by_name) == len(self.by_name) else Credentials(by_name, self.renamed)

    def get(self, stored: str | None) -> CredentialState | None:
        return self.by_name.get(self.present_name(stored) or "")


def chosen_name(account_key: str, chosen: Sequence[ChosenName]) -> ChosenName | None:
    return next((entry for entry in chosen if entry.stands_for(account_key)), None)


def with_chosen_names(stored: Mapping[str, CredentialState], chosen: Sequence[ChosenName]) -> Credentials:
    """Those that are stored, and those that only the settings know."""
    states = {entry.name: CredentialState(entry.name, entry.agent) for entry in chosen}
    states.update(stored)
    renamed = {}
    for old_name, state in stored.items():
        for account_key in state.account_keys:
            entry = chosen_name(account_key, chosen)
            if entry is None or entry.name == old_name:
                continue
            states[entry.name] = _with_account(states[entry.name], state, account_key)
            remaining = tuple(key for key in states[old_name].account_keys if key != account_key)
            if remaining:
                states[old_name] = replace(states[old_name], account_keys=remaining)
                continue
            renamed[old_name] = entry.name
            _vacate(states, old_name, chosen)
    return Credentials(states, {old: new for old, new in renamed.items() if old not in states})


def _with_account(target: CredentialState, source: CredentialState, account_key: str) -> CredentialState:
    """A folder or key takes its quarantines along, and all of its history to a name that had none."""
    history = target if target.account_keys else source
    if not history.account:
        history = replace(history, account=target.account or source.account)
    quarantines = tuple(dict.fromkeys(target.quarantines + source.quarantines))
    account_keys = (*target.account_keys, account_key)
    return replace(history, name=target.name, account_keys=account_keys, quarantines=quarantines)


def _vacate(states: dict[str, CredentialState], name: str, chosen: Sequence[ChosenName]) -> None:
    del states[name]
    for entry in chosen:
        if entry.name == name:
            states[name] = CredentialState(name, entry.agent)
