"""The loop that watches one tmux server: gather, decide, commit."""

import time
from dataclasses import replace

from fleetview.core.model.errors import LedgerError, TmuxError
from fleetview.core.sight import Life
from fleetview.engine.attention import Attention
from fleetview.engine.census import Census
from fleetview.engine.dossier import Dossier, Watched
from fleetview.engine.gathering import SLOW_ROUND, Gathering
from fleetview.engine.kit import Kit
from fleetview.engine.pace import QUIET
from fleetview.engine.recording import Recording
from fleetview.engine.typist import enforce_budget
from fleetview.host.processes import Process
from fleetview.ledger.database import decode
from fleetview.ledger.ledger import Ledger

_CLOCK_JUMP = 5.0
_HURRIED_TICK = 0.02
_LONG_PASS = 2.0  # after which the lease is renewed in the middle of one
_SWEEPS_BETWEEN_PRUNINGS = 3600


class LeaseLostError(LedgerError):
    """Another process watches now, and this one's memory is out of date."""


class Watcher:
    """It must hold the server's lease. After any `LedgerError` its memory is ahead of the ledger: discard it."""

    def __init__(self, kit: Kit, ledger: Ledger, holder: str, may_type: bool) -> None:
        self._kit, self._ledger, self._holder, self._may_type = kit, ledger, holder, may_type
        self._socket = kit.server.socket
        self._lease = ledger.leases.get(self._socket)
        self._recording = Recording(ledger, self._socket, kit.settings, kit.rules)
        self._census, self.attention = Census(kit.agents, kit.secrets, self._restore()), Attention()
        self._gathering = Gathering(kit, self._census, self.attention, self._lease.passed_at)
        self._pace = self._gathering.pace
        self._foreign_writes: int | None = None
        self._swept, self._ticked = float("-inf"), 0.0

    def _restore(self) -> list[Watched]:
        watched = []
        for seat, body, pane in self._ledger.seats.of_server(self._socket):
            dossier = decode(body, Dossier)
            if dossier is None or dossier.agent not in self._kit.agents:
                self._ledger.seats.remove(seat)
                continue
            process = Process.revive(dossier.process) if dossier.process else None
            one = Watched(dossier, self._kit.agents[dossier.agent], process, seat, body, pane)
            one.name = pane.name if pane else ""
            self._recording.load_docket(one)
            watched.append(one)
        return watched

    def close(self) -> None:
        self._pace.listener.close()

    def forget_what_others_wrote(self) -> None:
        self._foreign_writes = None

    @property
    def is_behind(self) -> bool:
        return not self._lease.trouble and any(one.is_behind for one in self._census.everyone)

    def due_in(self) -> tuple[float, int | None]:
        """Seconds until the next pass is due, and what becomes readable if a pane's output should bring it forward."""
        clock = time.monotonic()
        sweep = self._swept + self._pace.sweep_interval - clock
        if self._lease.trouble:
            return sweep, None
        if self.attention.hurried:
            return min(sweep, self._ticked + _HURRIED_TICK - clock), None
        if self._pace.has_unseen_output or self.attention.restless or self.is_behind:
            return min(sweep, self._ticked + QUIET / 2 - clock), None
        return sweep, self._pace.listener.descriptor

    def make_pass(self, sweep: bool = False) -> None:
        """A sweep that is asked for spares no pane."""
        now, clock, trouble, in_full = time.time(), time.monotonic(), None, sweep
        sweep |= clock - self._swept >= self._pace.sweep_interval
        if self._lease.trouble and not sweep:
            return
        self._ticked = clock
        try:
            sweep = self._gathering.gather(sweep, in_full, now, clock, self._keep_lease)
            self._swept = clock if sweep else self._swept
        except TmuxError as error:
            trouble, sweep, self._swept = str(error), True, time.monotonic()
        if sweep or self._ledger.database.foreign_writes != self._foreign_writes or self._due():
            self._commit(sweep, trouble)

    def _due(self) -> list[Watched]:
        """With no news from tmux nothing is decided, so that no timer runs out on a screen that nobody can see."""
        everyone, restless = () if self._lease.trouble else self._census.everyone, self.attention.restless
        return [one for one in everyone if one.changed or one.deliveries or (one.looked and one in restless)]

    def _keep_lease(self) -> None:
        if time.monotonic() - max(self._lease.renewed, self._ticked) > _LONG_PASS:
            with self._ledger.transaction():
                self._renew()

    def _renew(self) -> None:
        if self._ledger.leases.get(self._socket).holder != self._holder:
            raise LeaseLostError("another process watches now")
        self._lease = replace(self._lease, renewed=time.monotonic())
        self._ledger.leases.put(self._socket, self._lease)

    def _commit(self, sweep: bool, trouble: str | None) -> None:
        now, clock, census = time.time(), time.monotonic(), self._census
        if self._mind_the_clock(now, clock, trouble) or sweep:
            no_server = self._gathering.no_server
            self._lease = replace(self._lease, passed=clock, passed_at=now, trouble=trouble, no_server=no_server)
        with self._ledger.transaction():
            self._renew()
            if (foreign_writes := self._ledger.database.foreign_writes) != self._foreign_writes:
                self._recording.take_in_others_writes(census.everyone)
                self._foreign_writes = foreign_writes
            self._recording.bank.expire(now)
            due = self._due()
            self._recording.record(due, list(census.seated.values()), now)
            if sweep:
                self._tidy(now)
        self.attention.review(due, now, clock)
        for one in census.everyone:
            one.looked = False
        for one in due if self._may_type else ():
            enforce_budget(self._kit, one)

    def _mind_the_clock(self, now: float, clock: float, trouble: str | None) -> bool:
        """Whether it has jumped, or the host has slept. Neither that nor a hung tmux is time that a pane has rested."""
        lease = self._lease
        has_jumped = lease.passed is not None and abs(now - lease.passed_at - (clock - lease.passed)) > _CLOCK_JUMP
        for one in self._census.everyone if has_jumped or trouble else ():
            one.dossier.memory.rest_since = None
            if has_jumped:
                one.dossier.memory.restart_timers(now)
                one.changed = True
        return has_jumped

    def _tidy(self, now: float) -> None:
        census, keep_days, sweeps = self._census, self._kit.settings.history.keep_days, self._gathering.sweeps
        for one in list(census.everyone):
            if one.dossier.retired and one.seat and not (one.has_open_turns or one.is_behind or one.changed):
                self._ledger.seats.remove(one.seat)
                census.everyone.remove(one)
            elif one.life is Life.GONE and one.seat and sweeps % SLOW_ROUND == 1 and self._has_left(one, one.seat, now):
                census.retire(one)
        if keep_days and sweeps % _SWEEPS_BETWEEN_PRUNINGS == 1:
            self._ledger.turns.prune(now - keep_days * 86400)
            self._ledger.events.prune(now - keep_days * 86400)

    def _has_left(self, one: Watched, seat: int, now: float) -> bool:
        """A shell whose agent quit long ago, and that needs nobody, is only a shell again."""
        is_old = now - (one.dossier.died_at or now) > self._kit.settings.timers.stall
        if not is_old or not one.listed or one.listed.death or one.has_open_turns:
            return False
        pane = self._ledger.seats.pane(seat)
        return pane is not None and not pane.needs_operator
