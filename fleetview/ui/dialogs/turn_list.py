"""What the lists whose lines lead to turns have in common."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from textual.widget import Widget

from fleetview.ui.dialogs.dialog import Choice
from fleetview.ui.dialogs.list_dialog import ListDialog

ItemT = TypeVar("ItemT")


class TurnListDialog(ListDialog[ItemT, None], Generic[ItemT]):
    """Enter opens the selected line over the list, which stays as it is."""

    WIDTH = 150
    WAY_OUT = "Close"
    AUTO_FOCUS = "ChoiceButton:last-of-type"

    def __init__(
        self,
        title: str,
        when_empty: str,
        open_item: Callable[[ItemT], None],
        fields: Sequence[Widget] = (),
    ) -> None:
        super().__init__(title, [Choice("Open", "enter", self.open_selected, closes=False)], when_empty, fields)
        self._open_item = open_item

    def open_selected(self) -> None:
        self._open_item(self.selected)
