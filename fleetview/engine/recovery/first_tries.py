"""With a database, one host tries an account first after a reset, and the others wait for what comes of it."""

import socket

from fleetview.core.model.order import Order
from fleetview.core.recovery.stagger import LONGEST_HOLD, TryState, state_of_try, why_wait_for_host
from fleetview.engine.context import Context
from fleetview.engine.orders.obstacles import NotYetError
from fleetview.engine.recovery.try_requests import NoAnswerYetError, TryRequests
from fleetview.engine.sharing.postgres.tries import TryTable
from fleetview.host.clock import Deadline
from fleetview.ledger.ledger import Ledger

_RENEW_EVERY = 3.0

# An order that a new limit has put off keeps its id, and must wait for the next reset's first try too.
_Attempt = tuple[str, float | None]


class _OwnTry:
    """The orders that this host has let go on one account, until something has come of them."""

    def __init__(self, began: float) -> None:
        self.began = began
        self.renewed = began
        self.order_ids: set[str] = set()


class FirstTries:
    """One carrier's part in that. What it remembers may be lost at any time, because each hold has an end."""

    def __init__(self, context: Context, address: str, holder: str) -> None:
        host = context.settings.shared.name or socket.gethostname()
        self._clock = context.clock
        self._requests = TryRequests(lambda: TryTable(address, holder, host), self._clock)
        self._holds: dict[_Attempt, Deadline] = {}
        self._own: dict[str, _OwnTry] = {}

    def require_turn(self, order: Order, account: str) -> None:
        """An order that has been let go is not held again, whatever else then keeps it from starting."""
        attempt = (order.id, order.due_at)
        hold = self._holds.setdefault(attempt, self._clock.deadline(LONGEST_HOLD))
        if hold.has_passed:
            return
        try:
            other = self._requests.claim(account)
        except NoAnswerYetError:
            raise NotYetError(f"the database has yet to say which host tries {order.credential} first") from None
        waits_for = why_wait_for_host(order, other)
        if waits_for:
            raise NotYetError(waits_for)
        self._holds[attempt] = self._clock.deadline(0)
        if other is None:
            self._own.setdefault(account, _OwnTry(self._clock.monotonic())).order_ids.add(order.id)

    def follow(self, ledger: Ledger, live: tuple[Order, ...]) -> None:
        """Tell the database how this host's tries stand."""
        attempts = {(order.id, order.due_at) for order in live}
        self._holds = {attempt: hold for attempt, hold in self._holds.items() if attempt in attempts}
        now = self._clock.monotonic()
        for account, own in list(self._own.items()):
            orders = ledger.orders.with_ids(own.order_ids)
            turns = ledger.turns.with_ids(order.turn for order in orders)
            state = state_of_try(turns, now - own.began)
            if state is not TryState.TRYING:
                del self._own[account]
                self._requests.report(account, state)
            elif now - own.renewed >= _RENEW_EVERY:
                own.renewed = now
                self._requests.report(account, state)
