"""The end of a pass's transaction: the upkeep of workers that have no run, and the plans for those that stopped."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from fleetview.core.credentials.names import Credentials
from fleetview.core.model.worker import WorkerState
from fleetview.engine.context import Context
from fleetview.engine.watch import upkeep
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.ledger.leases import Duty
from fleetview.ledger.ledger import Ledger

if TYPE_CHECKING:
    from fleetview.engine.recovery.planner import Planner

_PLAN_ALL_EVERY = 2  # sweeps
_UPKEEP_EVERY = 5


class Aftermath:
    """A watcher that only passes by runs no policy."""

    def __init__(self, context: Context, ledger: Ledger, duty: int) -> None:
        self._socket = context.socket
        self._ledger = ledger
        self._server: str | None = None
        self._sweeps = 0
        self._is_plan_for_all_due = False
        self._planner: Planner | None = None
        if duty >= Duty.ORDERS:
            from fleetview.engine.recovery import planner

            self._planner = planner.Planner(context, ledger, is_daemon=duty >= Duty.DAEMON)

    def keep_up(self, server: str, last_pass_at: float, now: float) -> None:
        """After each sweep."""
        is_new_server = server != self._server
        if is_new_server and last_pass_at:
            upkeep.note_shutdown(self._ledger, self._socket, server, last_pass_at, now)
        if self._sweeps % _UPKEEP_EVERY == 0:
            upkeep.note_left_dead(self._ledger, self._socket, now)
            upkeep.give_up_arrivals(self._ledger, self._socket, now)
            upkeep.cancel_orders_of_closed(self._ledger, self._socket, now)
        self._is_plan_for_all_due = is_new_server or self._sweeps % _PLAN_ALL_EVERY == 0
        self._server = server
        self._sweeps += 1

    def plan(
        self, stepped: Sequence[TrackedAgent], in_panes: Iterable[TrackedAgent], credentials: Credentials, now: float
    ) -> None:
        if self._planner is None:
            return
        stopped = set()
        for worker in (tracked.stored.worker for tracked in stepped):
            if worker and (worker.unfinished or worker.state is WorkerState.LOST):
                stopped.add(worker.id)
        if stopped or self._is_plan_for_all_due:
            panes = (tracked.stored.pane for tracked in in_panes if tracked.stored.pane)
            self._planner.plan(None if self._is_plan_for_all_due else stopped, credentials, panes, now)
        self._is_plan_for_all_due = False
