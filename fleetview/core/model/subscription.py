"""What a console asks to see, and what it gets."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.view import Conversation, FleetView

FRAME = 0.2
"""Seconds between two pictures of a pane. A spinner that is drawn faster costs more over ssh than it tells."""


class HistoryRequest(NamedTuple):
    """A request for a pane's scrollback."""

    pane: str
    lines: int
    serial: int  # It tells apart two requests that are otherwise the same.


class Subscription(Struct, frozen=True):
    """What is drawn at the moment, by the panes' ids. Nothing else is fetched."""

    mirrors: tuple[str, ...] = ()
    conversation: str | None = None
    earlier_than: int | None = None  # A page more is wanted, if the conversation still has this many messages.
    history: HistoryRequest | None = None
    frame: float = FRAME  # The least time between two captures of a mirrored pane.
    least_interval: float = 0.1  # The least time between two updates.
    most_interval: float = 1.0  # An update is sent this often even if nothing has changed.


class Update(Struct, frozen=True):
    """The fleet at one moment, with what one subscription asked for. What has not changed is the same object."""

    view: FleetView
    subscription: Subscription = Subscription()
    screens: Mapping[str, StyledScreen] = field(default_factory=dict)  # A pane that is gone is left out.
    history: StyledScreen | None = None
    conversation: Conversation | None = None
    screen_failure: str = ""  # Why the screens are missing.
