"""Confirms the release of quarantined credentials."""

from collections.abc import Sequence

from fleetview.core.model.screen import Line
from fleetview.core.model.view import Credential
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import LabelledField
from fleetview.ui.dialogs.subjects import credential_lines
from fleetview.ui.format.phrases import name_credentials
from fleetview.ui.lines.text import wrap


class ReleaseDialog(Dialog[str]):
    """Its result is the operator's reason, which may be empty."""

    def __init__(self, credentials: Sequence[Credential], now: float) -> None:
        self._credentials = credentials
        self._now = now
        reason = LabelledField("Reason", hint="optional")
        choices = [Choice("Release", "y", lambda: reason.text)]
        super().__init__(f"Release {name_credentials(credentials)}?", choices, [reason])

    def body_lines(self, width: int) -> list[Line]:
        consequence = wrap("Work may go there again. Only a new limit will quarantine it.", width)
        return consequence + credential_lines(self._credentials, self._now, width)
