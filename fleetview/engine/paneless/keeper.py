"""When an engine makes passes over the runs that have no pane. While there are none, it only asks whether there are."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from fleetview.core.model.errors import LedgerError, NoNewsError
from fleetview.engine.context import Context
from fleetview.engine.ledgers import Ledgers

if TYPE_CHECKING:
    from fleetview.engine.paneless.passes import Passes

_INTERVAL = 0.9  # a little less than that of a watcher's sweeps, which wake it


class PanelessKeeper:
    """Trouble with the ledger is left for the watcher to find and report. A pass that fails is made again later."""

    def __init__(self, context: Context, ledgers: Ledgers) -> None:
        self._context = context
        self._ledgers = ledgers
        self._passes: Passes | None = None
        self._next_pass = context.clock.deadline(0)

    @contextmanager
    def around_step(self, at_once: bool = False) -> Iterator[None]:
        """The watcher may need a dead run's transcript, and the runs must keep off the transcripts of its panes."""
        has_runs = (at_once or self._next_pass.has_passed) and self._has_runs()
        if has_runs:
            self._make_pass(only_under_tmux=True)
        yield
        if has_runs and not self._ledgers.trouble:
            self._make_pass(only_under_tmux=False)

    def _has_runs(self) -> bool:
        self._next_pass = self._context.clock.deadline(_INTERVAL)
        if self._context.read_only or self._ledgers.trouble:
            return False
        with suppress(LedgerError, NoNewsError):
            ledger = self._ledgers.open_stored()
            return ledger is not None and ledger.paneless.has_any()
        return False

    def _make_pass(self, only_under_tmux: bool) -> None:
        from fleetview.engine.paneless.passes import Passes  # most commands never need it

        self._passes = self._passes or Passes(self._context)
        try:
            self._context.use_ledger(self._ledgers.current)
            self._passes.make(self._ledgers.writer(), only_under_tmux)
        except (LedgerError, NoNewsError) as error:
            logging.getLogger(__name__).warning("the runs with no pane were not read: %s", error)
