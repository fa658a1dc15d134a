"""The changed files and lines that a console shows for each worker.

git runs on a thread of its own, so the watcher never waits for it. A checkout is looked at once for all its workers,
and again only after one of their panes has changed. It then rests for ten times as long as the look took.
"""

import logging
from collections import defaultdict
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.core.changes.edits import count_of
from fleetview.core.model.changes import ChangeCount, StartPoint
from fleetview.core.model.errors import FleetviewError, LedgerError
from fleetview.core.model.view import FleetView, Pane
from fleetview.engine.changes.workers import base_of, start_of
from fleetview.engine.monitor import Monitor
from fleetview.host.clock import Deadline
from fleetview.host.git.checkout import Checkout, checkout_of
from fleetview.host.git.comparison import comparison_of
from fleetview.host.threads import in_background
from fleetview.ledger.ledger import Ledger

_TIMEOUT = 10.0
_LEAST_REST = 2.0
_REST_PER_SECOND = 10
_QUICK = 0.1  # seconds. A look that takes longer delays the next look at its own checkout, and not at the others
_PENDING = ChangeCount(is_pending=True)


class _Request(NamedTuple):
    folder: str
    start: StartPoint


class ChangeCounter:
    """It belongs to the thread of its monitor. While a round runs, only that round writes the counts and the rests."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._clock = monitor.context.clock
        self._counts: dict[str, ChangeCount | None] = {}  # by worker
        self._rests: dict[Checkout, Deadline] = {}
        self._rest = self._clock.deadline(0)
        self._round: Future[set[str]] | None = None
        self._counted_at: dict[str, Pane] = {}  # each worker's pane, when its count was last asked for
        self._shown: dict[str, tuple[Pane, Pane]] = {}  # each pane without its count, and with it
        self._last_panes: tuple[Pane, ...] = ()  # of the last view that was given
        self._last_with_counts: tuple[Pane, ...] = ()
        self._starts: dict[str, StartPoint] = {}  # by worker
        self._ledger_of_starts: Ledger | None = None

    def with_counts(self, view: FleetView) -> FleetView:
        """It never waits. A pane that has not changed stays the same object."""
        may_have_new_counts = self._round is not None
        if self._round and self._round.done():
            ended, self._round = self._round, None
            postponed = ended.result()
            self._counted_at = {worker: pane for worker, pane in self._counted_at.items() if worker not in postponed}
        if self._round is None:
            with suppress(LedgerError):
                self._begin_round(view)
        if may_have_new_counts or view.panes is not self._last_panes:
            self._last_panes = view.panes
            self._shown = {pane.id: (pane, self._with_count(pane)) for pane in view.panes}
            self._last_with_counts = tuple(counted for _, counted in self._shown.values())
        return replace(view, panes=self._last_with_counts)

    def _with_count(self, pane: Pane) -> Pane:
        count = self._counts.get(pane.worker, _PENDING) if pane.worker else None
        bare, counted = self._shown.get(pane.id, (None, pane))
        return counted if bare is pane and counted.changes == count else replace(pane, changes=count)

    def _begin_round(self, view: FleetView) -> None:
        if not self._rest.has_passed:
            return
        panes = {pane.worker: pane for pane in view.panes if pane.worker}
        with_news = [worker for worker, pane in panes.items() if pane != self._counted_at.get(worker)]
        if not with_news:
            return
        folders = {panes[worker].cwd for worker in with_news}
        requests = {worker: self._request(pane) for worker, pane in panes.items() if pane.cwd in folders}
        self._counted_at = panes
        self._counts = {worker: count for worker, count in self._counts.items() if worker in panes}
        self._starts = {worker: start for worker, start in self._starts.items() if worker in panes}
        self._round = in_background(lambda: self._count(requests), "changes")
        self._round.add_done_callback(lambda _: self._monitor.waker.ring())

    def _request(self, pane: Pane) -> _Request:
        """A worker's start is recorded once, so it is read once."""
        ledger = self._monitor.ledgers.current
        if ledger is not self._ledger_of_starts:
            self._ledger_of_starts = ledger
            self._starts = {}  # another ledger may give the same ids to other workers
        start = self._starts.get(pane.worker or "")
        if start:
            return _Request(pane.cwd, start)
        worker = ledger.workers.get(pane.worker)
        if worker and worker.start:
            self._starts[worker.id] = worker.start
        return _Request(pane.cwd, start_of(self._monitor, worker) if worker else StartPoint(pane.since))

    def _count(self, requests: dict[str, _Request]) -> set[str]:
        """One round. Returns the workers whose checkouts are still at rest."""
        starts: dict[Checkout, dict[str, StartPoint]] = defaultdict(dict)
        checkouts = {folder: checkout_of(folder) for folder in {request.folder for request in requests.values()}}
        for worker, request in requests.items():
            checkout = checkouts[request.folder]
            if checkout:
                starts[checkout][worker] = request.start
            else:
                self._counts[worker] = None

        self._rests = {checkout: rest for checkout, rest in self._rests.items() if not rest.has_passed}
        postponed: set[str] = set()
        spent = 0.0
        for checkout, of_workers in starts.items():
            if checkout in self._rests:
                postponed |= set(of_workers)
                continue
            began = self._clock.monotonic()
            self._counts |= self._count_in(checkout, of_workers)
            took = self._clock.monotonic() - began
            self._rests[checkout] = self._clock.deadline(took * _REST_PER_SECOND)
            spent += min(took, _QUICK)
        self._rest = self._clock.deadline(max(_LEAST_REST, spent * _REST_PER_SECOND))
        return postponed

    def _count_in(self, checkout: Checkout, starts: dict[str, StartPoint]) -> dict[str, ChangeCount | None]:
        """No count is better than an old one. The diff's own view says what is wrong."""
        deadline = self._clock.deadline(_TIMEOUT)
        try:
            with comparison_of(checkout, deadline) as comparison:
                commits = {
                    worker: base_of(start, checkout, comparison, deadline).commit for worker, start in starts.items()
                }
                counts = {commit: count_of(comparison.since(commit, False).files) for commit in set(commits.values())}
                return {worker: counts[commit] for worker, commit in commits.items()}
        except FleetviewError as error:
            logging.getLogger(__name__).info("the changes in %s were not counted: %s", checkout.top, error)
            return dict.fromkeys(starts)
