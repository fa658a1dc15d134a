"""The calls that read from one tmux server."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from fleetview.core.credentials.health import describe
from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.errors import LedgerError
from fleetview.core.model.ids import Ref, turn_number
from fleetview.core.model.order import Order
from fleetview.core.model.recovery import Destination
from fleetview.core.model.source import Match
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import Credential, Explanation, FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.engine.fleet import (
    Health,
    WaitResult,
)
from fleetview.engine.local.base import Calls
from fleetview.engine.resolve import best_match, find_turn_or_order, list_turns, name_in, names_pane, socket_of_key
from fleetview.engine.usage.catching_up import catch_up
from fleetview.engine.usage.turns import panes_with_usage, with_usage


class ReadingCalls(Calls):
    """None of them changes anything, but for the watching that they do."""

    def status(self, needs_usage: bool = True) -> FleetView:
        with self._current(needs_server=True) as view:
            pass  # the lease is given up first, because a new model's price takes a second to look up
        return self._view_with_usage(view) if needs_usage else view

    def view(self) -> FleetView:
        with self._current() as view:
            pass
        return self._view_with_usage(view)

    def knows(self, word: str) -> Match:
        with self._current():
            return best_match(self._monitor, word)

    def knows_key(self, key: str) -> bool:
        with self._current(needs_history=True):
            return socket_of_key(self._monitor, key) == self._context.socket

    def has_carrier(self, order: Ref) -> bool:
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
            unrecoverable = why_not_recoverable(self._monitor) if damage is None else ()
            return Health(view, self._context.socket, str(ledgers.path), damage, unrecoverable)

    def credentials(self) -> Sequence[Credential]:
        with self._current(needs_history=True) as view:
            return view.credentials

    def resolve(self, pane: Ref) -> Pane:
        with self._current(needs_server=True):
            return panes_with_usage(self._monitor, [self._pane(pane)])[0]

    def turns(self, pane: Ref | None = None, extended: bool = False) -> Sequence[Turn]:
        with self._current(needs_history=True):
            turns = list_turns(self._monitor, name_in(pane) if pane else None)
            catch_up(self._monitor)
            return with_usage(self._monitor, (turn for turn in turns if turn.pane or extended or pane))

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

    def explain(self, pane: Ref) -> Explanation:
        from fleetview.engine.read.cases import explain_pane

        may_be_turn = turn_number(pane.name) is not None
        with self._current(needs_server=not may_be_turn):
            if may_be_turn and not names_pane(self._monitor, pane.name):
                from fleetview.engine.history.explaining import explain_turn

                explanation = explain_turn(self._monitor, self._turn(pane))
            else:
                explanation = explain_pane(self._monitor, self._pane(pane))
            return replace(explanation, pane=panes_with_usage(self._monitor, [explanation.pane])[0])

    def changes(self, subject: Ref, with_hunks: bool = False) -> ChangeSet:
        from fleetview.engine.changes.reading import read_changes

        with self._current(needs_history=True):
            pass  # the lease is given up before git runs, which may be slow
        return read_changes(self._monitor, subject, with_hunks)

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
            found = [find_turn_or_order(self._monitor, name_in(ref)) for ref in turns]
            for ref, target in zip(turns, found, strict=True):
                if isinstance(target, Turn):
                    self._warn_of_turn(ref, target)
            deadline = self._context.clock.deadline(timeout)
            plain = [target for target in found if isinstance(target, Turn)]
            if len(plain) == len(found) and not follow:
                return self._result_with_usage(wait_for_turns(self._monitor, plain, deadline, for_any, until_input))

            from fleetview.engine.orders.follow import wait_for_work

            return self._result_with_usage(wait_for_work(self._monitor, found, deadline, for_any, until_input, follow))

    def pick(self, agent: str | None = None, model: str | None = None, timeout: float | None = 0) -> Credential:
        from fleetview.engine.credentials import placement

        monitor = self._monitor
        with self._current(needs_history=True):
            chosen = placement.retry_until_healthy(monitor, lambda: placement.pick(monitor, agent, model), timeout)
            described = describe(chosen.credential, monitor.view.panes, self._context.clock.now())
            is_beside_room = placement.is_room_known(monitor, agent, model)
            return replace(described, load=chosen.load, is_beside_room=is_beside_room)

    def why_not_runnable(self, credential: Ref) -> str | None:
        from fleetview.engine.credentials import placement

        with self._current(needs_history=True):
            return placement.why_not_runnable(self._monitor, name_in(credential))
