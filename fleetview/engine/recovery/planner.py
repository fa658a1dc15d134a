"""The watcher's part in recovery: seeing that each stopped worker has the order that the policy wants for it."""

import logging
from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.credentials.names import Credentials
from fleetview.core.model.errors import LedgerError, NoNewsError
from fleetview.core.model.order import OrderState
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.core.recovery.policy import has_failed_to_move
from fleetview.core.recovery.revision import revise
from fleetview.engine.context import Context
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.recovery.cases import CaseReader
from fleetview.ledger.ledger import Ledger


class Planner:
    """Use it inside the watcher's transaction, so that a turn never settles without the order that follows it."""

    def __init__(self, context: Context, ledger: Ledger, is_daemon: bool) -> None:
        self._socket = context.socket
        self._ledger = ledger
        recovery = context.settings.recovery
        self._settings = replace(recovery, restore=recovery.restore and is_daemon)
        self._cases = CaseReader(context, ledger, self._settings)
        self._failing: set[str] = set()

    def plan(self, only: set[str] | None, credentials: Credentials, panes: Iterable[Pane], now: float) -> None:
        """For these workers, or with None for all."""
        workers = [worker for worker in self._concerned(credentials, now) if only is None or worker.id in only]
        if not workers:
            return
        self._cases.begin(credentials, panes)
        writer = OrderWriter(self._ledger, self._socket, now)
        for worker in workers:
            try:
                with self._ledger.database.savepoint():
                    self._plan_for(worker, writer)
            except (LedgerError, NoNewsError):
                raise
            except Exception:
                if worker.id not in self._failing:
                    logging.getLogger(__name__).exception("worker %s: recovery", worker.id)
                self._failing.add(worker.id)

    def _concerned(self, credentials: Credentials, now: float) -> list[Worker]:
        """With every switch off, what was planned before may still have to be called off."""
        if self._settings.switches:
            return self._ledger.workers.stopped(
                self._socket, credentials.quarantined(now) if self._settings.failover else ()
            )
        planned = {order.worker for order in self._ledger.orders.live_recoveries(self._socket)}
        return [worker for worker in map(self._ledger.workers.get, planned) if worker]

    def _plan_for(self, worker: Worker, writer: OrderWriter) -> None:
        case = self._cases.case_of(worker, writer.now)
        if has_failed_to_move(case):
            writer.change_worker(worker.id, unmovable_session=worker.session_id)
        revision = revise(case, self._settings, writer.now)
        if revision.cancel and case.waiting:
            writer.end(case.waiting, OrderState.CANCELLED, revision.cancel)
        if revision.update:
            self._ledger.orders.save(revision.update)
        if revision.give:
            self._cases.count(writer.give(revision.give))
        if revision.give and revision.give.state is OrderState.FAILED:
            writer.dismiss(worker.id, "recovery gave up")
