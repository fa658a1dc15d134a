"""What every call on the local fleet needs: a current view, and the things that its names stand for."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.core.model.ids import Ref
from fleetview.core.model.turn import Turn
from fleetview.core.model.view import FleetView, Pane
from fleetview.core.model.worker import Worker
from fleetview.core.status.remarks import unrecorded_words
from fleetview.engine.context import Context
from fleetview.engine.fleet import WaitResult
from fleetview.engine.monitor import Monitor
from fleetview.engine.resolve import find_pane, find_turn, find_worker, name_in
from fleetview.engine.usage.turns import panes_with_usage, with_usage

if TYPE_CHECKING:
    from fleetview.engine.orders.input import PaneInput


class Calls:
    """The base of each part of `LocalFleet`."""

    def __init__(self, context: Context, is_console: bool = False) -> None:
        self._context = context
        self._monitor = Monitor(context, is_console)
        self._warn = context.warn
        self._is_console = is_console
        self._is_polled = False

    def give_up(self) -> None:
        self._monitor.is_given_up = True
        self._monitor.waker.ring()

    @property
    def is_given_up(self) -> bool:
        return self._monitor.is_given_up

    @contextmanager
    def _current(
        self, needs_server: bool = False, needs_history: bool = False, acts: bool = False
    ) -> Iterator[FleetView]:
        """The view that a call goes by. An instance that is polled has one already."""
        if acts:
            self._context.require_actions()
        monitor = self._monitor
        looking = nullcontext(monitor.view) if self._is_polled else monitor.refreshed(needs_server)
        with looking as view:
            if needs_history:
                monitor.ledgers.require_history()  # first, or the same trouble would be a warning too
            if not self._is_polled:
                self._warn_of(view, acts)
            yield view

    def _warn_of(self, view: FleetView, acts: bool = False) -> None:
        if view.stale:
            self._warn(f"{view.stale}; this is what was last recorded")
        # An action fails with the same cause.
        if view.ledger_trouble and not acts:
            self._warn(unrecorded_words(view.ledger_trouble))

    def _warn_of_turn(self, ref: Ref, turn: Turn) -> None:
        ledgers = self._monitor.ledgers
        if ref.name == turn.id and not ledgers.is_recorded(turn):
            self._warn(f"turn {turn.id} is not recorded, so its id is provisional; here it names a turn of {turn.name}")
        if turn.is_open and ledgers.stored and ledgers.stored.turns.is_out_of_sight(turn.id):
            self._warn(
                f"turn {turn.id} runs in another container or machine, and only a watcher there can see it end; "
                f"if that has stopped, `fleetview settle {turn.id} --as failed` ends it"
            )

    def _view_with_usage(self, view: FleetView) -> FleetView:
        return replace(view, panes=panes_with_usage(self._monitor, view.panes))

    def _result_with_usage(self, result: WaitResult) -> WaitResult:
        turns = tuple(with_usage(self._monitor, result.turns))
        return replace(result, turns=turns, asking=panes_with_usage(self._monitor, result.asking))

    def _pane(self, ref: Ref) -> Pane:
        return find_pane(self._monitor, name_in(ref))

    def _worker(self, ref: Ref) -> Worker:
        return find_worker(self._monitor, name_in(ref))

    def _turn(self, ref: Ref) -> Turn:
        return find_turn(self._monitor, name_in(ref))

    def _input(self, pane: Pane) -> "PaneInput":
        from fleetview.engine.orders.input import PaneInput

        return PaneInput(self._context, self._monitor.checkpoint(pane).run, pane.name)
