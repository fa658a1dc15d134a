"""The calls that give orders, and that act on workers."""

from collections.abc import Sequence

from fleetview.core.model.ids import Ref
from fleetview.core.model.order import Order
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import (
    AfterLimit,
    RecoverResult,
    RestoreResult,
    SendRequest,
    StartRequest,
    WorkerResult,
)
from fleetview.engine.local.base import Calls
from fleetview.engine.resolve import name_in


class OrderingCalls(Calls):
    """Each hands over to `engine/orders/`, `engine/workers/` or `engine/recovery/`."""

    # Giving orders

    def queue(self, request: SendRequest) -> Order:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.queue(self._monitor, request)

    def cancel(self, orders: Sequence[Ref]) -> Sequence[Order]:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.cancel(self._monitor, [name_in(order) for order in orders])

    def release_orders(self, worker: Ref) -> Sequence[Order]:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.release(self._monitor, self._worker(worker))

    def edit_order(self, order: Ref, text: str) -> Order:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.edit(self._monitor, name_in(order), text)

    def move_order(self, order: Ref, by: int) -> Order:
        from fleetview.engine.orders import queueing

        with self._current(acts=True):
            return queueing.move(self._monitor, name_in(order), by)

    def recover(
        self, workers: Sequence[Ref], dry_run: bool = False, after_limit: AfterLimit = AfterLimit.BEST
    ) -> RecoverResult:
        from fleetview.engine.recovery.once import recover

        with self._current(needs_history=True, acts=not dry_run):
            return recover(self._monitor, [self._worker(ref) for ref in workers], dry_run, after_limit)

    # Acting on workers

    def start(self, request: StartRequest) -> WorkerResult:
        from fleetview.engine.workers.start import start

        with self._current(acts=True):
            return start(self._monitor, request)

    def restart(
        self, worker: Ref, credential: str | None = None, continues: bool = True, force: bool = False
    ) -> WorkerResult:
        from fleetview.engine.workers.restart import restart

        with self._current(acts=True):
            return restart(self._monitor, self._worker(worker), credential, continues, force)

    def restore(self, workers: Sequence[Ref], confirmed: bool = False, continues: bool = True) -> RestoreResult:
        from fleetview.engine.workers.restart import restore

        with self._current(needs_history=True, acts=confirmed):
            return restore(self._monitor, [self._worker(ref) for ref in workers], confirmed, continues)

    def close_worker(self, worker: Ref, force: bool = False) -> Worker:
        from fleetview.engine.workers.close import close

        with self._current(acts=True):
            return close(self._monitor, self._worker(worker), force)

    def rename(self, worker: Ref, name: str) -> Worker:
        from fleetview.engine.workers.names import rename

        with self._current(acts=True):
            return rename(self._monitor, self._worker(worker), name)
