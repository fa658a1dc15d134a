"""The view's credentials as the console lists them: one account on several hosts is one entry."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.credentials.meters import newest
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Credential
from fleetview.ui.sources import Sources


class Account(Struct, frozen=True):
    """One credential, or its copies on several hosts."""

    name: str  # For the operator. It is qualified only if it is on one host, and that has to be named.
    credential: Credential  # All the copies as one, under the name of the first.
    copies: tuple[Credential, ...]  # This machine's come first.
    live_copies: tuple[Credential, ...]
    hosts: tuple[str, ...]  # There are none while the console names no host.

    @property
    def key(self) -> str:
        return self.credential.name

    @property
    def bare_name(self) -> str:
        return self.copies[0].ref.name

    @property
    def is_stale(self) -> bool:
        return not self.live_copies


class Accounts:
    """It finds an account by the name of any of its copies."""

    def __init__(self, credentials: Sequence[Credential], sources: Sources) -> None:
        self.all = [_account(copies, sources) for copies in _grouped(credentials)]
        self._by_name = {copy.name: account for account in self.all for copy in account.copies}

    def get(self, name: str | None) -> Account | None:
        return self._by_name.get(name or "")

    def key_of(self, name: str) -> str:
        account = self.get(name)
        return account.key if account else name

    def name_on(self, host: str, name: str) -> str | None:
        """What that host calls the account. The same name on another host may well be another account."""
        account = self.get(name)
        if account is None:
            return name
        names = [copy.name for copy in account.copies if copy.host == host]
        return name if name in names else next(iter(names), None)


def _grouped(credentials: Sequence[Credential]) -> list[list[Credential]]:
    """Two folders with one account stay apart, unless another host has that account too."""
    hosts = defaultdict(set)
    for credential in credentials:
        hosts[credential.account].add(credential.host)
    groups = defaultdict(list)
    for credential in credentials:
        is_shared = credential.account is not None and len(hosts[credential.account]) > 1
        groups[is_shared, credential.account if is_shared else credential.name].append(credential)
    return [sorted(copies, key=lambda copy: (copy.host != LOCAL_HOST, copy.name)) for copies in groups.values()]


def _account(copies: Sequence[Credential], sources: Sources) -> Account:
    first = copies[0]
    live = tuple(copy for copy in copies if not sources.is_host_silent(copy.host))
    hosts = tuple(dict.fromkeys(copy.host for copy in copies)) if sources.are_named else ()
    name = first.name if len(hosts) == 1 else first.ref.name
    credential = _merged(copies, live or copies) if len(copies) > 1 else first
    return Account(name, credential, tuple(copies), live, hosts)


def _merged(copies: Sequence[Credential], current: Sequence[Credential]) -> Credential:
    """Only the `current` copies say how healthy it is, since a silent host may not have heard of a release."""
    return replace(
        copies[0],
        quarantines=max(current, key=_extent_of_quarantine).quarantines,
        suspect=next((copy.suspect for copy in current if copy.suspect), None),
        panes=tuple(pane for copy in copies for pane in copy.panes),
        tokens=sum(copy.tokens for copy in copies),
        meters=_latest_meters(copies),
    )


def _extent_of_quarantine(credential: Credential) -> tuple[bool, int]:
    quarantine = credential.quarantine
    return (quarantine is not None and quarantine.model is None, len(credential.quarantines))


def _latest_meters(copies: Sequence[Credential]) -> tuple[Meter, ...]:
    """Each host has left out what lies ahead of its own clock."""
    return newest([meter for copy in copies for meter in copy.meters], now=inf)
