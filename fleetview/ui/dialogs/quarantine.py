"""Confirms a quarantine, and asks how long it lasts and why."""

from collections.abc import Sequence
from typing import NamedTuple

from fleetview.core.model.screen import Line
from fleetview.core.text.format import parse_duration
from fleetview.ui.accounts import Account
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import LabelledField
from fleetview.ui.dialogs.subjects import account_lines
from fleetview.ui.format.credentials import name_accounts
from fleetview.ui.lines.text import wrap


class QuarantineTerms(NamedTuple):
    """What the operator entered."""

    seconds: float | None  # None lasts until the credential is released.
    reason: str


class QuarantineDialog(Dialog[QuarantineTerms]):
    """A length that cannot be read keeps it open, with what was typed."""

    def __init__(self, accounts: Sequence[Account], now: float) -> None:
        self._accounts = accounts
        self._now = now
        self._length = LabelledField("For", hint="until released; or 30m, 2h, 1d")
        self._reason = LabelledField("Reason", hint="optional")
        choices = [Choice("Quarantine", "y", self._terms)]
        super().__init__(f"Quarantine {name_accounts(accounts)}?", choices, [self._length, self._reason])

    def body_lines(self, width: int) -> list[Line]:
        consequence = wrap("No new work will be placed there. Running turns go on.", width)
        return consequence + account_lines(self._accounts, self._now, width)

    def _terms(self) -> QuarantineTerms:
        seconds = parse_duration(self._length.text) if self._length.text else None
        return QuarantineTerms(seconds, self._reason.text)
