"""The operator's orders, carried out away from the thread that draws."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

from fleetview.engine.fleet import Fleet
from fleetview.ui.feed import describe

Reply = Callable[[], None]


@dataclass(frozen=True, slots=True)
class Errand:
    job: Callable[[Fleet], Any]
    done: Callable[[Any], None]
    failed: Callable[[str], None]
    slow: bool = False  # it may take minutes, so nothing queues behind it

    def run(self, fleet: Callable[[], Fleet]) -> Reply:
        """Do the job, and return what the console's thread should call about it."""
        try:
            return partial(self.done, self.job(fleet()))
        except Exception as error:
            return partial(self.failed, describe(error))


class Errands:
    """Quick errands run in the order given, which typed keys depend on. A slow one gets a thread to itself."""

    def __init__(self, open_fleet: Callable[[], Fleet], deliver: Callable[[Reply], object]) -> None:
        self._open_fleet, self._deliver = open_fleet, deliver
        self._threads: list[threading.Thread] = []
        self._quick: SimpleQueue[Errand | None] | None = None

    def submit(self, errand: Errand) -> None:
        if errand.slow:
            own = self._start_worker()
            own.put(errand)
            own.put(None)
        else:
            self._quick = self._quick or self._start_worker()
            self._quick.put(errand)

    def finish(self, patience: float) -> None:
        """Let what was ordered be done, and each worker close its fleet."""
        if self._quick:
            self._quick.put(None)
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _start_worker(self) -> SimpleQueue[Errand | None]:
        queue: SimpleQueue[Errand | None] = SimpleQueue()
        thread = threading.Thread(target=self._work, args=(queue,), name="errands", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()
        return queue

    def _work(self, queue: SimpleQueue[Errand | None]) -> None:
        with ExitStack() as opened:
            # Opened by the first errand, so that a failure to open is reported as that errand's.
            fleet = cache(lambda: opened.enter_context(closing(self._open_fleet())))
            while errand := queue.get():
                self._deliver(errand.run(fleet))
