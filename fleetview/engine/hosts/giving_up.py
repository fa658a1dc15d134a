"""Ending, from another thread, the waiting of a call that may not have begun yet."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fleetview.engine.hosts.host import ServerFleet


class GivingUp:
    """It reaches a fleet only while the call runs, since the fleet then goes on to serve other calls."""

    def __init__(self) -> None:
        self._fleet: ServerFleet | None = None
        self._is_given_up = False
        self._lock = threading.Lock()

    def give_up(self) -> None:
        with self._lock:
            self._is_given_up = True
            if self._fleet:
                self._fleet.give_up()

    @contextmanager
    def applying_to(self, fleet: ServerFleet) -> Iterator[None]:
        with self._lock:
            self._fleet = fleet
            if self._is_given_up:
                fleet.give_up()
        try:
            yield
        finally:
            with self._lock:
                self._fleet = None
