"""Calls to the fleet on the operator's behalf, made away from the thread that draws."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any

from msgspec import Struct

from fleetview.core.model.ids import HERE, SourceId
from fleetview.engine.fleet import Fleet
from fleetview.settings.failures import describe_failure

Reply = Callable[[], None]


class Job(Struct, frozen=True):
    """One call to the fleet, and what the console does with its result or with the reason for its failure."""

    call: Callable[[Fleet], Any]
    on_success: Callable[[Any], None]
    on_failure: Callable[[str], None]
    is_slow: bool = False  # It may take minutes, so nothing may queue behind it.
    lane: str = ""  # Otherwise it waits for the earlier jobs of this lane and source, and for no others.
    source: SourceId = HERE

    def run(self, get_fleet: Callable[[], Fleet]) -> Reply:
        """Make the call, and return what the console's thread should do about it."""
        try:
            result = self.call(get_fleet())
        except Exception as error:
            return partial(self.on_failure, describe_failure(error))
        return partial(self.on_success, result)


class JobRunner:
    """A lane's jobs run in the order given, which typed keys depend on. A slow job gets a thread to itself.

    Each source has lanes of its own, so one that hangs holds up no other.
    """

    def __init__(self, open_fleet: Callable[[], Fleet], deliver: Callable[[Reply], object]) -> None:
        self._open_fleet = open_fleet
        self._deliver = deliver
        self._threads: list[threading.Thread] = []
        self._lanes: dict[tuple[SourceId, str], SimpleQueue[Job | None]] = {}

    def submit(self, job: Job) -> None:
        if job.is_slow:
            queue = self._start_thread()
            queue.put(job)
            queue.put(None)
            return
        lane = (job.source, job.lane)
        if lane not in self._lanes:
            self._lanes[lane] = self._start_thread()
        self._lanes[lane].put(job)

    def drop_waiting(self, host: str, why: str) -> None:
        """Fail that host's jobs that have yet to begin."""
        queues = [queue for (source, _), queue in self._lanes.items() if source.host == host]
        for queue in queues:
            with suppress(Empty):
                for job in iter(queue.get_nowait, None):
                    self._deliver(partial(job.on_failure, why))

    def finish(self, timeout: float) -> None:
        """Wait for the jobs that were submitted, and for each thread to close its fleet."""
        for queue in self._lanes.values():
            queue.put(None)
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _start_thread(self) -> SimpleQueue[Job | None]:
        """Return the thread's queue. The thread ends at a None."""
        queue: SimpleQueue[Job | None] = SimpleQueue()
        thread = threading.Thread(target=self._run_jobs, args=(queue,), name="jobs", daemon=True)
        self._threads = [earlier for earlier in self._threads if earlier.is_alive()]
        self._threads.append(thread)
        thread.start()
        return queue

    def _run_jobs(self, queue: SimpleQueue[Job | None]) -> None:
        with ExitStack() as cleanup:
            # The first job opens the fleet, so that a failure to open it is reported as that job's failure.
            @cache
            def get_fleet() -> Fleet:
                return cleanup.enter_context(closing(self._open_fleet()))

            for job in iter(queue.get, None):
                self._deliver(job.run(get_fleet))
