"""The two clocks. The engine reads time only through these classes."""

import time

from msgspec import Struct


class Clock:
    """The real clocks."""

    def now(self) -> float:
        """Unix time. It is what records and people go by, and it can jump."""
        return time.time()

    def monotonic(self) -> float:
        """For lengths of time. No one can set it."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def deadline(self, seconds: float | None) -> "Deadline":
        """With None, one that never comes."""
        return Deadline(self, float("inf") if seconds is None else self.monotonic() + seconds)


class Deadline(Struct, frozen=True):
    """A moment by the monotonic clock."""

    clock: Clock
    at: float

    @property
    def seconds_left(self) -> float:
        return self.at - self.clock.monotonic()

    @property
    def has_passed(self) -> bool:
        return self.seconds_left <= 0
