"""The views that a snapshot can show, and how the console is brought to each."""

from collections.abc import Callable
from typing import NamedTuple

from fleetview.core.model.view import Pane
from fleetview.ui.actions.panes import can_carry_over, can_interrupt


class View(NamedTuple):
    """The actions that lead to a view. None of them confirms anything."""

    actions: tuple[str, ...]
    suits: Callable[[Pane], bool] = lambda pane: True  # Unless a pane is named, the first that suits is selected.


VIEWS = {
    "console": View(()),
    "wall": View(("wall",)),
    "stacked": View(("view",)),
    "zoom": View(("raw", "zoom")),
    "fleet": View(("zoom",)),
    "transcript": View(("transcript", "zoom")),
    "credentials": View(("credentials",)),
    "events": View(("events", "zoom")),
    "typing": View(("type",)),
    "credential": View(("credentials", "open")),
    "explain": View(("explain",)),
    "turns": View(("turns",)),
    "help": View(("help",)),
    "palette": View(("palette",)),
    "quarantine": View(("quarantine",)),
    "release": View(("release",), lambda pane: bool(pane.incident)),
    "settle": View(("settle",), lambda pane: bool(pane.open_turn)),
    "interrupt": View(("interrupt",), can_interrupt),
    "prompt": View(("prompt",)),
    "carry-over": View(("carry_over",), can_carry_over),
}
