"""What the console asks to see, and how that is fetched from the fleet."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, field

from fleetview.core.model.ids import Ref
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.view import Conversation, FleetView
from fleetview.engine.fleet import FRAME, Fleet
from fleetview.ui.failures import describe_failure


class HistoryRequest(NamedTuple):
    """A request for a pane's scrollback."""

    pane: str
    lines: int
    serial: int  # It tells apart two requests that are otherwise the same.


class Subscription(Struct, frozen=True):
    """What is drawn at the moment. Nothing else is fetched."""

    mirrors: tuple[str, ...] = ()
    conversation: str | None = None
    earlier_than: int | None = None  # A page more is wanted, if the conversation still has this many messages.
    history: HistoryRequest | None = None
    frame: float = FRAME  # The least time between two captures of a mirrored pane.
    least_interval: float = 0.1  # The least time between two updates.
    most_interval: float = 1.0  # An update is sent this often even if nothing has changed.


class Update(Struct, frozen=True):
    """The fleet at one moment, with all that one subscription asked for."""

    view: FleetView
    subscription: Subscription = Subscription()
    screens: Mapping[str, StyledScreen] = field(default_factory=dict)
    history: StyledScreen | None = None
    conversation: Conversation | None = None
    screen_failure: str = ""  # Why the screens are missing.


def fetch_update(fleet: Fleet, view: FleetView, subscription: Subscription, previous: Update | None = None) -> Update:
    """A part that cannot be fetched is left out, and does not stop the other parts."""
    screens: Mapping[str, StyledScreen] = {}
    screen_failure = ""
    try:
        pictures = fleet.pictures([Ref(pane) for pane in subscription.mirrors], frame=subscription.frame)
        screens = {ref.name: picture for ref, picture in pictures.items()}
    except Exception as error:
        screen_failure = describe_failure(error)
    history = _fetch_history(fleet, subscription.history, previous)
    conversation = _fetch_conversation(fleet, subscription)
    return Update(view, subscription, screens, history, conversation, screen_failure)


def _fetch_history(fleet: Fleet, request: HistoryRequest | None, previous: Update | None) -> StyledScreen | None:
    """It is read once for each request, so that it holds still under the reader."""
    if request is None:
        return None
    if previous and previous.history and previous.subscription.history == request:
        return previous.history
    pane = Ref(request.pane)
    try:
        return fleet.pictures([pane], request.lines).get(pane)
    except Exception as error:
        # The raw panel shows the live screen meanwhile, and the next update tries again.
        describe_failure(error)
        return None


def _fetch_conversation(fleet: Fleet, subscription: Subscription) -> Conversation | None:
    if subscription.conversation is None:
        return None
    pane = Ref(subscription.conversation)
    try:
        loaded = fleet.conversation(pane)
        if loaded.has_earlier and len(loaded.messages) == subscription.earlier_than:
            return fleet.conversation(pane, earlier=True)
    except Exception as error:
        return Conversation(note=describe_failure(error))
    return loaded
