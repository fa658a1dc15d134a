"""The views that a snapshot can show, and how the console is brought to each."""

from collections.abc import Callable
from typing import NamedTuple

from fleetview.core.model.view import Pane
from fleetview.ui.actions.panes import can_interrupt
from fleetview.ui.actions.recovery import is_stopped


class View(NamedTuple):
    """The actions that lead to a view. None of them confirms anything."""

    actions: tuple[str, ...]
    suits: Callable[[Pane], bool] = lambda pane: True  # Unless a pane is named, the first that suits is selected.


def _has_changes(pane: Pane) -> bool:
    return bool(pane.changes and pane.changes.files)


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
    "history": View(("history",)),
    "digest": View(("digest",)),
    "diff": View(("diff",), _has_changes),
    "edits": View(("transcript", "zoom", "fold"), _has_changes),
    "help": View(("help",)),
    "palette": View(("palette",)),
    "quarantine": View(("quarantine",)),
    "release": View(("release",), lambda pane: bool(pane.incident)),
    "settle": View(("settle",), lambda pane: bool(pane.open_turn)),
    "interrupt": View(("interrupt",), can_interrupt),
    "prompt": View(("prompt",)),
    "answer": View(("choose",), lambda pane: pane.dialog is not None),
    "queue": View(("queue",), lambda pane: bool(pane.waiting_prompts or pane.planned)),
    "start": View(("start",)),
    "restart": View(("restart",), is_stopped),
    "recover": View(("recover",), is_stopped),
    "restore": View(("restore",)),
    "close": View(("close",)),
    "workers": View(("workers",)),
    "hosts": View(("hosts",)),
    "usage": View(("usage",)),
}
FORMER_NAMES = {"carry-over": "restart"}
