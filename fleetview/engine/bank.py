"""The credentials in the ledger: their names, and every change to them, with its event. Use it inside a transaction."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path

from fleetview.agents.base import Account
from fleetview.core.credentials.health import WATCHER, Standing, expired, with_identity
from fleetview.core.model.view import Credential, Event, EventType, Pane, Quarantine
from fleetview.core.text.format import one_line
from fleetview.ledger.events import EVERY_SERVER
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import NamedCredential, Settings


def describe(standing: Standing, panes: Iterable[Pane], now: float) -> Credential:
    users = tuple(pane.id for pane in panes if pane.credential == standing.name)
    meters = tuple(meter for meter in standing.meters if meter.resets_at is None or meter.resets_at > now)
    return Credential(
        standing.name, standing.agent, standing.in_force(now), standing.suspect, users, standing.tokens, meters
    )


def known_standings(ledger: Ledger, settings: Settings) -> dict[str, Standing]:
    """Those that have been seen, and those that only the settings know."""
    return {named.name: Standing(named.name, named.agent) for named in settings.credentials} | ledger.standings()


def _mark(quarantine: Quarantine) -> tuple[object, ...]:
    """What makes a quarantine news. The watcher's stays the same one as more panes run into it."""
    return (quarantine.model, quarantine.until_is_guess) if quarantine.by == WATCHER else (quarantine,)


class Bank:
    def __init__(self, ledger: Ledger, settings: Settings, socket: str) -> None:
        self._ledger, self._settings, self._socket = ledger, settings, socket
        self.standings = known_standings(ledger, settings)

    def change(
        self,
        name: str,
        how: Callable[[Standing], Standing],
        now: float,
        by: str = WATCHER,
        why: str = "",
        historic: bool = False,
    ) -> None:
        """Change a credential, and every other that is the same account."""
        self.expire(now)
        identity = self.standings[name].identity
        for standing in list(self.standings.values()):
            if standing.name == name or (identity and standing.identity == identity):
                self._announce(standing, self.save(how(standing)), now, by, why, historic)

    def save(self, standing: Standing) -> Standing:
        if standing != self.standings.get(standing.name):
            self.standings[standing.name] = standing
            self._ledger.save_standing(standing)
        return standing

    def _announce(
        self, before: Standing, after: Standing, now: float, by: str, why: str, historic: bool = False
    ) -> None:
        old, new = ({_mark(one): one for one in side.quarantines} for side in (before, after))
        added = [new[key] for key in new.keys() - old.keys()]
        is_cleared = by != WATCHER and before.suspect is not None and after.suspect is None
        if added or len(new) < len(old) or is_cleared:
            historic |= by == WATCHER and len(new) == len(old)  # a guess has become a known time
            panes = self._ledger.seats.shown(self._socket)
            kind, reason = (EventType.QUARANTINED, added[0].reason) if added else (EventType.UNQUARANTINED, why)
            event = Event(0, now, kind, credential=describe(after, panes, now), by=by, reason=reason, historic=historic)
            self._ledger.events.add(EVERY_SERVER, event)

    def expire(self, now: float) -> None:
        for standing in list(self.standings.values()):
            if (after := expired(standing, now)) is not standing:
                self._announce(standing, self.save(after), now, WATCHER, "its quarantine has run out")

    def enrol_name(self, name: str, agent: str) -> str:
        name = one_line(name, 80)
        if name not in self.standings:
            self.save(Standing(name, agent))
        return name

    def enrol(self, account: Account, agent: str, now: float) -> str:
        """The name of an agent's account. One that the settings rename keeps its quarantines."""
        known = next((standing for standing in self.standings.values() if account.key in standing.keys), None)
        chosen = next((named.name for named in self._settings.credentials if self._is(named, account, agent)), None)
        name = chosen or (known.name if known else self._free_name(one_line(account.label, 60)))
        standing = self.standings.get(name) or Standing(name, agent)
        if known and known.name != name:
            standing = self._take_over(known, standing, account.key)
        if account.key not in standing.keys:
            standing = replace(standing, keys=(*standing.keys, account.key))
        standing = self.save(replace(standing, agent=agent, folder=None if account.fingerprint else account.folder))
        if account.identity and account.identity != standing.identity:
            after = self._with_kin(with_identity(standing, account.identity, now))
            self._announce(standing, self.save(after), now, WATCHER, "its account has changed")
        return name

    def forget_if_unused(self, name: str) -> None:
        """Work would go first to a credential that only a wrapper seemed to have, for it has no load."""
        known = self.standings.get(name)
        if known and known == Standing(name, known.agent, known.keys, known.folder, known.identity):
            self._ledger.remove_standing(name)
            self.standings = known_standings(self._ledger, self._settings)

    def _is(self, named: NamedCredential, account: Account, agent: str) -> bool:
        if named.agent != agent or named.provider not in (None, account.provider):
            return False
        if named.key_variable:
            key = os.environ.get(named.key_variable)
            return bool(key) and self._ledger.fingerprint(key or "") == account.fingerprint
        folders = {os.path.realpath(Path(folder).expanduser()) for folder in (named.folder, account.folder) if folder}
        return account.folder is not None and account.fingerprint is None and len(folders) == 1

    def _free_name(self, label: str) -> str:
        taken = {name for name, standing in self.standings.items() if standing.keys}
        taken |= {named.name for named in self._settings.credentials}
        return next(name for number in count(1) if (name := f"{label}-{number}" if number > 1 else label) not in taken)

    def _take_over(self, old: Standing, new: Standing, key: str) -> Standing:
        if rest := tuple(other for other in old.keys if other != key):
            self.save(replace(old, keys=rest))
        else:
            del self.standings[old.name]
            self._ledger.remove_standing(old.name)
        quarantines = tuple(dict.fromkeys(new.quarantines + old.quarantines))
        return replace(new if new.keys else old, name=new.name, keys=new.keys, quarantines=quarantines)

    def _with_kin(self, standing: Standing) -> Standing:
        kin = (other for other in self.standings.values() if other.identity == standing.identity)
        shared = tuple(one for other in kin if other.name != standing.name for one in other.quarantines)
        return replace(standing, quarantines=tuple(dict.fromkeys(standing.quarantines + shared)))
