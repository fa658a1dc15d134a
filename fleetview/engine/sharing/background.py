"""Exchanging for as long as a process lives. Each direction of each peer has a thread, so none waits for another."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.engine.sharing.exchange import Exchange

_PUSH_WAIT = 5.0
_BETWEEN_ROUNDS = 0.1
_AFTER_REFUSAL = 60.0

Listener = Callable[[FleetviewError | None], object]
"""Is told how each round has gone."""


class Background:
    """Its threads end by themselves after `stop`, and keep no process alive."""

    def __init__(self) -> None:
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def keep_pulling(self, exchange: Exchange, wait: float, pause: float, listener: Listener | None = None) -> None:
        """`pause` follows a failure."""
        self._start(partial(exchange.pull, wait), pause, listener, on_recovery=exchange.start_over)

    def keep_pushing(self, exchange: Exchange, pause: float, listener: Listener | None = None) -> None:
        self._start(partial(exchange.push, _PUSH_WAIT), pause, listener, on_recovery=None)

    def _start(
        self,
        one_round: Callable[[], object],
        pause: float,
        listener: Listener | None,
        on_recovery: Callable[[], None] | None,
    ) -> None:
        arguments = (one_round, pause, listener, on_recovery)
        threading.Thread(target=self._repeat, args=arguments, name="sharing", daemon=True).start()

    def _repeat(
        self,
        one_round: Callable[[], object],
        pause: float,
        listener: Listener | None,
        on_recovery: Callable[[], None] | None,
    ) -> None:
        failure = None
        while not self._stopped.is_set():
            earlier = failure
            failure = attempt(one_round, is_logged=earlier is None)
            if self._stopped.is_set():
                return
            if listener:
                listener(failure)
            if earlier and not failure and on_recovery:
                on_recovery()
            if isinstance(failure, UsageError):
                self._stopped.wait(_AFTER_REFUSAL)
            else:
                # Even a good round is followed by a pause, so a peer that floods leaves the ledger to the others.
                self._stopped.wait(pause if failure else _BETWEEN_ROUNDS)


def attempt(work: Callable[[], object], is_logged: bool = True) -> FleetviewError | None:
    """Returns the failure. Whatever one peer causes must not end the exchange."""
    try:
        work()
    except FleetviewError as error:
        return error
    except Exception as error:
        if is_logged:
            logging.getLogger(__name__).exception("sharing")
        return FleetviewError(f"sharing failed with {type(error).__name__}")
    return None
