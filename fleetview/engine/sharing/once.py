"""One exchange with several peers at once, for a command that will soon end."""

import threading
from collections.abc import Sequence

from fleetview.core.model.errors import FleetviewError, TimedOutError
from fleetview.engine.sharing.background import attempt, in_thread
from fleetview.engine.sharing.exchange import Exchange
from fleetview.host.clock import Clock

_SLOW_FAILURE = 1.0  # one that took so long counts as a timeout, whatever its cause


class _Visit:
    """What is done with one peer, on a thread of its own."""

    def __init__(self, exchange: Exchange, patience: float) -> None:
        self._exchange = exchange
        self._deadline = Clock().deadline(patience)
        self._known: set[str] = set()
        self._changed = threading.Condition()
        self.others: Sequence[_Visit] = ()
        self.has_pulled = False
        self.failure: FleetviewError | None = TimedOutError(f"{exchange.name} did not answer in {patience:g} s")

    def wake(self) -> None:
        with self._changed:
            self._changed.notify()

    def run(self) -> None:
        slow = Clock().deadline(_SLOW_FAILURE)
        failure = attempt(self._pull)
        if failure and slow.has_passed:
            failure = TimedOutError(str(failure))
        self.has_pulled = True
        for visit in self.others:
            visit.wake()
        self.failure = failure or attempt(self._push)

    def _pull(self) -> None:
        while not self._deadline.has_passed:
            news = self._exchange.pull(0)
            self._known.update(fact.id for fact in news.facts)
            if not news.has_more:
                return

    def _push(self) -> None:
        """Again whenever another peer has been read, so that one which hangs holds nothing back."""
        while not self._deadline.has_passed:
            pulled = self._count_pulled()
            self._exchange.push_all(self._known)
            self.failure = None
            if pulled == len(self.others):
                return
            with self._changed:
                if self._count_pulled() == pulled:
                    self._changed.wait(self._deadline.seconds_left)

    def _count_pulled(self) -> int:
        return sum(visit.has_pulled for visit in self.others)


def exchange_with_all(exchanges: Sequence[Exchange], patience: float) -> list[FleetviewError | None]:
    """Returns how it went with each."""
    deadline = Clock().deadline(patience)
    visits = [_Visit(exchange, patience) for exchange in exchanges]
    for visit in visits:
        visit.others = [other for other in visits if other is not visit]
    threads = [in_thread(visit.run) for visit in visits]
    for thread in threads:
        thread.join(max(0.0, deadline.seconds_left))
    return [visit.failure for visit in visits]
