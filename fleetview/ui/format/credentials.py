"""A credential's health."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Credential
from fleetview.core.text.format import count
from fleetview.ui.accounts import Account
from fleetview.ui.format.badges import Badge
from fleetview.ui.format.phrases import clock, excerpt, release_time
from fleetview.ui.format.sources import STALE_SIGN
from fleetview.ui.lines.styles import BAD, GOOD, MUTED, STALE, WARNING
from fleetview.ui.lines.text import wrap


def credential_chip(credential: Credential, width: int = 0) -> Span:
    quarantine = credential.quarantine
    if quarantine and quarantine.model:
        badge = Badge("■", "ONE MODEL", WARNING)
    elif quarantine:
        badge = Badge("■", "QUARANTINED", BAD)
    elif credential.suspect:
        badge = Badge("▲", "suspect", WARNING)
    else:
        badge = Badge("✓", "ok", GOOD)
    return badge.chip(quarantine is not None, width)


def account_chip(account: Account, width: int = 0) -> Span:
    """A stale account does not pass for healthy."""
    if not account.is_stale:
        return credential_chip(account.credential, width)
    if account.credential.quarantine:
        return Span(credential_chip(account.credential, width).text, STALE)
    return Badge(STALE_SIGN, "stale", STALE).chip(False, width)


def name_accounts(accounts: Sequence[Account]) -> str:
    return accounts[0].name if len(accounts) == 1 else count(len(accounts), "credential")


def where_it_is(account: Account) -> str:
    """Such as "on local, build (as work)". It is empty while the console names no host."""
    if not account.hosts:
        return ""
    places = []
    for copy in account.copies:
        other_name = "" if copy.ref.name == account.bare_name else f" (as {copy.ref.name})"
        places.append(copy.host + other_name + ("" if copy in account.live_copies else " (unreachable)"))
    return "on " + ", ".join(places)


def health_lines(credential: Credential, now: float, width: int) -> list[Line]:
    """Who quarantined a credential, why and until when, and why it is suspect."""
    lines: list[Line] = []
    for quarantine in credential.quarantines:
        scope = f" for {quarantine.model}" if quarantine.model else ""
        guess = ", a guess" if quarantine.until_is_guess else ""
        since = clock(quarantine.since, now)
        lines += wrap(f"by {quarantine.by} at {since}{scope}, until {release_time(quarantine, now)}{guess}", width)
        if quarantine.reason:
            lines += wrap(excerpt(quarantine.reason), width, MUTED)
    if credential.suspect:
        lines += wrap(f"suspect: {excerpt(credential.suspect)}", width, WARNING)
    return lines
