"""Sleeping until something happens."""

import contextlib
import os
import select
from collections.abc import Iterable

from fleetview.core.model.errors import NoNewsError


class Waker:
    """A sleep that another thread can cut short."""

    def __init__(self) -> None:
        try:
            reading, writing = os.pipe()
        except OSError as error:
            raise NoNewsError(f"a pipe could not be opened: {error.strerror}") from error
        os.set_blocking(writing, False)
        self._reading = os.fdopen(reading, "rb", buffering=0)
        self._writing = os.fdopen(writing, "wb", buffering=0)

    def ring(self) -> None:
        with contextlib.suppress(ValueError, OSError):
            self._writing.write(b".")

    def sleep(self, seconds: float, *or_until_readable: int | None) -> bool:
        """Whether it rang."""
        rang = self._reading.fileno() in self._readable_within(seconds, or_until_readable)
        return rang and bool(self._reading.read(4096))

    def is_woken_within(self, seconds: float, *or_until_readable: int | None) -> bool:
        """Whether anything cut the sleep short. A ring is left for `sleep` to take."""
        return bool(self._readable_within(seconds, or_until_readable))

    def _readable_within(self, seconds: float, others: Iterable[int | None]) -> list[int]:
        waiting = select.poll()
        for source in (self._reading.fileno(), *others):
            if source is not None:
                waiting.register(source, select.POLLIN)
        return [source for source, _ in waiting.poll(max(0.0, seconds) * 1000)]

    def close(self) -> None:
        self._reading.close()
        self._writing.close()
