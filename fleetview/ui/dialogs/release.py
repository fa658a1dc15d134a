"""Confirms the release of quarantined credentials."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line
from fleetview.ui.accounts import Account
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import LabelledField
from fleetview.ui.dialogs.subjects import account_lines
from fleetview.ui.format.credentials import name_accounts
from fleetview.ui.lines.text import wrap


class ReleaseDialog(Dialog[str]):
    """Its result is the operator's reason, which may be empty."""

    def __init__(self, accounts: Sequence[Account], now: float) -> None:
        self._accounts = accounts
        self._now = now
        reason = LabelledField("Reason", hint="optional")
        choices = [Choice("Release", "y", lambda: reason.text)]
        super().__init__(f"Release {name_accounts(accounts)}?", choices, [reason])

    def body_lines(self, width: int) -> list[Line]:
        consequence = wrap("Work may go there again. Only a new limit will quarantine it.", width)
        return consequence + account_lines(self._accounts, self._now, width)
