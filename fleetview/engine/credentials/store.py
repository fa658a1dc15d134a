"""The credentials in the ledger: their names, and every change to them, with its event."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from fleetview.agents.base import Account
from fleetview.core.credentials import health
from fleetview.core.credentials.names import ChosenName, Credentials, chosen_name, with_chosen_names
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import WATCHER, Event, EventType, Quarantine
from fleetview.core.text.format import one_line
from fleetview.engine.context import Context
from fleetview.ledger.events import EVERY_SERVER
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import Settings

_SMALLEST_CLOCK_STEP = 1.0


def read_credentials(ledger: Ledger, settings: Settings) -> Credentials:
    """Those that have been seen, and those that only the settings know."""
    return with_chosen_names(ledger.credentials.all(), _chosen_names(ledger, settings))


def _chosen_names(ledger: Ledger, settings: Settings) -> list[ChosenName]:
    chosen = []
    for entry in settings.credentials:
        if entry.key_variable:
            key = os.environ.get(entry.key_variable)
            chosen.append(ChosenName(entry.name, entry.agent, fingerprint=ledger.fingerprint(key) if key else None))
        elif entry.folder:
            folder = os.path.realpath(Path(entry.folder).expanduser())
            chosen.append(ChosenName(entry.name, entry.agent, folder, provider=entry.provider))
    return chosen


class Author(Struct, frozen=True):
    """Who changes a credential, when, and why, for the event."""

    now: float
    by: str = WATCHER
    reason: str = ""  # for a release; a quarantine has its own
    historic: bool = False


class CredentialStore:
    """Use it inside a transaction. It holds a copy, so make a new one whenever another process may have written."""

    def __init__(self, ledger: Ledger, context: Context) -> None:
        self._ledger = ledger
        self._context = context
        self._chosen = _chosen_names(ledger, context.settings)
        self._states: dict[str, CredentialState] = {}
        self._renamed: dict[str, str] = {}
        self._load()

    def _load(self) -> None:
        """Names that the settings give are stored, so that a process without those settings learns them too."""
        stored = self._ledger.credentials.all()
        named = with_chosen_names(stored, self._chosen)
        self._states = dict(named.by_name)
        self._renamed.update(named.renamed)
        for name in stored.keys() - self._states.keys():
            self._ledger.credentials.remove(name)
        for name, state in self._states.items():
            is_only_in_settings = name not in stored and not state.account_keys
            if state != stored.get(name) and not is_only_in_settings:
                self._ledger.credentials.save(state)

    @property
    def known(self) -> Credentials:
        return Credentials(self._states, self._renamed)

    def save(self, state: CredentialState) -> None:
        """For a change that needs no event, and concerns no other credential."""
        if state != self._states.get(state.name):
            self._states[state.name] = state
            self._ledger.credentials.save(state)

    def change(self, name: str, how: Callable[[CredentialState], CredentialState], author: Author) -> None:
        """Change a credential, and every other that is signed in to the same account."""
        self.expire(author.now)
        for state in [self._states[name], *self._same_account(self._states[name])]:
            self._save_and_announce(state, how(state), author)

    def apply_turn(self, name: str, turn: Turn, now: float, historic: bool) -> None:
        """Count a settled turn's tokens, and take in what it says about the credential's health."""
        state = self._states[name]
        self.save(replace(state, tokens=state.tokens + turn.tokens))
        guess = self._context.settings.timers.guessed_quarantine
        author = Author(now, reason=f"a later turn of {turn.name} completed", historic=historic)
        self.change(name, lambda state: health.after_turn(state, turn, now, guess), author)

    def expire(self, now: float) -> None:
        for state in list(self._states.values()):
            after = health.expired(state, now)
            if after is not state:
                self._save_and_announce(state, after, Author(now, reason="its quarantine has run out"))

    def follow_clock(self, now: float, monotonic: float) -> None:
        """If the clock was set back, move the times of past evidence with it. The first watcher to see it does."""
        base = now - monotonic
        known_base = self._ledger.machines.clock_base()
        if known_base is not None and abs(base - known_base) < _SMALLEST_CLOCK_STEP:
            return
        self._ledger.machines.note_clock_base(base)
        if known_base is not None and base < known_base:
            for state in list(self._states.values()):
                self.save(health.after_clock_step(state, known_base - base))

    def register_name(self, name: str, agent: str) -> str:
        """For a credential that a pane option names. Returns the name as it is stored."""
        name = one_line(name, 80)
        if name not in self._states:
            self.save(CredentialState(name, agent))
        return name

    def register(self, account: Account, agent: str, now: float) -> str:
        """For the folder or key that an agent was seen with. Returns its credential's name."""
        name = self._name_of(account)
        state = self._states.get(name) or CredentialState(name, agent)
        if account.key not in state.account_keys:
            state = replace(state, account_keys=(*state.account_keys, account.key))
        state = replace(state, agent=agent, folder=None if account.fingerprint else account.folder)
        if state.folder and account.folder_as_named is not None:
            state = replace(state, folder_as_named=account.folder_as_named)
        self.save(state)

        if account.identity and account.identity != state.identity:
            after = health.with_identity(state, account.identity, now)
            shared = [quarantine for other in self._same_account(after) for quarantine in other.quarantines]
            after = replace(after, quarantines=tuple(dict.fromkeys([*after.quarantines, *shared])))
            self._save_and_announce(state, after, Author(now, reason="its account has changed"))
        return name

    def forget_if_unused(self, name: str) -> None:
        """Work would go first to a credential that only a wrapper seemed to have, because it has no load."""
        state = self._states.get(name)
        if state is None:
            return
        unused = CredentialState(name, state.agent, state.account_keys, state.folder, state.identity)
        if replace(state, folder_as_named=None) == unused:
            self._ledger.credentials.remove(name)
            self._load()

    def find(self, account: Account) -> CredentialState:
        """The credential that an account is, or would become. Nothing is stored."""
        name = self._name_of(account)
        return self._states.get(name) or CredentialState(name)

    def _name_of(self, account: Account) -> str:
        chosen = chosen_name(account.key, self._chosen)
        if chosen:
            return chosen.name
        for state in self._states.values():
            if account.key in state.account_keys:
                return state.name
        for state in self._states.values():
            is_named = any(entry.name == state.name for entry in self._chosen)
            if state.account_keys == (account.former_key,) and not is_named:
                return state.name
        return self._free_name(one_line(account.label, 60))

    def _free_name(self, label: str) -> str:
        taken = {name for name, state in self._states.items() if state.account_keys}
        taken.update(entry.name for entry in self._chosen)
        if label not in taken:
            return label
        numbered = (f"{label}-{number}" for number in count(2))
        return next(name for name in numbered if name not in taken)

    def _same_account(self, state: CredentialState) -> list[CredentialState]:
        if state.identity is None:
            return []
        others = [other for other in self._states.values() if other.name != state.name]
        return [other for other in others if other.identity == state.identity]

    def _save_and_announce(self, before: CredentialState, after: CredentialState, author: Author) -> None:
        self.save(after)
        old = {_identity(quarantine) for quarantine in before.quarantines}
        new = {_identity(quarantine): quarantine for quarantine in after.quarantines}
        added = [quarantine for identity, quarantine in new.items() if identity not in old]
        is_by_watcher = author.by == WATCHER
        is_suspicion_lifted = not is_by_watcher and before.suspect is not None and after.suspect is None
        if not added and len(new) >= len(old) and not is_suspicion_lifted:
            return

        has_only_become_exact = is_by_watcher and len(new) == len(old)  # a stated reset has replaced a guess
        panes = self._ledger.runs.shown(self._context.socket)
        event = Event(
            seq=0,
            at=author.now,
            type=EventType.QUARANTINED if added else EventType.UNQUARANTINED,
            credential=health.describe(after, panes, author.now),
            by=author.by,
            reason=added[0].reason if added else author.reason,
            historic=author.historic or has_only_become_exact,
        )
        self._ledger.events.add(EVERY_SERVER, event)


def _identity(quarantine: Quarantine) -> object:
    """What makes a quarantine news. The watcher's stays the same one as more panes run into it."""
    if quarantine.is_automatic:
        return quarantine.model, quarantine.until_is_guess
    return quarantine
