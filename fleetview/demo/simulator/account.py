"""The provider's side of a simulated account. Files in the credential's folder say what it refuses."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from fleetview.demo.simulator.jsonl import line_of
from fleetview.demo.simulator.state import hours_ahead

# Each marker may hold the time at which it ends, in seconds since the epoch.
SPENT_MARKER = "spent"
OVERLOADED_MARKER = "overloaded"
JOURNAL = "journal.jsonl"  # if this file is there, every agent on the account notes in it what it was told and did

_LONGEST_REFUSAL = 5.0  # a reset can pass between a request and the report that it was refused


class Account:
    """What one credential's folder holds for all of its agents."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def refusal(self) -> str:
        """The failure that a request meets now, if any."""
        for marker, failure in ((SPENT_MARKER, "limit"), (OVERLOADED_MARKER, "overloaded")):
            end = self._end_of(marker)
            if (self._folder / marker).exists() and (end is None or time.time() < end):
                return failure
        return ""

    def reset_time(self) -> int:
        end = self._end_of(SPENT_MARKER)
        is_long_past = end is not None and end < time.time() - _LONGEST_REFUSAL
        return hours_ahead(2) if end is None or is_long_past else int(end)

    def spend(self, seconds: float) -> None:
        (self._folder / SPENT_MARKER).write_text(str(int(time.time() + seconds)))

    def note(self, kind: str, text: str) -> None:
        """One write to a file that is opened for appending, so that the rows of many agents never mix."""
        journal = self._folder / JOURNAL
        if journal.exists():
            row = {"at": time.time(), "kind": kind, "text": text, "folder": Path.cwd().name, "pid": os.getpid()}
            with journal.open("ab", buffering=0) as file:
                file.write(line_of(row))

    def _end_of(self, marker: str) -> float | None:
        with suppress(OSError, ValueError):
            return float(json.loads((self._folder / marker).read_text()))
        return None
