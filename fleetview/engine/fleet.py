"""All that a front end may ask of the engine. What comes back is plain data, so it could come from another host."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from fleetview.core.model.enums import Outcome
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Alert, Conversation, Explanation, FleetView

FRAME = 0.2  # a spinner drawn faster than this would cost more over ssh than it tells


class CarryResult(NamedTuple):
    credential: str
    is_prompted: bool  # it was told to go on, which it is only if it has all the options that it had


class Fleet(Protocol):
    """One tmux server's agents.

    Any call may block on tmux or the disk, and an instance belongs to the thread that opened it, except for `wake`.
    Instances are cheap, and share everything through the ledger: open another for slow work. Panes are named by id.
    `look` and `rest` never raise; the others raise a `FleetviewError` whose message is meant for the operator.
    """

    def look(self) -> FleetView:
        """Make one pass, or read the watcher's."""

    def rest(self, at_most: float) -> None:
        """Block until another `look` is due, `wake` is called, or `at_most` seconds have passed."""

    def wake(self) -> None: ...

    def close(self) -> None: ...

    def pictures(self, panes: Sequence[str], history: int = 0, frame: float = FRAME) -> Mapping[str, StyledScreen]:
        """Mirror these panes, with up to `history` lines of scrollback on top. A pane that is gone is left out.

        A pane that has not changed gives the same object as before. One that has is captured again once its last
        picture is `frame` seconds old.
        """

    def conversation(self, pane: str, earlier: bool = False) -> Conversation:
        """The conversation up to now; with `earlier`, at least a page more of it. Cheap when nothing has changed."""

    def turns(self, pane: str | None = None) -> Sequence[Turn]:
        """Oldest first."""

    def explain(self, pane: str) -> Explanation: ...

    def alerts(self) -> Sequence[Alert]:
        """The notifications that this caller must show. No other console gets them, and the user's command has run."""

    def quarantine(self, credential: str, seconds: float | None, reason: str) -> None: ...

    def release(self, credential: str, reason: str) -> None: ...

    def settle(self, turn: str, outcome: Outcome, reason: str) -> Turn:
        """Force-settle a turn, by its id, as `COMPLETED` or `FAILED`."""

    def acknowledge(self, pane: str) -> None: ...

    def mark_read(self, pane: str) -> None: ...

    def type(self, pane: str, keys: str) -> None:
        """Write to that pane alone what a terminal would send for some keys, such as "y", "\\r" or "\\x1b[A"."""

    def interrupt(self, pane: str) -> None: ...

    def send(self, pane: str, text: str) -> Turn:
        """Deliver a prompt. It blocks until the agent has taken it, which for a busy pane may be minutes."""

    def carry_over(self, pane: str) -> CarryResult:
        """Resume a stopped conversation under a healthy credential in a new window."""

    def go_to(self, pane: str) -> Sequence[str] | None:
        """Show the pane to the operator. Where that takes over the terminal, return the command to run for it."""
