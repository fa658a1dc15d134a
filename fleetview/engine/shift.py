"""Who watches: this process when the lease is free, else whoever holds it, and then this one only reads.

A process that must watch and may not, or cannot, write the ledger watches on one in memory. The stored one is left
as it is, and when it works again its cursors lead to the same turns.
"""

import logging
import os
import secrets
import time
from contextlib import suppress
from dataclasses import replace

from fleetview.core.model.errors import LedgerError
from fleetview.core.sight import SECOND_LOOK
from fleetview.engine.kit import Kit
from fleetview.engine.watcher import LeaseLostError, Watcher
from fleetview.host.processes import Process
from fleetview.ledger.leases import Lease
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import ledger_path

FRESH = 2.0  # a command never answers from an older pass
FOLLOWING = 0.1  # how often a process that does not watch looks for the watcher's writes
_RETRY = 3.0
_HOLDER_CHECK = 1.0


class Shift:
    def __init__(self, kit: Kit, read_only: bool = False, watches_on: bool = False) -> None:
        """`watches_on` tells others that this process means to keep watching, so that they can rely on its timers."""
        self._kit, self._socket, self._read_only, self._watches_on = kit, kit.server.socket, read_only, watches_on
        self._holder = secrets.token_hex(8)
        self._stored: Ledger | None = None
        self._memory: Ledger | None = None
        self._watchers: dict[Ledger, Watcher] = {}
        self._off_duty: Watcher | None = None
        self._retry_at, self._checked_at, self._mirrored = 0.0, float("-inf"), 0
        self.trouble: str | None = None

    @property
    def ledger(self) -> Ledger:
        """The one that has the present verdicts."""
        ledger = self._memory or self._stored
        assert ledger is not None, "`step` comes first"
        return ledger

    @property
    def is_in_memory(self) -> bool:
        return self._memory is not None

    @property
    def history(self) -> Ledger:
        """The one that has earlier turns."""
        return self._stored or self.ledger

    @property
    def watcher(self) -> Watcher | None:
        return self._watchers.get(self.ledger)

    def lease(self) -> Lease:
        return self.ledger.leases.get(self._socket)

    def step(self, sweep: bool = False) -> None:
        """Make a pass, if that is this process's job."""
        if time.monotonic() >= self._retry_at:
            try:
                if self._step_on_stored(sweep):
                    self.trouble = None
                    self._drop_memory()
                    return
            except LedgerError as error:
                self.give_up_on_stored(error)
        self._step_in_memory(sweep)

    def give_up_on_stored(self, error: LedgerError) -> None:
        if str(error) != self.trouble:
            logging.getLogger(__name__).warning("%s", error)
        self.trouble, self._retry_at = str(error), time.monotonic() + _RETRY
        self._dismiss(self._stored)

    def step_until_fresh(self) -> None:
        """What a command does before it answers."""
        self.step(sweep=True)
        while (watcher := self.watcher) is None:
            passed = self.lease().passed
            if passed is not None and 0 <= time.monotonic() - passed < FRESH - 0.5:
                return
            time.sleep(FOLLOWING / 2)
            self._checked_at = float("-inf")
            self.step(sweep=True)
        while watcher is self.watcher and watcher.is_behind:
            self.step()
        if watcher.attention.has_unconfirmed_limit:
            time.sleep(SECOND_LOOK)
            self.step()

    def _step_on_stored(self, sweep: bool) -> bool:
        if self._stored is None:
            if self._read_only and not ledger_path().exists():
                return False
            self._stored = Ledger(ledger_path(), self._read_only)
        stored = self._stored
        if stored not in self._watchers:
            if self._memory is None and time.monotonic() - self._checked_at < _HOLDER_CHECK:
                return True
            self._checked_at = time.monotonic()
            lease = stored.leases.get(self._socket)
            if lease.holder != self._holder and not lease.is_free():
                return True
            if self._read_only or (self.trouble and stored.database.is_locked()):
                self._retry_at = time.monotonic() + _HOLDER_CHECK
                return False
        try:
            if watcher := self._watchers.get(stored) or self._take_over(stored):
                watcher.make_pass(sweep)
        except LeaseLostError:
            self._dismiss(stored)
        return True

    def _take_over(self, ledger: Ledger) -> Watcher | None:
        with ledger.transaction():
            lease, me = ledger.leases.get(self._socket), Process.find(os.getpid())
            if lease.holder != self._holder and not lease.is_free():
                return None
            ledger.leases.put(self._socket, lease.taken_by(self._holder, me.id if me else None, self._watches_on))
            if self._memory and ledger is not self._memory:
                ledger.events.skip_to(self._memory.events.last_seq)
            watcher = self._recall(lease) or Watcher(self._kit, ledger, self._holder, may_type=ledger is self._stored)
        self._watchers[ledger] = watcher
        return watcher

    def _recall(self, lease: Lease) -> Watcher | None:
        """The watcher that stepped down, if nobody has watched since. Its memory saves a look at every pane."""
        watcher, self._off_duty = self._off_duty, None
        if watcher and lease.last_holder == self._holder:
            return watcher
        if watcher:
            watcher.close()
        return None

    def _step_in_memory(self, sweep: bool) -> None:
        if self._memory is None:
            self._memory = Ledger()
            with suppress(LedgerError):
                if self._stored:
                    self._memory.copy_present(self._stored, self._socket)
        watcher = self._watchers.get(self._memory) or self._take_over(self._memory)
        assert watcher is not None
        with suppress(LedgerError):
            self._mirror_standings(self._memory, watcher)
        watcher.make_pass(sweep)

    def _mirror_standings(self, memory: Ledger, watcher: Watcher) -> None:
        if self._stored and (writes := self._stored.database.foreign_writes) != self._mirrored:
            self._mirrored = writes
            for standing in self._stored.standings().values():
                memory.save_standing(standing)
            watcher.forget_what_others_wrote()

    def _dismiss(self, ledger: Ledger | None) -> None:
        if ledger and (watcher := self._watchers.pop(ledger, None)):
            watcher.close()

    def _drop_memory(self) -> None:
        if self._memory:
            self._dismiss(self._memory)
            self._memory.close()
            self._memory = None

    def step_down(self) -> None:
        """Free the lease, so that the next process need not wait for it to run out."""
        if (stored := self._stored) and stored in self._watchers:
            self._off_duty, self._checked_at = self._watchers.pop(stored), float("-inf")
            with suppress(LedgerError), stored.transaction():
                if (lease := stored.leases.get(self._socket)).holder == self._holder:
                    stored.leases.put(self._socket, replace(lease, holder=None, last_holder=self._holder))

    def close(self) -> None:
        self.step_down()
        self._recall(Lease())
        self._drop_memory()
        if self._stored:
            self._stored.close()
            self._stored = None
