"""One console's subscription as one for each source, and their updates as one."""

from collections.abc import Mapping

from msgspec.structs import replace

from fleetview.core.model.ids import SourceId
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.view import FleetView


def split_subscription(subscription: Subscription, view: FleetView) -> dict[SourceId, Subscription]:
    """With bare ids. A source that has nothing drawn is left out."""
    history = subscription.history
    drawn = {*subscription.mirrors, subscription.conversation, history.pane if history else None}
    source_of = {pane.id: pane.source_id for pane in view.panes if pane.id in drawn}
    parts = {}
    for source in dict.fromkeys(source_of.values()):
        bare = {pane: source.bare(pane) for pane, its_source in source_of.items() if its_source == source}
        conversation = bare.get(subscription.conversation or "")
        parts[source] = replace(
            subscription,
            mirrors=tuple(bare[pane] for pane in subscription.mirrors if pane in bare),
            conversation=conversation,
            earlier_than=subscription.earlier_than if conversation else None,
            history=history._replace(pane=bare[history.pane]) if history and history.pane in bare else None,
        )
    return parts


def joined_update(view: FleetView, subscription: Subscription, updates: Mapping[SourceId, Update]) -> Update:
    """A source's update may be of an earlier subscription. Of that, only what is still wanted is taken."""
    joined = Update(view, subscription)
    screens = {}
    for source, update in updates.items():
        for pane, screen in update.screens.items():
            if source.qualified(pane) in subscription.mirrors:
                screens[source.qualified(pane)] = screen
        given = update.subscription
        if given.conversation and source.qualified(given.conversation) == subscription.conversation:
            joined = replace(joined, conversation=update.conversation)
        if given.history and given.history._replace(pane=source.qualified(given.history.pane)) == subscription.history:
            joined = replace(joined, history=update.history)
        if update.screen_failure:
            joined = replace(joined, screen_failure=update.screen_failure)
    return replace(joined, screens=screens)
