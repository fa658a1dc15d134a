"""The warning that nothing is running which would carry an order out."""

from collections.abc import Sequence
from contextlib import suppress

from fleetview.cli.output import warn
from fleetview.core.model.errors import UnreachableError
from fleetview.core.model.ids import HERE
from fleetview.core.model.order import Order, OrderState
from fleetview.core.status.remarks import NO_CARRIER
from fleetview.engine.fleet import Fleet


def warn_if_stranded(fleet: Fleet, given: Sequence[Order]) -> None:
    one_of_each_source = {order.source_id: order for order in given if order.state is OrderState.WAITING}
    for source, order in one_of_each_source.items():
        with suppress(UnreachableError):  # the order is stored, so the command must not fail now
            if not fleet.has_carrier(order.ref):
                warn(NO_CARRIER if source == HERE else f"{source}: {NO_CARRIER}, there or with --all")
