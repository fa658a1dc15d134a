"""Gathering what the policy needs to know. It only reads, so it may be used inside any transaction."""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.credentials.names import Credentials
from fleetview.core.credentials.ranking import Load
from fleetview.core.model.enums import State
from fleetview.core.model.fact import AccountLoad
from fleetview.core.model.order import Order, OrderKind
from fleetview.core.model.recovery import Destination, Recovery
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.queue import planned_order, waiting_prompts
from fleetview.core.recovery import timing
from fleetview.core.recovery.case import Case
from fleetview.engine.context import Context
from fleetview.engine.credentials.load import load_elsewhere
from fleetview.host.clock import Deadline
from fleetview.host.machine import this_machine
from fleetview.ledger.ledger import Ledger

_DESTINATIONS_HOLD = 20.0  # seconds; finding them reads each account's settings and its copy of the conversation


class CaseReader:
    """Call `begin` in each transaction."""

    def __init__(self, context: Context, ledger: Ledger, settings: Recovery) -> None:
        self._context = context
        self._ledger = ledger
        self._settings = settings
        self._credentials = Credentials({}, {})
        self._panes: dict[str | None, Pane] = {}
        self._load = Load()
        self._load_elsewhere: list[AccountLoad] = []
        self._destinations: dict[object, tuple[Deadline, tuple[Destination, ...]]] = {}

    def begin(self, credentials: Credentials, panes: Iterable[Pane]) -> None:
        self._credentials = credentials
        self._panes = {pane.worker: pane for pane in panes}
        self._load = Load()
        self._load_elsewhere = load_elsewhere(self._ledger, self._context.clock.now())
        for pane in self._panes.values():
            if pane.credential and pane.state is not State.DEAD:
                self._load.count(pane.credential, pane.state)
        for order in self._ledger.orders.live_recoveries(self._context.socket):
            self.count(order)
        self._destinations = {key: found for key, found in self._destinations.items() if not found[0].has_passed}

    def count(self, order: Order) -> None:
        """A move that is planned adds to the load of its target, so that many at once spread evenly."""
        if order.kind is OrderKind.RESTART and order.moved_from and order.credential:
            self._load.count(order.credential, State.WORKING)

    def case_of(self, worker: Worker, now: float) -> Case:
        ledger = self._ledger
        live = ledger.orders.live_of_worker(worker.id)
        recoveries = ledger.orders.last_recoveries(worker.id)
        case = Case(
            worker,
            self._credentials,
            turn=ledger.turns.get(worker.latest_turn),
            pane=self._panes.get(worker.id) if worker.pane else None,
            earlier=tuple(order for order in recoveries if not order.is_live),
            waiting=planned_order(live),
            has_prompts=any(prompt.held_since is None for prompt in waiting_prompts(live)[:1]),
            load=self._load.over_accounts(self._credentials.by_name, self._load_elsewhere),
            guessed_wait=self._context.settings.timers.guessed_quarantine,
            has_rebooted=worker.boot not in ("", this_machine().boot),
        )
        may_move = self._settings.failover and timing.reset_at(case, now) is not None
        may_restart = worker.state is WorkerState.LOST and not worker.is_dismissed and not worker.was_left_dead
        return replace(case, destinations=self._destinations_of(worker)) if may_move or may_restart else case

    def _destinations_of(self, worker: Worker) -> tuple[Destination, ...]:
        from fleetview.engine.workers.relaunch import destinations

        key = (worker.id, worker.latest_turn, worker.credential, len(self._credentials.by_name))
        if key not in self._destinations:
            found = tuple(destinations(self._context, self._ledger, worker))
            self._destinations[key] = (self._context.clock.deadline(_DESTINATIONS_HOLD), found)
        return self._destinations[key][1]
