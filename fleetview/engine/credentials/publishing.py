"""Keeping a credential's quarantines and the facts about its account in step. Use it inside a transaction."""

import os
import secrets

from msgspec.structs import replace

from fleetview.core.credentials.facts import AccountFacts, Origin, subject_of
from fleetview.core.credentials.meters import is_current, newest
from fleetview.core.credentials.readings import is_worth_sharing, reading_fact
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.fact import KnownFact
from fleetview.core.model.view import Quarantine
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import Settings


class Publisher:
    """It stores facts, and leaves the storing of credentials to its caller."""

    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._table = ledger.facts
        self._settings = settings

    def project(self, state: CredentialState, now: float) -> CredentialState:
        return self._facts(state.account, now).project(state) if state.account else state

    def publish_release(self, state: CredentialState, by: str, reason: str, now: float) -> None:
        if state.account:
            self._add(self._facts(state.account, now).release(by, reason, self._origin(now)), now)

    def publish_change(self, before: CredentialState, after: CredentialState, now: float) -> CredentialState:
        """For what a turn or an operator's quarantine has done. What is returned has yet to be projected."""
        if after.account is None:
            return after
        facts = self._facts(after.account, now)
        subjects = {subject_of(quarantine) for quarantine in after.quarantines}
        lifted = [known for known in before.quarantines if facts.states(known) and subject_of(known) not in subjects]
        if lifted:
            self._add(facts.good_turn(lifted, self._origin(now)), now)

        quarantines = []
        for quarantine in after.quarantines:
            if quarantine in before.quarantines:
                quarantines.append(quarantine)
            elif quarantine.fact and facts.states(quarantine):
                self._table.note_met_again(quarantine.fact, quarantine.since)
            else:
                quarantines += self._begin(facts, quarantine, now, supersedes=True)
        return replace(after, quarantines=tuple(quarantines))

    def publish_earlier(self, state: CredentialState, now: float) -> CredentialState:
        """For the quarantines from before its account was known. What is returned has yet to be projected."""
        if state.account is None:
            return state
        facts = self._facts(state.account, now)
        quarantines = []
        for quarantine in state.quarantines:
            quarantines += [quarantine] if quarantine.fact else self._begin(facts, quarantine, now, supersedes=False)
        return replace(state, quarantines=tuple(quarantines))

    def publish_meters(self, state: CredentialState, now: float) -> None:
        if state.account is None:
            return
        shared = {fact.meter.window: fact.meter for fact in self._facts(state.account, now).readings if fact.meter}
        for meter in state.meters:
            is_news = meter.window not in shared or is_worth_sharing(meter, shared[meter.window])
            if is_news and meter.as_of and is_current(meter, now):
                self.keep_reading(KnownFact(reading_fact(state.account, meter), now, is_own=True), "", now)

    def keep_reading(self, known: KnownFact, sender: str, now: float) -> bool:
        """Returns whether it is the newest of its window. Only that one is kept."""
        fact = known.fact
        earlier = self._facts(fact.account, now).readings
        kept = newest([each.meter for each in (*earlier, fact) if each.meter], now)
        for each in earlier:
            if each.meter not in kept:
                self._table.remove(each.id)
        return fact.meter in kept and self._table.add(known, sender)

    def _begin(self, facts: AccountFacts, quarantine: Quarantine, now: float, supersedes: bool) -> list[Quarantine]:
        """Returns the quarantine if it has to stay on this host."""
        if quarantine.is_automatic and quarantine.until is None:
            return [quarantine]  # It stands for a damaged row, and says nothing about the account.
        if quarantine.is_automatic and facts.has_met(quarantine):
            return []
        known = facts.begin(quarantine, self._origin(now), supersedes)
        if not facts.is_released(known.fact):
            self._add(known, now)
        return []

    def _add(self, known: KnownFact, now: float) -> None:
        self._table.prune(now)
        self._table.add(known)

    def _facts(self, account: str, now: float) -> AccountFacts:
        return AccountFacts(account, self._table.of_account(account), now)

    def _origin(self, now: float) -> Origin:
        return Origin(secrets.token_hex(10), self._settings.shared.name or os.uname().nodename, now)
