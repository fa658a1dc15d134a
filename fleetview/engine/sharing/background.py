"""Exchanging for as long as a process lives. Each direction of each peer has a thread, so none waits for another."""

import logging
import threading
from collections.abc import Callable, Iterator

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.engine.sharing.exchange import Exchange

_PUSH_WAIT = 5.0
_BETWEEN_ROUNDS = 0.1  # also after a good one, so that a peer which floods leaves the ledger to the others
_AFTER_REFUSAL = 60.0

Listener = Callable[[FleetviewError | None], object]
"""Is told how each round has gone."""


class Background:
    """Its threads end by themselves after `stop`. Each `pause` is the one that follows a failure."""

    def __init__(self) -> None:
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def keep_pulling(self, exchange: Exchange, wait: float, pause: float, listener: Listener | None = None) -> None:
        def pull() -> None:
            was_away = False
            for failure in self._rounds(lambda: exchange.pull(wait), pause):
                if was_away and not failure:
                    exchange.start_over()
                was_away = failure is not None
                if listener:
                    listener(failure)

        in_thread(pull)

    def keep_pushing(self, exchange: Exchange, pause: float, listener: Listener | None = None) -> None:
        def push() -> None:
            for failure in self._rounds(lambda: exchange.push(_PUSH_WAIT), pause):
                if listener:
                    listener(failure)

        in_thread(push)

    def _rounds(self, one_round: Callable[[], object], pause: float) -> Iterator[FleetviewError | None]:
        failure = None
        while not self._stopped.is_set():
            failure = attempt(one_round, is_logged=failure is None)
            if self._stopped.is_set():
                return
            yield failure
            if isinstance(failure, UsageError):
                self._stopped.wait(_AFTER_REFUSAL)
            else:
                self._stopped.wait(pause if failure else _BETWEEN_ROUNDS)


def in_thread(work: Callable[[], object]) -> threading.Thread:
    """One that keeps no process alive."""
    thread = threading.Thread(target=attempt, args=(work,), name="sharing", daemon=True)
    thread.start()
    return thread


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
