"""Asks for a worker's new name."""

from fleetview.core.model.errors import UsageError
from fleetview.core.model.screen import Line
from fleetview.core.model.view import Pane
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.dialogs.fields import LabelledField
from fleetview.ui.dialogs.subjects import pane_lines


class RenameDialog(Dialog[str]):
    """It opens on its field, and its result is the name."""

    AUTO_FOCUS = "TextField"

    def __init__(self, pane: Pane) -> None:
        self._pane = pane
        self._name_field = LabelledField("Name", hint="the new one")
        super().__init__(f"Rename {pane.name}", [Choice("Rename", "enter", self._new_name)], [self._name_field])

    def body_lines(self, width: int) -> list[Line]:
        return pane_lines([self._pane])

    def _new_name(self) -> str:
        if not self._name_field.text:
            raise UsageError("The name is empty.")
        return self._name_field.text
