"""The one thread that reads the fleet. The console says what it wants to see, and takes the newest news."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeVar

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.view import Alert, Conversation, FleetView
from fleetview.engine.fleet import FRAME, Fleet

T = TypeVar("T")
log = logging.getLogger(__name__)
NO_ALERTS: Sequence[Alert] = ()
BREATH = 0.01  # between two looks, however soon the engine asks for the next
RETRY = 1.0


@dataclass(frozen=True, slots=True)
class Wish:
    """Only what is drawn is fetched."""

    mirrors: tuple[str, ...] = ()
    conversation: str | None = None
    earlier_than: int | None = None  # a page more is wanted, if the conversation still has this many messages
    history: tuple[str, int, int] | None = None  # a pane, how many lines, and a number that tells requests apart
    frame: float = FRAME  # the least time between two pictures of a pane
    pace: float = 0.1  # the least time between two announcements of news
    patience: float = 1.0  # and the most


@dataclass(frozen=True, slots=True)
class News:
    view: FleetView
    wish: Wish = Wish()  # the one that this answers
    pictures: Mapping[str, StyledScreen] = field(default_factory=dict)
    history: StyledScreen | None = None
    conversation: Conversation | None = None
    trouble: str = ""  # why a picture is missing


def describe(error: Exception) -> str:
    """What to tell the operator. A fault of our own goes to the log too, and does not take the console down."""
    if isinstance(error, FleetviewError):
        return str(error)
    log.error("unexpected failure", exc_info=error)
    return f"{type(error).__name__}: {error}"


def _attempt(call: Callable[[], T], fallback: T) -> tuple[T, str]:
    try:
        return call(), ""
    except Exception as error:
        return fallback, describe(error)


def gather(fleet: Fleet, view: FleetView, wish: Wish, last: News | None = None) -> News:
    nothing: Mapping[str, StyledScreen] = {}
    pictures, trouble = _attempt(lambda: fleet.pictures(wish.mirrors, frame=wish.frame), nothing)
    return News(view, wish, pictures, _history(fleet, wish, last), _conversation(fleet, wish), trouble)


def _history(fleet: Fleet, wish: Wish, last: News | None) -> StyledScreen | None:
    """Read once for each request, so that it holds still under the reader."""
    if wish.history is None:
        return None
    if last and last.history and last.wish.history == wish.history:
        return last.history
    pane, lines, _ = wish.history
    return _attempt(lambda: fleet.pictures([pane], lines).get(pane), None)[0]


def _conversation(fleet: Fleet, wish: Wish) -> Conversation | None:
    if wish.conversation is None:
        return None
    try:
        loaded = fleet.conversation(wish.conversation)
        wants_more = loaded.has_earlier and len(loaded.messages) == wish.earlier_than
        return fleet.conversation(wish.conversation, earlier=True) if wants_more else loaded
    except Exception as error:
        return Conversation(note=describe(error))


class Feed(threading.Thread):
    def __init__(self, open_fleet: Callable[[], Fleet], announce: Callable[[], object]) -> None:
        super().__init__(name="feed", daemon=True)
        self.latest: News | None = None
        self.alerts: deque[Alert] = deque(maxlen=100)  # unlike news, a newer one replaces none
        self.failure: Exception | None = None
        self._open_fleet, self._announce = open_fleet, announce
        self._fleet: Fleet | None = None
        self._wish = Wish()
        self._stirred, self._announced = threading.Event(), threading.Event()
        self._stopping = False
        self._told: News | None = None
        self._told_at = float("-inf")

    def want(self, wish: Wish) -> None:
        if wish != self._wish:
            self._wish = wish
            self.stir()

    def stir(self) -> None:
        self._stirred.set()
        if fleet := self._fleet:
            _attempt(fleet.wake, None)

    def take(self) -> News | None:
        self._announced.clear()
        return self.latest

    def stop(self) -> None:
        self._stopping = True
        self.stir()

    def run(self) -> None:
        try:
            with closing(self._open_fleet()) as fleet:
                self._fleet = fleet
                try:
                    while not self._stopping:
                        self._go_round(fleet)
                finally:
                    self._fleet = None
        except Exception as error:
            self.failure = error
            self._announce()

    def _go_round(self, fleet: Fleet) -> None:
        try:
            leisure = self._look(fleet)
            if not self._stopping and not self._stirred.wait(BREATH):
                fleet.rest(leisure)
        except Exception as error:
            last = self.latest or News(FleetView(time.time(), ""))
            self.latest = replace(last, view=replace(last.view, stale=describe(error)))
            self._tell()
            self._stirred.wait(RETRY)

    def _look(self, fleet: Fleet) -> float:
        """Return the seconds until news is due. Only news keeps to a pace: this console may be the watcher too."""
        was_stirred = self._stirred.is_set()
        self._stirred.clear()
        view, wish = fleet.look(), self._wish
        self.latest = gather(fleet, view, wish, self.latest)
        self.alerts.extend(_attempt(fleet.alerts, NO_ALERTS)[0])
        is_new = self.latest != self._told or bool(self.alerts)
        due_in = self._told_at + (wish.pace if is_new else wish.patience) - time.monotonic()
        if due_in > 0 and not (was_stirred and is_new):
            return due_in
        self._tell()
        return wish.patience

    def _tell(self) -> None:
        self._told, self._told_at = self.latest, time.monotonic()
        if not self._announced.is_set():
            self._announced.set()
            self._announce()
