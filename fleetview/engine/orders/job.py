"""One order in the hands of its carrier."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from fleetview.core.model.order import Carrier, Order, Stage
from fleetview.core.model.view import Pane
from fleetview.core.orders.lifecycle import at_stage
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter


class Job:
    """What it holds in memory only saves time. All that another process needs to take over is in its order.

    Neither method waits for anything, so one loop can carry out many orders while it watches.
    """

    def __init__(self, monitor: Monitor, order: Order, carrier: Carrier) -> None:
        self.monitor = monitor
        self.context = monitor.context
        self.ledger = monitor.ledgers.writer()
        self.order = order  # as it was last stored
        self.carrier = carrier

    def start(self, pane: Pane | None) -> None:
        """For an order that waits. Raises `NotYetError` if it has to go on waiting."""
        raise NotImplementedError

    def go_on(self, pane: Pane | None) -> None:
        """For one that runs, whoever started it. Raises `NotYetError` where it can say what holds it up."""
        raise NotImplementedError

    def fail(self, error: str) -> None:
        raise NotImplementedError

    @property
    def time_in_stage(self) -> float:
        return self.context.clock.now() - self.order.stage_at

    @contextmanager
    def writing(self) -> Iterator[OrderWriter]:
        before = self.order
        try:
            with self.ledger.transaction():
                yield OrderWriter(self.ledger, self.context.socket, self.context.clock.now())
        except BaseException:
            self.order = before
            raise

    def enter(self, stage: Stage, **changes: object) -> None:
        """It fails if anyone else has changed the order, as by cancelling it."""
        order = replace(self.order, carrier=self.carrier, **changes)
        self.order = self.ledger.orders.save(at_stage(order, stage, self.context.clock.now()))
