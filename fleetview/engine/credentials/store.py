"""The credentials in the ledger: their names, and every change to them, with its event."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from fleetview.agents.base import Account
from fleetview.core.credentials import health
from fleetview.core.credentials.meters import has_news, newest
from fleetview.core.credentials.names import Credentials, chosen_name, with_chosen_names
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.fact import Fact, FactKind, KnownFact
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Meter
from fleetview.core.model.view import WATCHER, Event, EventType, Pane, Quarantine
from fleetview.core.text.format import one_line
from fleetview.engine.credentials.account_ids import account_id, stored_account_id
from fleetview.engine.credentials.publishing import Publisher
from fleetview.engine.credentials.reading import chosen_names
from fleetview.engine.credentials.warnings import claim_warnings, warning_words
from fleetview.ledger.events import EVERY_SERVER
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import Settings

_SMALLEST_CLOCK_STEP = 1.0
_ENDINGS = (FactKind.RELEASE, FactKind.GOOD_TURN)


class Author(Struct, frozen=True):
    """Who changes a credential, when, and why, for the event."""

    now: float
    by: str = WATCHER
    reason: str = ""  # for a release; a quarantine has its own
    historic: bool = False


class Surroundings(Protocol):
    """The part of a `Context` that a store needs."""

    @property
    def settings(self) -> Settings: ...

    @property
    def socket(self) -> str | None:
        """Of the server whose panes an event names, or None for all."""


class CredentialStore:
    """Use it inside a transaction. It holds a copy, so make a new one whenever another process may have written."""

    def __init__(self, ledger: Ledger, context: Surroundings) -> None:
        self._ledger = ledger
        self._context = context
        self._chosen = chosen_names(ledger, context.settings)
        self._publisher = Publisher(ledger, context.settings)
        self._states: dict[str, CredentialState] = {}
        self._renamed: dict[str, str] = {}
        self._load()

    def _load(self) -> None:
        """Names that the settings give are stored, so that a process without those settings learns them too."""
        stored = self._ledger.credentials.all()
        named = with_chosen_names(stored, self._chosen)
        self._states = dict(named.by_name)
        self._renamed.update(named.renamed)
        for old_name, new_name in named.renamed.items():
            self._ledger.usage.rename_credential(old_name, new_name)
            self._ledger.workers.rename_credential(old_name, new_name)
        for name in stored.keys() - self._states.keys():
            self._ledger.credentials.remove(name)
        for name, state in self._states.items():
            is_only_in_settings = name not in stored and not state.account_keys
            if state != stored.get(name) and not is_only_in_settings:
                self._ledger.credentials.save(state)

    @property
    def known(self) -> Credentials:
        return Credentials(self._states, self._renamed).as_named_by(self._chosen)

    def save(self, state: CredentialState) -> None:
        """For a change that needs no event, and concerns no other credential."""
        if state != self._states.get(state.name):
            self._states[state.name] = state
            self._ledger.credentials.save(state)

    def change(self, name: str, how: Callable[[CredentialState], CredentialState], author: Author) -> None:
        """Change a credential, and every other that is signed in to the same account."""
        self.expire(author.now)
        named = self._states[name]
        published: set[str | None] = set()  # the accounts whose facts may have changed
        for before in [named, *self._same_account(named)]:
            after = how(before)
            if before is named and author.by != WATCHER:
                after = replace(after, is_only_named=False)
            if before.account and before.account in published:
                # The facts say the same for it, and the projection brings them.
                kept = tuple(quarantine for quarantine in after.quarantines if quarantine in before.quarantines)
                after = replace(after, quarantines=kept)
            elif after.released_at != before.released_at:
                self._publisher.publish_release(after, author.by, author.reason, author.now)
                published.add(before.account)
            elif after.quarantines != before.quarantines:
                after = self._publisher.publish_change(before, after, author.now)
                published.add(before.account)
            if before.account in published:
                after = self._publisher.project(after, author.now)
            self._save_and_announce(before, after, author)

    def learn(self, facts: Iterable[Fact], sender: str, now: float) -> None:
        """Take in checked facts from a peer."""
        self.expire(now)
        self._ledger.facts.prune(now)
        authors: dict[str, Author] = {}
        metered = set()
        for fact in facts:
            if fact.kind == FactKind.READING:
                if self._publisher.keep_reading(KnownFact(fact, now), sender, now):
                    metered.add(fact.account)
                continue
            if not self._ledger.facts.add(KnownFact(fact, now), sender):
                continue
            ends_something = fact.kind in _ENDINGS and bool(fact.ends)
            if ends_something or fact.account not in authors:
                authors[fact.account] = Author(now, fact.by, f"{fact.cause} (on {fact.host})")
        for state in list(self._states.values()):
            if state.account and state.account in authors:
                self._save_and_announce(state, self._publisher.project(state, now), authors[state.account])
            elif state.account in metered:
                self.save(self._publisher.project(state, now))

    def note_meters(self, name: str, meters: Sequence[Meter], now: float) -> None:
        """Take in readings that were made on this host, for the credential and every other of its account."""
        named = self._states[name]
        if not has_news(named.meters, meters, now):
            return
        for state in [named, *self._same_account(named)]:
            self.save(replace(state, meters=newest([*state.meters, *meters], now)))
        named = self._states[name]
        self._publisher.publish_meters(named, now)
        low = claim_warnings(self._ledger, named, meters, now)
        if low:
            credential = health.describe(named, self._panes(), now)
            reason = "; ".join(warning_words(meter, now) for meter in low)
            event = Event(0, now, EventType.NEARLY_SPENT, credential=credential, by=WATCHER, reason=reason)
            self._ledger.events.add(EVERY_SERVER, event)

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
            self._ledger.facts.follow_clock(known_base - base)
            for state in list(self._states.values()):
                self.save(health.after_clock_step(state, known_base - base))

    def register_name(self, name: str, agent: str) -> str:
        """For a credential that a pane option names. Returns the name as it is stored."""
        name = one_line(name, 80)
        if name not in self._states:
            self.save(CredentialState(name, agent))
        self.save(replace(self._states[name], is_only_named=False))
        return name

    def register(self, account: Account, agent: str, now: float) -> str:
        """For the folder or key that an agent was seen with. Returns its credential's name."""
        name = self._name_of(account)
        state = self._states.get(name) or CredentialState(name, agent)
        if state.is_only_named and account.holder is None:
            state = self._forget_account(state, now)
        if account.key not in state.account_keys:
            state = replace(state, account_keys=(*state.account_keys, account.key))
        state = replace(state, agent=agent, folder=None if account.fingerprint else account.folder, is_only_named=False)
        if state.folder and account.folder_as_named is not None:
            state = replace(state, folder_as_named=account.folder_as_named)
        self.save(state)
        self._follow_account(state, account, now)
        self.note_meters(name, account.meters, now)
        return name

    def identify(self, name: str, account: Account, now: float) -> None:
        """For a credential that no agent has at the moment, with what one would pay with under it."""
        state = self._states.get(name)
        if state is None:
            return
        if name not in self._ledger.credentials.revisions():
            state = replace(state, is_only_named=True)
        elif state.is_only_named and account.holder is None:
            state = self._forget_account(state, now)
        self._follow_account(state, account, now)
        self.note_meters(name, account.meters, now)

    def _forget_account(self, state: CredentialState, now: float) -> CredentialState:
        """For a name that stands for something else by now."""
        after = replace(health.with_account(state, None), identity=None)
        after = health.without_former_meters(state, after, now)
        self._save_and_announce(state, after, Author(now, reason="its account has changed"))
        return after

    def _follow_account(self, before: CredentialState, account: Account, now: float) -> None:
        """Where there is nothing to go by, as in the middle of signing in, it keeps the account that it had."""
        has_new_identity = account.identity not in (None, before.identity)
        found = stored_account_id(self._ledger, account)
        if not has_new_identity and found in (None, before.account):
            return
        after = health.with_account(before, found)
        if account.identity and has_new_identity:
            after = health.with_identity(after, account.identity, now)
            shared = [quarantine for other in self._same_account(after) for quarantine in other.quarantines]
            unpublished = [quarantine for quarantine in shared if quarantine.fact is None or found is None]
            after = replace(after, quarantines=tuple(dict.fromkeys([*after.quarantines, *unpublished])))
        after = health.without_former_meters(before, after, now)
        self._publisher.publish_meters(after, now)
        after = self._publisher.publish_earlier(after, now)
        author = Author(now, reason="its account has changed")
        self._save_and_announce(before, self._publisher.project(after, now), author)
        for other in self._same_account(after):
            self._save_and_announce(other, self._publisher.project(other, now), author)

    def forget_if_unused(self, name: str) -> None:
        """Work would go first to a credential that only a wrapper seemed to have, because it has no load."""
        state = self._states.get(name)
        if state is None:
            return
        unused = CredentialState(name, state.agent, state.account_keys, state.folder, state.identity)
        own = tuple(quarantine for quarantine in state.quarantines if quarantine.host is None)
        bare = replace(state, folder_as_named=None, account=None, release_learnt_at=0.0, quarantines=own, meters=())
        if replace(bare, account_since=0.0) == unused:
            self._ledger.credentials.remove(name)
            self._load()

    def find(self, account: Account, now: float) -> CredentialState:
        """The credential that an account is, or would become. Nothing is stored."""
        name = self._name_of(account)
        state = self._states.get(name) or CredentialState(name)
        found = account_id(self._ledger, account)
        if found in (None, state.account):
            return state
        return self._publisher.project(health.with_account(state, found), now)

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
        found = []
        for other in self._states.values():
            has_same_identity = state.identity is not None and other.identity == state.identity
            has_same_id = state.account is not None and other.account == state.account
            if other.name != state.name and (has_same_identity or has_same_id):
                found.append(other)
        return found

    def _save_and_announce(self, before: CredentialState, after: CredentialState, author: Author) -> None:
        self.save(after)
        if after.name not in self.known.by_name:
            return
        old = {_identity(quarantine) for quarantine in before.quarantines}
        new = {_identity(quarantine): quarantine for quarantine in after.quarantines}
        added = [quarantine for identity, quarantine in new.items() if identity not in old]
        is_by_watcher = author.by == WATCHER
        is_suspicion_lifted = not is_by_watcher and before.suspect is not None and after.suspect is None
        if not added and len(new) >= len(old) and not is_suspicion_lifted:
            return

        # A stated reset has replaced a guess.
        has_only_become_exact = is_by_watcher and len(new) == len(old) and all(one.is_automatic for one in added)
        event = Event(
            seq=0,
            at=author.now,
            type=EventType.QUARANTINED if added else EventType.UNQUARANTINED,
            credential=health.describe(after, self._panes(), author.now),
            by=added[0].by if added else author.by,
            reason=_reason(added[0]) if added else author.reason,
            historic=author.historic or has_only_become_exact,
        )
        self._ledger.events.add(EVERY_SERVER, event)

    def _panes(self) -> list[Pane]:
        socket = self._context.socket
        if socket is None:
            return [pane for _, pane in self._ledger.runs.shown_anywhere()]
        return self._ledger.runs.shown(socket)


def _reason(quarantine: Quarantine) -> str:
    """The reason of another host's limit names that host already."""
    if quarantine.host and not quarantine.is_automatic:
        return f"{quarantine.reason} (on {quarantine.host})"
    return quarantine.reason


def _identity(quarantine: Quarantine) -> object:
    """What makes a quarantine news. The watcher's stays the same one as more panes run into it."""
    if quarantine.is_automatic:
        return quarantine.model, quarantine.until_is_guess
    return replace(quarantine, fact=None)
