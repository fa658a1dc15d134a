"""Asking the database about first tries from a thread, so that the watcher's loop never waits for it."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing

from fleetview.core.model.errors import FleetviewError
from fleetview.core.recovery.stagger import FirstTry, TryState
from fleetview.engine.sharing.postgres.tries import TryTable
from fleetview.host.clock import Clock, Deadline

_PATIENCE = 5.0  # for an answer. After that, this host goes on alone
_ANSWER_KEEPS = 3.0
_DOWN_FOR = 30.0  # after a failure, for which no order waits for an answer
_IDLE = 10.0  # after which the thread and its connection end


class NoAnswerYetError(Exception):
    """The database has been asked, and may still answer."""


class TryRequests:
    """No method waits. The thread runs only while there are requests."""

    def __init__(self, open_table: Callable[[], TryTable], clock: Clock) -> None:
        self._open_table = open_table
        self._clock = clock
        self._changed = threading.Condition()
        # By the account, and the state to report or None for a claim. Each stays until it has been carried out.
        self._requests: dict[tuple[str, TryState | None], Deadline] = {}
        self._answers: dict[str, tuple[FirstTry | None, Deadline]] = {}
        self._down = clock.deadline(0)
        self._is_running = False

    def claim(self, account: str) -> FirstTry | None:
        """Another host's try. With None this host may try: the turn is its own, or the database is out of reach."""
        with self._changed:
            if not self._down.has_passed:
                return None
            answer, keeps = self._answers.get(account, (None, None))
            is_fresh = keeps is not None and not keeps.has_passed
            if is_fresh and (answer is None or answer.state is TryState.ANSWERED):
                return answer
            self._request(account, None)
            if is_fresh:
                return answer
            if any(patience.has_passed for patience in self._requests.values()):
                return None
            raise NoAnswerYetError

    def report(self, account: str, state: TryState) -> None:
        with self._changed:
            if state is not TryState.TRYING:
                self._answers.pop(account, None)
            if self._down.has_passed:
                self._request(account, state)

    def _request(self, account: str, state: TryState | None) -> None:
        self._requests.setdefault((account, state), self._clock.deadline(_PATIENCE))
        self._changed.notify()
        if not self._is_running:
            threading.Thread(target=self._serve, name="fleetview-first-tries", daemon=True).start()
            self._is_running = True

    def _serve(self) -> None:
        with closing(self._open_table()) as table:
            while request := self._next_request():
                try:
                    self._carry_out(table, *request)
                except Exception as error:
                    is_expected = isinstance(error, FleetviewError)
                    logging.getLogger(__name__).warning("recovery goes on alone: %s", error, exc_info=not is_expected)
                    with self._changed:
                        self._down = self._clock.deadline(_DOWN_FOR)
                        self._requests.clear()

    def _next_request(self) -> tuple[str, TryState | None] | None:
        with self._changed:
            self._is_running = bool(self._changed.wait_for(lambda: self._requests, _IDLE))
            return next(iter(self._requests), None)

    def _carry_out(self, table: TryTable, account: str, state: TryState | None) -> None:
        if state is None:
            answer = table.claim(account)
        else:
            table.report(account, state)
        with self._changed:
            if state is None:
                self._answers[account] = (answer, self._clock.deadline(_ANSWER_KEEPS))
            del self._requests[account, state]
