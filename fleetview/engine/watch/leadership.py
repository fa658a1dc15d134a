"""Who watches: this process when the lease is free, else whoever holds it, and then this one only reads."""

import os
import secrets
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from fleetview.core.model.errors import LedgerError
from fleetview.core.model.observation import SECOND_LOOK
from fleetview.engine.context import Context
from fleetview.engine.ledgers import Ledgers
from fleetview.host.processes import Process
from fleetview.ledger.leases import FRESH, Duty, Lease, LeaseLostError
from fleetview.ledger.ledger import Ledger

if TYPE_CHECKING:
    from fleetview.engine.watch.loop import Watcher

FOLLOW_INTERVAL = 0.1
"""How often a process that does not watch looks for the watcher's writes."""

_RETRY_AFTER_TROUBLE = 3.0
_HOLDER_CHECK = 1.0  # how often it checks that the watcher is still there


class Leadership:
    """Has at most one watcher at work: on the stored ledger, or on the one in memory."""

    def __init__(self, context: Context, ledgers: Ledgers) -> None:
        self._context = context
        self._clock = context.clock
        self._ledgers = ledgers
        self._holder = secrets.token_hex(8)
        self._on_stored: Watcher | None = None
        self._in_memory: Watcher | None = None
        self._stepped_down: Watcher | None = None
        self._retry_stored = self._clock.deadline(0)
        self._check_holder = self._clock.deadline(0)
        self.watches_on = False  # tells others that this process means to keep watching, so its timers will run
        self.duty = Duty.WATCH

    def close(self) -> None:
        self.step_down()
        self._discard_stored_watchers()
        self._discard_memory_watcher()

    @property
    def watcher(self) -> "Watcher | None":
        return self._in_memory if self._ledgers.fallback else self._on_stored

    @property
    def is_watching(self) -> bool:
        return self.watcher is not None

    @property
    def carries_out_orders(self) -> bool:
        """Whether that is this process's job just now."""
        return self.duty >= Duty.ORDERS and self._on_stored is not None and self._ledgers.fallback is None

    def lease(self) -> Lease:
        return self._ledgers.current.leases.get(self._context.socket)

    def step(self, sweep: bool = False) -> None:
        """Make a pass, if that is this process's job."""
        try:
            self._notice_replaced_ledger()
            if self._retry_stored.has_passed and self._step_on_stored(sweep):
                self._recover()
                return
        except LedgerError as error:
            self.give_up_on_stored(error)
        self._step_in_memory(sweep)

    def step_until_fresh(self) -> None:
        """What a command does before it answers."""
        self.step(sweep=True)
        while not self.is_watching:
            if self._is_last_pass_fresh():
                return
            self._clock.sleep(FOLLOW_INTERVAL / 2)
            self._check_holder = self._clock.deadline(0)
            self.step(sweep=True)

        while self.watcher and self.watcher.is_behind:
            self.step()
        if self.watcher and self.watcher.priorities.has_unconfirmed_limit:
            self._clock.sleep(SECOND_LOOK)
            self.step()

    def give_up_on_stored(self, error: LedgerError) -> None:
        self._ledgers.note_trouble(error)
        self._retry_stored = self._clock.deadline(_RETRY_AFTER_TROUBLE)
        self._discard_stored_watchers()

    def step_down(self) -> None:
        """Free the lease, so that the next process need not wait for it to run out."""
        ledger = self._ledgers.stored
        self._check_holder = self._clock.deadline(0)
        if ledger is None or self._on_stored is None:
            return
        self._stepped_down = self._on_stored
        self._on_stored = None
        with suppress(LedgerError), ledger.transaction():
            lease = ledger.leases.get(self._context.socket)
            if lease.holder == self._holder:
                ledger.leases.put(self._context.socket, replace(lease, holder=None, last_holder=self._holder))

    def _recover(self) -> None:
        self._ledgers.trouble = None
        self._discard_memory_watcher()
        self._ledgers.drop_fallback()

    def _is_last_pass_fresh(self) -> bool:
        try:
            passed = self.lease().passed
        except LedgerError as error:
            self.give_up_on_stored(error)
            return False
        # Half a second is left for the command to answer in.
        return passed is not None and 0 <= self._clock.monotonic() - passed < FRESH - 0.5

    def _notice_replaced_ledger(self) -> None:
        if self._ledgers.is_stored_replaced():
            self._discard_stored_watchers()
            self._discard_memory_watcher()
            self._ledgers.forget_replaced()
            self._retry_stored = self._clock.deadline(0)
            self._check_holder = self._clock.deadline(0)

    def _step_on_stored(self, sweep: bool) -> bool:
        """True if the stored ledger serves, whether this process or another one watches on it."""
        ledger = self._ledgers.open_stored()
        if ledger is None:
            return False
        if self._on_stored is None:
            if self._is_watched_by_another(ledger):
                return True
            if self._context.read_only and self._needs_new_copy():
                self._recover()
            is_still_locked = self._ledgers.trouble is not None and ledger.database.is_locked()
            if self._context.read_only or is_still_locked:
                self._retry_stored = self._clock.deadline(_HOLDER_CHECK)
                return False
            self._on_stored = self._take_lease(ledger)

        try:
            if self._on_stored:
                self._on_stored.make_pass(sweep)
        except LeaseLostError:
            self._discard_stored_watchers()
        except LedgerError:
            raise  # `step` deals with it, and the lease cannot be freed in this ledger
        except BaseException:
            self.step_down()
            self._discard_stored_watchers()
            raise
        return True

    def _needs_new_copy(self) -> bool:
        """For a process that may not write: the stored ledger can be read again, or has news."""
        fallback = self._ledgers.fallback
        return self._ledgers.trouble is not None or (fallback is not None and fallback.is_outdated())

    def _is_watched_by_another(self, ledger: Ledger) -> bool:
        if self._ledgers.fallback is None and not self._check_holder.has_passed:
            return True
        lease = ledger.leases.get(self._context.socket)
        if self._may_take(lease):
            return False
        self._check_holder = self._clock.deadline(_HOLDER_CHECK)
        return True

    def _may_take(self, lease: Lease) -> bool:
        return lease.holder == self._holder or lease.is_free() or self.duty > lease.duty

    def _take_lease(self, ledger: Ledger) -> "Watcher | None":
        """None if another process was quicker."""
        from fleetview.engine.watch.loop import Watcher  # a command beside a watcher never needs it

        socket = self._context.socket
        fallback = self._ledgers.fallback
        is_stored = ledger is not fallback
        own_process = Process.find(os.getpid())
        self._context.use_ledger(ledger)
        with ledger.transaction():
            lease = ledger.leases.get(socket)
            if not self._may_take(lease):
                return None
            taken = replace(
                lease,
                holder=self._holder,
                last_holder=None,
                process=own_process.id if own_process else None,
                renewed=self._clock.monotonic(),
                trouble=None,
                watches_on=self.watches_on,
                duty=self.duty,
            )
            ledger.leases.put(socket, taken)
            if fallback and is_stored:
                ledger.number_from("events", fallback.events.last_seq)
            return self._recall_watcher(lease) or Watcher(self._context, ledger, self._holder, may_type=is_stored)

    def _recall_watcher(self, lease: Lease) -> "Watcher | None":
        """The watcher that stepped down, if nobody has watched since. What it remembers saves a look at every pane."""
        watcher = self._stepped_down
        self._stepped_down = None
        is_as_before = (lease.watches_on, lease.duty) == (self.watches_on, self.duty)
        if watcher and (lease.last_holder != self._holder or not is_as_before):
            watcher.close()
            return None
        return watcher

    def _step_in_memory(self, sweep: bool) -> None:
        fallback = self._ledgers.fall_back()
        if self._in_memory is None:
            self._in_memory = self._take_lease(fallback)
        assert self._in_memory is not None, "no other process can hold a lease in this one's memory"
        if fallback.mirror_credentials():
            self._in_memory.expect_foreign_writes()
        try:
            self._in_memory.make_pass(sweep)
        except BaseException:
            self._discard_memory_watcher()
            raise

    def _discard_stored_watchers(self) -> None:
        for watcher in (self._on_stored, self._stepped_down):
            if watcher:
                watcher.close()
        self._on_stored = None
        self._stepped_down = None

    def _discard_memory_watcher(self) -> None:
        if self._in_memory:
            self._in_memory.close()
            self._in_memory = None
