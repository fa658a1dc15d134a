"""What this host's processes tell each other about the shared database, so that a command seldom waits for it."""

import hashlib
import os
from contextlib import suppress

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.sharing.ledger_peer import LedgerPeer
from fleetview.host.clock import Clock
from fleetview.host.processes import Process

SIGN_OF_LIFE = 5.0
"""Seconds between two notes of a process that keeps exchanging."""

_ALIVE_FOR = 2.5 * SIGN_OF_LIFE
_AVOIDED_FOR = 30.0


class DatabaseNotes:
    """They are kept in the ledger. One that cannot be read or written only costs time."""

    def __init__(self, address: str, ledger: LedgerPeer) -> None:
        self._ledger = ledger
        self._clock = Clock()
        # It is short because the address may hold a password, which a longer one would let someone guess.
        self._digest = hashlib.sha256(address.encode(errors="replace")).hexdigest()[:4]

    def is_any_exchanging(self) -> bool:
        pid, _, seen_at = self._read("exchanging").partition(" ")
        with suppress(ValueError, FleetviewError):
            process = Process.find(int(pid))
            return bool(process and process.is_alive()) and self._is_recent(seen_at, _ALIVE_FOR)
        return False

    def note_exchanging(self) -> None:
        self._write("exchanging", f"{os.getpid()} {self._clock.now()}")

    def note_stopped(self) -> None:
        if self._read("exchanging").startswith(f"{os.getpid()} "):
            self._write("exchanging", "")

    def has_timed_out(self, task: str) -> bool:
        return self._is_recent(self._read(f"{task} timed out"), _AVOIDED_FOR)

    def note_timed_out(self, task: str) -> None:
        self._write(f"{task} timed out", str(self._clock.now()))

    def has_unsent_facts(self) -> bool:
        with suppress(FleetviewError):
            return self._ledger.has_facts_after(self._read("sent"))
        return False

    def note_sent(self, cursor: str) -> None:
        if cursor and self.has_unsent_facts():
            self._write("sent", cursor)

    def _is_recent(self, noted: str, seconds: float) -> bool:
        with suppress(ValueError):
            return 0 <= self._clock.now() - float(noted) < seconds
        return False

    def _read(self, subject: str) -> str:
        with suppress(FleetviewError):
            return str(self._ledger.get_note(f"database {self._digest} {subject}") or "")
        return ""

    def _write(self, subject: str, value: str) -> None:
        with suppress(FleetviewError):
            self._ledger.set_note(f"database {self._digest} {subject}", value)
