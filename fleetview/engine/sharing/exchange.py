"""Carrying news between this host's ledger and one other peer. What two peers have for each other passes through it."""

from collections.abc import Collection

from fleetview.core.model.fact import News
from fleetview.engine.sharing.peer import Peer

_LONGEST_CURSOR = 1000


class Exchange:
    """One thread may pull while another pushes. A cursor moves on only when what it covers has arrived."""

    def __init__(self, ledger: Peer, other: Peer) -> None:
        self._ledger = ledger
        self._other = other
        self._in_ledger = ""
        self._in_other = ""
        self._must_push_all = False
        self._must_pull_all = False

    @property
    def name(self) -> str:
        return self._other.name

    @property
    def pushed(self) -> str:
        """The ledger's cursor, up to which the other peer has been told."""
        return self._in_ledger

    def start_over(self) -> None:
        """For a peer that may have lost what it was told."""
        self._must_push_all = True

    def pull(self, wait: float) -> News:
        if self._must_pull_all:
            self._must_pull_all = False
            self._in_other = ""
        news = self._other.read(self._in_other, wait)
        if news.is_from_start and self._in_other:
            self._must_push_all = True
        if news.facts or news.loads:
            self._ledger.write(News(self._in_ledger, news.facts, news.loads))
        self._in_other = news.cursor[:_LONGEST_CURSOR]
        return news

    def push(self, wait: float, known: Collection[str] = ()) -> News:
        """`known` has the ids of facts that the other peer need not be told."""
        if self._must_push_all:
            self._must_push_all = False
            self._in_ledger = ""
        news = self._ledger.read(self._in_ledger, wait)
        if news.is_from_start and self._in_ledger:
            self._must_pull_all = True
        facts = tuple(fact for fact in news.facts if fact.id not in known)
        if facts or news.loads:
            self._other.write(News(self._in_other, facts, news.loads))
        self._in_ledger = news.cursor
        return news

    def push_all(self, known: Collection[str] = ()) -> None:
        while self.push(0, known).has_more:
            pass
