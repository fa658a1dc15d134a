"""This host's ledger as a peer."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec.structs import replace

from fleetview.core.credentials.news import checked
from fleetview.core.model.errors import FleetviewError, LedgerError, UsageError
from fleetview.core.model.fact import MOST_FACTS, MOST_LOADS, Fact, News
from fleetview.core.model.ids import LOCAL_HOST
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.sharing.cursor import Cursor, Position, new_cursor, parse_cursor
from fleetview.engine.sharing.own_load import OwnLoad
from fleetview.host.clock import Clock
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import common_ledger_path, ledger_path
from fleetview.settings.schema import Settings

_LOOK_EVERY = 0.25  # for what other processes have written
_LOAD_EVERY = 1.0
_LONGEST_WAIT = 300.0
_MOST_KEPT = 50_000  # facts


class _EveryServer(NamedTuple):
    settings: Settings
    socket: None = None


class LedgerPeer:
    """Any number of threads may use it. Of those that wait for news, one at a time looks for it."""

    name = LOCAL_HOST

    def __init__(self, settings: Settings, read_only: bool) -> None:
        self._settings = settings
        self._read_only = read_only
        self._clock = Clock()
        self._path = ledger_path()
        self._seed = common_ledger_path()
        self._own_load = OwnLoad(settings, self._clock)
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._ledger: Ledger | None = None
        self._position = Position()
        self._next_load = self._clock.deadline(0)
        self._has_looker = False
        self._is_closed = False
        self._is_full = False

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._changed.notify_all()
            self._close_ledger()

    def read(self, cursor: str, wait: float) -> News:
        deadline = self._clock.deadline(min(wait, _LONGEST_WAIT) if wait > 0 else 0)
        with self._lock:
            self._look(at_load=wait <= 0 or not cursor)
            known = parse_cursor(cursor)
            if known is None or not self._is_known(known.position):
                return replace(self._news_after(new_cursor(self._position.ledger)), is_from_start=True)
            news = News(cursor)
            while True:
                if known.position != self._position:
                    news = self._news_after(known)
                    known = parse_cursor(news.cursor) or known
                if news.facts or news.loads or news.has_more or deadline.has_passed:
                    return news
                self._wait(deadline.seconds_left)
                if not self._is_known(known.position):
                    return self.read("", 0)

    def write(self, news: News) -> None:
        if self._read_only:
            raise UsageError("--read-only forbids every action")
        now = self._clock.now()
        news = checked(news, now)
        cursor = parse_cursor(news.cursor)
        sender = cursor.reader if cursor else ""
        with self._opened() as ledger:
            assert ledger is not None, "it is created where that is allowed"
            facts = self._fitting(ledger, ledger.facts.unknown(news.facts))
            loads = [load for load in news.loads if load.host_id != ledger.host_id]
            if not facts and not any(ledger.loads.is_news(load, now) for load in loads):
                return
            with ledger.transaction():
                now = self._clock.now()  # The lock may have taken a while.
                if facts:
                    store = CredentialStore(ledger, _EveryServer(self._settings))
                    store.follow_clock(now, self._clock.monotonic())
                    store.learn(facts, sender, now)
                ledger.loads.prune(now)
                for load in loads:
                    if ledger.loads.is_news(load, now):
                        ledger.loads.put(load, sender, now)
            self._look()

    def has_facts_after(self, cursor: str) -> bool:
        known = parse_cursor(cursor)
        with self._opened() as ledger:
            if ledger is None:
                return False
            is_of_this_ledger = known is not None and known.position.ledger == _generation(ledger)
            return ledger.facts.last_number != (known.position.fact if known and is_of_this_ledger else 0)

    def get_note(self, key: str) -> Any:
        """Notes are for this host's other processes."""
        with self._opened() as ledger:
            return ledger.get_property(f"{key} {ledger.host_id}") if ledger else None

    def set_note(self, key: str, value: float | str) -> None:
        with self._opened() as ledger:
            if ledger:
                ledger.set_property(f"{key} {ledger.host_id}", value)

    def _fitting(self, ledger: Ledger, facts: list[Fact]) -> list[Fact]:
        """A peer that floods must not fill the disk."""
        if not facts or ledger.facts.count + len(facts) <= _MOST_KEPT:
            return facts
        ledger.facts.prune(self._clock.now())
        if not self._is_full:
            logging.getLogger(__name__).warning("the ledger takes no more than %d facts from other hosts", _MOST_KEPT)
        self._is_full = True
        return facts[: max(0, _MOST_KEPT - ledger.facts.count)]

    def _is_known(self, position: Position) -> bool:
        """A ledger that was put back from a copy has lower numbers than it once gave out."""
        present = self._position
        return position.ledger == present.ledger and position.fact <= present.fact and position.load <= present.load

    def _news_after(self, cursor: Cursor) -> News:
        reached = self._position
        with self._opened() as ledger:
            if ledger is None:
                return News(str(Cursor(cursor.reader, reached)))
            facts, stopped_at = ledger.facts.between(cursor.position.fact, reached.fact, cursor.reader, MOST_FACTS)
            loads = []
            if cursor.position.load != reached.load:
                loads = ledger.loads.current(self._clock.now(), cursor.position.load, reached.load, cursor.reader)
        own = self._own_load.report()
        if own and own.serial != cursor.position.own_load:
            loads.insert(0, own)
        if stopped_at is not None:
            reached = reached._replace(fact=stopped_at)
        return News(
            str(Cursor(cursor.reader, reached)), tuple(facts), tuple(loads[:MOST_LOADS]), stopped_at is not None
        )

    def _wait(self, seconds: float) -> None:
        if self._has_looker:
            self._changed.wait(seconds)
            self._require_open()
            return
        self._has_looker = True
        deadline = self._clock.deadline(seconds)
        position = self._position
        try:
            while self._position == position and not deadline.has_passed:
                self._changed.wait(min(_LOOK_EVERY, deadline.seconds_left))
                self._look()
        finally:
            self._has_looker = False
            self._changed.notify_all()

    def _look(self, at_load: bool = False) -> None:
        """Load counts as news only once a second, however often it changes."""
        with self._opened() as ledger:
            position = Position()
            if ledger:
                position = self._position._replace(ledger=_generation(ledger), fact=ledger.facts.last_number)
            if ledger and (at_load or self._next_load.has_passed or position.ledger != self._position.ledger):
                self._own_load.refresh(ledger)
                position = position._replace(load=ledger.loads.last_number, own_load=self._own_load.serial)
                self._next_load = self._clock.deadline(_LOAD_EVERY)
            if position != self._position:
                self._position = position
                self._changed.notify_all()

    @contextmanager
    def _opened(self) -> Iterator[Ledger | None]:
        """None if there is none, and none may be made. After trouble it is opened afresh."""
        with self._lock:
            self._require_open()
            try:
                if self._ledger and self._ledger.is_replaced():
                    self._close_ledger()
                if self._ledger is None and not self._read_only:
                    self._ledger = Ledger.open(self._path, seed=self._seed)
                elif self._ledger is None and self._path.exists():
                    self._ledger = Ledger.open_read_only(self._path)
                yield self._ledger
            except LedgerError:
                self._close_ledger()
                raise

    def _require_open(self) -> None:
        if self._is_closed:
            raise FleetviewError("this host has stopped sharing")

    def _close_ledger(self) -> None:
        if self._ledger:
            self._ledger.close()
            self._ledger = None


def _generation(ledger: Ledger) -> str:
    return ledger.fingerprint(repr(ledger.generation))[:8]
