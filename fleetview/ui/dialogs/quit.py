"""Confirms quitting while orders are under way."""

from fleetview.core.model.screen import Line
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.format.phrases import count
from fleetview.ui.lines.text import wrap


class QuitDialog(Dialog[bool]):
    """Its result is True when it is confirmed."""

    def __init__(self, orders_under_way: int) -> None:
        super().__init__("Quit?", [Choice("Quit", "y", lambda: True)])
        self._orders_under_way = orders_under_way

    def body_lines(self, width: int) -> list[Line]:
        return wrap(f"Quitting abandons {count(self._orders_under_way, 'order')} that no agent has taken yet.", width)
