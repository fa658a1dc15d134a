"""Fetching what a console draws from one tmux server."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from fleetview.core.model.ids import Ref
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.subscription import FRAME, HistoryRequest, Subscription, Update
from fleetview.core.model.view import Conversation, FleetView
from fleetview.settings.failures import describe_failure


class Drawable(Protocol):
    """What the parts of an update are fetched from."""

    def pictures(self, panes: Sequence[Ref], history: int = 0, frame: float = FRAME) -> Mapping[Ref, StyledScreen]:
        """Mirror these panes, with up to `history` lines of scrollback on top. A pane that is gone is left out.

        A pane that has not changed gives the same object as before. One that has is captured again once its last
        picture is `frame` seconds old.
        """

    def conversation(self, pane: Ref, earlier: bool = False) -> Conversation:
        """The conversation up to now; with `earlier`, at least a page more of it. Cheap when nothing has changed."""


def fetch_update(
    fleet: Drawable, view: FleetView, subscription: Subscription, previous: Update | None = None
) -> Update:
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


def _fetch_history(fleet: Drawable, request: HistoryRequest | None, previous: Update | None) -> StyledScreen | None:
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


def _fetch_conversation(fleet: Drawable, subscription: Subscription) -> Conversation | None:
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
