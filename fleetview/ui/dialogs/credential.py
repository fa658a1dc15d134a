"""One credential's health, usage and agents."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line, Span
from fleetview.core.model.view import Pane
from fleetview.ui.accounts import Account
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.report import section
from fleetview.ui.format.badges import CHIP_WIDTH, pane_chip
from fleetview.ui.format.credentials import account_chip, health_lines, where_it_is
from fleetview.ui.format.meters import meter_table
from fleetview.ui.format.reasons import reason_text
from fleetview.ui.format.sources import name_line
from fleetview.ui.lines.styles import MUTED, PLAIN, TITLE
from fleetview.ui.lines.text import BLANK, fit, gap, safe_span, wrap


class CredentialDialog(Dialog[bool]):
    """Its result is True if the operator wants to go on and release the credential."""

    WIDTH = 96

    def __init__(self, account: Account, panes: Sequence[Pane], now: float, can_release: bool) -> None:
        super().__init__("Credential", [Choice("Release…", "u", lambda: True)] if can_release else [])
        self._account = account
        self._credential = account.credential
        self._panes = panes
        self._now = now

    def body_lines(self, width: int) -> list[Line]:
        credential = self._credential
        agent = safe_span(credential.agent or "", MUTED)
        name_width = 28 if self._account.hosts else 18
        return [
            (safe_span(self._account.bare_name, TITLE), gap(2), account_chip(self._account), gap(2), agent),
            *(wrap(where_it_is(self._account), width, MUTED) if self._account.hosts else ()),
            *health_lines(credential, self._now, width),
            *section("USAGE", self._usage(width)),
            *section("AGENTS", [_agent_line(pane, name_width) for pane in self._panes]),
        ]

    def _usage(self, width: int) -> list[Line]:
        tokens = (Span(f"{self._credential.tokens:,} tokens", PLAIN),)
        meters = meter_table([("", self._credential)], self._now, width)
        return [tokens, BLANK, *meters] if meters else [tokens]


def _agent_line(pane: Pane, name_width: int) -> Line:
    name = fit(name_line(pane, PLAIN), name_width)
    return (*name, pane_chip(pane, CHIP_WIDTH), gap(), safe_span(reason_text(pane), MUTED))
