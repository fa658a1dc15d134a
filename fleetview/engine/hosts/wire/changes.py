"""From one update of a server to the next. Only what has changed crosses the link, so an idle host sends nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.order import Order, OrderKind
from fleetview.core.model.subscription import Subscription, Update
from fleetview.core.model.view import Conversation, Credential, Event, FleetView, Message, MessageKind, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.hosts.wire.patches import Patch, Table, TableChange, patch_between, patched
from fleetview.engine.hosts.wire.screens import ScreenChange, screen_after, screen_change

BLANK = Update(FleetView(0.0, ""))
"""What both ends start from."""

_EVENTS_KEPT = 200
_MOST_MESSAGES = 100_000

_PANES = Table(Pane("", "", "", "", State.UNKNOWN), lambda pane: pane.id)
_CREDENTIALS = Table(Credential(""), lambda credential: credential.name)
_ORDERS = Table(Order(OrderKind.PROMPT, "", "", 0.0), lambda order: order.id)
_LOST = Table(Worker("", ""), lambda worker: worker.id)


class ConversationChange(Struct, frozen=True, omit_defaults=True):
    """New messages, between so many old ones at the beginning and so many at the end."""

    kept_first: int = 0
    kept_last: int = 0
    messages: tuple[Any, ...] = ()
    has_earlier: bool = False
    note: str = ""


class Drawing(Struct, frozen=True, omit_defaults=True):
    """All that a subscription has got. A part that has not changed is named, and is empty."""

    subscription: Subscription | None = None  # if that has changed
    screens: dict[str, ScreenChange] = field(default_factory=dict)
    history: ScreenChange | None = None
    conversation: ConversationChange | None = None
    screen_failure: str = ""


class ServerChange(Struct, frozen=True, omit_defaults=True):
    """What is left out has not changed."""

    server: str | None = None
    view: Patch = field(default_factory=dict)  # of its single values
    panes: TableChange | None = None
    credentials: TableChange | None = None
    orders: TableChange | None = None
    lost: TableChange | None = None
    events: tuple[Any, ...] = ()
    drawing: Drawing | None = None

    @property
    def is_empty(self) -> bool:
        return self == ServerChange(self.server)


def change_between(server: str | None, old: Update, new: Update) -> ServerChange:
    before = old.view
    after = new.view
    return ServerChange(
        server,
        view=patch_between(_single_values(before), _single_values(after)),
        panes=_PANES.change_between(before.panes, after.panes),
        credentials=_CREDENTIALS.change_between(before.credentials, after.credentials),
        orders=_ORDERS.change_between(before.orders, after.orders),
        lost=_LOST.change_between(before.lost, after.lost),
        events=_new_events(before.events, after.events),
        drawing=_drawing(old, new),
    )


def update_after(old: Update, change: ServerChange) -> Update:
    """What has not changed stays the same object."""
    if change.is_empty:
        return old
    view = old.view
    events = (*view.events, *readable(change.events, Event))[-_EVENTS_KEPT:] if change.events else view.events
    view = replace(
        patched(view, change.view, BLANK.view),
        panes=_PANES.changed(view.panes, change.panes),
        credentials=_CREDENTIALS.changed(view.credentials, change.credentials),
        orders=_ORDERS.changed(view.orders, change.orders),
        lost=_LOST.changed(view.lost, change.lost),
        events=events,
    )
    return _with_drawing(replace(old, view=view), change.drawing)


def readable(items: Sequence[Any], kind: Any) -> list[Any]:
    """A later release may have kinds of event, or of message, that are unknown here."""
    converted = []
    for item in items:
        with suppress(msgspec.ValidationError):
            converted.append(msgspec.convert(item, kind))
    return converted


def _single_values(view: FleetView) -> FleetView:
    """Its time changes with every pass, and is by another clock."""
    return replace(view, at=0.0, panes=(), credentials=(), orders=(), lost=(), events=())


def _new_events(old: Sequence[Event], new: Sequence[Event]) -> tuple[Event, ...]:
    if old is new:
        return ()
    known = {id(event) for event in old}
    return tuple(event for event in new if id(event) not in known)


def _drawing(old: Update, new: Update) -> Drawing | None:
    if replace(old, view=BLANK.view) == replace(new, view=BLANK.view):
        return None
    return Drawing(
        subscription=None if new.subscription == old.subscription else new.subscription,
        screens={pane: screen_change(old.screens.get(pane), screen) for pane, screen in new.screens.items()},
        history=screen_change(old.history, new.history) if new.history else None,
        conversation=_conversation_change(old.conversation, new.conversation) if new.conversation else None,
        screen_failure=new.screen_failure,
    )


def _with_drawing(old: Update, drawing: Drawing | None) -> Update:
    if drawing is None:
        return old
    return Update(
        old.view,
        drawing.subscription or old.subscription,
        screens={pane: screen_after(old.screens.get(pane), change) for pane, change in drawing.screens.items()},
        history=screen_after(old.history, drawing.history) if drawing.history else None,
        conversation=_conversation_after(old.conversation, drawing.conversation) if drawing.conversation else None,
        screen_failure=drawing.screen_failure,
    )


def _conversation_change(old: Conversation | None, new: Conversation) -> ConversationChange:
    before = old.messages if old else ()
    after = new.messages
    kept_first = _common_length(before, after)
    kept_last = _common_length(before[kept_first:][::-1], after[kept_first:][::-1])
    between = after[kept_first : len(after) - kept_last]
    return ConversationChange(kept_first, kept_last, between, new.has_earlier, new.note)


def _common_length(one: Sequence[Message], other: Sequence[Message]) -> int:
    for index, (left, right) in enumerate(zip(one, other, strict=False)):
        if left is not right and left != right:
            return index
    return min(len(one), len(other))


def _conversation_after(old: Conversation | None, change: ConversationChange) -> Conversation:
    before = old.messages if old else ()
    first = before[: change.kept_first]
    last = before[len(before) - change.kept_last :]
    messages = (*first, *map(_message, change.messages), *last)[-_MOST_MESSAGES:]
    conversation = Conversation(messages, change.has_earlier, change.note)
    return old if old and old == conversation else conversation


def _message(fields: object) -> Message:
    """One that cannot be read keeps its place, because later changes count the messages."""
    known = readable([fields], Message)
    return known[0] if known else Message(MessageKind.NOTE, "(This host's release has a kind of message that is new.)")
