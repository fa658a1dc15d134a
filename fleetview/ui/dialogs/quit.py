"""Confirms quitting while orders wait, or while this console is in the middle of something."""

from fleetview.core.model.screen import Line
from fleetview.core.text.format import count
from fleetview.ui.dialogs.dialog import Choice, Dialog
from fleetview.ui.lines.styles import WARNING
from fleetview.ui.lines.text import wrap

_KEPT = "Orders are kept, but they go on only while a console, `fleetview watch` or `fleetview daemon` runs."


class QuitDialog(Dialog[bool]):
    """Its result is True when it is confirmed."""

    def __init__(self, orders: int, under_way: int) -> None:
        super().__init__("Quit?", [Choice("Quit", "y", lambda: True)])
        self._orders = orders
        self._under_way = under_way

    def body_lines(self, width: int) -> list[Line]:
        lines: list[Line] = []
        if self._orders:
            verb = "is" if self._orders == 1 else "are"
            lines += wrap(f"{count(self._orders, 'order')} {verb} waiting. {_KEPT}", width)
        if self._under_way:
            lines += wrap(f"Quitting may cut short {count(self._under_way, 'request')} under way.", width, WARNING)
        return lines
