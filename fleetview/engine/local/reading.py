"""The calls that follow the local fleet, and read from it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.core.credentials.health import describe
from fleetview.core.model.errors import LedgerError
from fleetview.core.model.ids import LOCAL_HOST, Ref
from fleetview.core.model.order import Order
from fleetview.core.model.recovery import Destination
from fleetview.core.model.screen import StyledScreen
from fleetview.core.model.source import HostReport
from fleetview.core.model.subscription import FRAME, Subscription, Update
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Alert, Conversation, Credential, Event, Explanation, FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import (
    Health,
    WaitResult,
)
from fleetview.engine.local.base import Calls
from fleetview.engine.resolve import find_turn_or_order, list_turns
from fleetview.ledger.leases import Duty

if TYPE_CHECKING:
    from fleetview.engine.read.conversations import Conversations
    from fleetview.engine.read.mirrors import Mirrors
    from fleetview.engine.read.notify import Notifier


class ReadingCalls(Calls):
    """None of them changes anything, but for the watching that they do."""

    _fetched: Update | None = None

    @cached_property
    def _mirrors(self) -> "Mirrors":
        from fleetview.engine.read.mirrors import Mirrors

        return Mirrors(self._monitor)

    @cached_property
    def _conversations(self) -> "Conversations":
        from fleetview.engine.read.conversations import Conversations

        return Conversations(self._monitor)

    @cached_property
    def _notifier(self) -> "Notifier":
        from fleetview.engine.read.notify import Notifier

        return Notifier(self._monitor)

    def close(self) -> None:
        if "_mirrors" in vars(self):
            self._mirrors.close()
        self._monitor.close()

    # Following

    def poll(self) -> FleetView:
        if self._is_polled:
            return self._monitor.poll()
        self._monitor.leadership.watches_on = True
        if self._carries_out_orders and not self._context.read_only:
            self._monitor.take_on_orders()
        else:
            self._monitor.refresh(needs_server=False)
        self._is_polled = True
        return self._monitor.view

    def fetch(self, subscription: Subscription) -> Update:
        from fleetview.engine.read.updates import fetch_update

        self._fetched = fetch_update(self, self._monitor.view, subscription, self._fetched)
        return self._fetched

    def wait_for_change(self, at_most: float) -> None:
        monitor = self._monitor
        deadline = self._context.clock.deadline(at_most)
        while True:
            picture_due_in, output = self._mirrors.due_in()
            seconds = min(picture_due_in, deadline.seconds_left)
            was_woken = monitor.sleep(seconds, output)
            if was_woken or seconds <= 0 or monitor.leadership.is_watching or monitor.has_news():
                return

    def wake(self) -> None:
        self._monitor.waker.ring()

    def alerts(self) -> Sequence[Alert]:
        view = self._monitor.view
        self._notifier.run_command(view)
        return self._notifier.for_terminal(view)

    def events(self, after: int | None = None, extended: bool = False) -> Iterator[Event]:
        from fleetview.engine.read.events import follow_events

        view = self.poll()
        if after is not None:
            self._monitor.ledgers.require_history()
        self._warn_of(view)
        if view.no_server:
            self._warn(f"no tmux server is running on {self._context.socket} yet; waiting for one")
        return follow_events(self._monitor, after, extended)

    def serve(self) -> None:
        from fleetview.engine.daemon import serve

        serve(self._monitor)

    # Reading

    def status(self) -> FleetView:
        with self._current(needs_server=True) as view:
            return view

    def has_carrier(self) -> bool:
        with self._current() as view:
            return view.has_carrier

    def health(self) -> Health:
        from fleetview.engine.recovery.outlook import why_not_recoverable

        ledgers = self._monitor.ledgers
        with self._monitor.refreshed(needs_server=False) as view:
            damage = view.ledger_trouble
            if damage is None and ledgers.stored:
                try:
                    damage = ledgers.stored.damage()
                except LedgerError as error:
                    damage = str(error)
            has_daemon = view.has_carrier and self._monitor.leadership.lease().duty == Duty.DAEMON
            unrecoverable = why_not_recoverable(self._monitor) if damage is None else ()
            return Health(view, self._context.socket, str(ledgers.path), damage, has_daemon, unrecoverable)

    def hosts(self) -> Sequence[HostReport]:
        return [HostReport(LOCAL_HOST)]

    def credentials(self) -> Sequence[Credential]:
        with self._current(needs_history=True) as view:
            return view.credentials

    def resolve(self, pane: Ref) -> Pane:
        with self._current(needs_server=True):
            return self._pane(pane)

    def turns(self, pane: Ref | None = None, extended: bool = False) -> Sequence[Turn]:
        with self._current(needs_history=True):
            turns = list_turns(self._monitor, self._name(pane) if pane else None)
            return [turn for turn in turns if turn.pane or extended or pane]

    def workers(self) -> Sequence[Worker]:
        from fleetview.engine.read.workers import as_shown

        with self._current(needs_history=True):
            ledgers = self._monitor.ledgers.both
            by_id = {
                worker.id: worker for ledger in ledgers for worker in ledger.workers.of_server(self._context.socket)
            }
            return as_shown(self._monitor, by_id.values())

    def orders(self, worker: Ref | None = None, only_live: bool = False) -> Sequence[Order]:
        from fleetview.engine.orders.queueing import list_orders

        with self._current(needs_history=True):
            return list_orders(self._monitor, self._worker(worker) if worker else None, only_live)

    def destinations(self, worker: Ref) -> Sequence[Destination]:
        from fleetview.engine.workers.relaunch import destinations

        with self._current(needs_history=True):
            return destinations(self._context, self._monitor.ledgers.current, self._worker(worker))

    def pictures(self, panes: Sequence[Ref], history: int = 0, frame: float = FRAME) -> Mapping[Ref, StyledScreen]:
        with self._current():
            here = [ref for ref in panes if self._is_here(ref)]
            pictures = self._mirrors.pictures([ref.name for ref in here], history, frame)
            return {ref: pictures[ref.name] for ref in here if ref.name in pictures}

    def conversation(self, pane: Ref, earlier: bool = False) -> Conversation:
        with self._current():
            return self._conversations.of(self._pane(pane), earlier)

    def explain(self, pane: Ref) -> Explanation:
        from fleetview.engine.read.cases import explain_pane

        with self._current(needs_server=True):
            return explain_pane(self._monitor, self._pane(pane))

    def case_files(self, pane: Ref) -> Mapping[str, str]:
        from fleetview.engine.read.cases import case_files

        with self._current(needs_server=True):
            return case_files(self._monitor, self._pane(pane))

    def wait(
        self,
        turns: Sequence[Ref],
        timeout: float,
        for_any: bool = False,
        until_input: bool = False,
        follow: bool = False,
    ) -> WaitResult:
        from fleetview.engine.orders.wait import wait_for_turns

        with self._current(needs_history=True):
            found = [find_turn_or_order(self._monitor, self._name(ref)) for ref in turns]
            for ref, target in zip(turns, found, strict=True):
                if isinstance(target, Turn):
                    self._warn_of_turn(ref, target)
            deadline = self._context.clock.deadline(timeout)
            plain = [target for target in found if isinstance(target, Turn)]
            if len(plain) == len(found) and not follow:
                return wait_for_turns(self._monitor, plain, deadline, for_any, until_input)

            from fleetview.engine.orders.follow import wait_for_work

            return wait_for_work(self._monitor, found, deadline, for_any, until_input, follow)

    def pick(self, agent: str | None = None, model: str | None = None, timeout: float | None = 0) -> Credential:
        from fleetview.engine.credentials import placement

        monitor = self._monitor
        with self._current(needs_history=True):
            chosen = placement.retry_until_healthy(monitor, lambda: placement.pick(monitor, agent, model), timeout)
            described = describe(chosen, monitor.view.panes, self._context.clock.now())
            return replace(described, load=placement.load_on(monitor, chosen))

    def why_not_runnable(self, credential: Ref) -> str | None:
        from fleetview.engine.credentials import placement

        with self._current(needs_history=True):
            return placement.why_not_runnable(self._monitor, self._name(credential))
