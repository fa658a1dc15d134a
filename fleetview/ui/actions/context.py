"""What an action is given to work with."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from textual.screen import Screen

from fleetview.core.model.changes import ChangeSet
from fleetview.ui.navigation import Navigation
from fleetview.ui.state import UiState

ResultT = TypeVar("ResultT")


class Host(Protocol):
    """What only the running app can do."""

    def open_dialog(self, dialog: Screen[ResultT], on_result: Callable[[ResultT], None] | None = None) -> None:
        """`on_result` is not called if the dialog is dismissed with None, which is what cancelling does."""

    def copy_to_clipboard(self, text: str) -> None: ...

    def hand_over(self, command: Sequence[str], hint: str = "") -> None:
        """Lend the terminal to a command until it ends. If it fails, the hint follows its complaint."""

    def page(self, changes: ChangeSet) -> str:
        """Lend the terminal to the user's pager or diff tool. Returns what went wrong, if anything did."""

    def leave(self) -> None:
        """End the console."""


class ActionContext(NamedTuple):
    """The one argument of every action."""

    state: UiState
    navigation: Navigation
    host: Host
