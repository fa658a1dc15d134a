"""The loop that watches one tmux server: gather, decide, commit."""

import time
from collections import defaultdict
from dataclasses import replace

from fleetview.agents.base import Seat
from fleetview.core.errors import LedgerError, TmuxError
from fleetview.core.sight import SECOND_LOOK, STILL, Life
from fleetview.core.vocabulary import Activity, Cause, ProcessId, State
from fleetview.engine.census import Census, check_life
from fleetview.engine.dossier import Dossier, Watched
from fleetview.engine.following import Following, seat_of
from fleetview.engine.kit import Kit
from fleetview.engine.looking import Looking
from fleetview.engine.pace import QUIET, Pace
from fleetview.engine.recording import Recording
from fleetview.engine.typist import enforce_budget
from fleetview.host.panes import Listing, list_panes
from fleetview.host.processes import Process
from fleetview.host.surroundings import git_branch
from fleetview.host.tmux import NoServerError
from fleetview.ledger.database import decode
from fleetview.ledger.ledger import Ledger

_CLOCK_JUMP = 5.0
_SLOW_ROUND = 10  # sweeps in which each quiet agent gets one thorough check
_RELINK = 1.0
_STEP_WATCH = 0.02  # a fast model takes several steps between two sweeps


class LeaseLostError(LedgerError):
    """Another process watches now, and this one's memory is out of date."""


class Watcher:
    """It must hold the server's lease. After any `LedgerError` its memory is ahead of the ledger: discard it."""

    def __init__(self, kit: Kit, ledger: Ledger, holder: str, may_type: bool) -> None:
        self._kit, self._ledger, self._holder, self._socket = kit, ledger, holder, kit.server.socket
        self._lease = ledger.leases.get(self._socket)
        self._recording = Recording(ledger, self._socket, kit.settings, kit.rules)
        self._census = Census(kit.agents, kit.secrets, self._restore())
        self._looking, self._following = Looking(kit.server, kit.rules, kit.secrets), Following(kit.secrets)
        self._may_type = may_type
        self.pace = Pace()
        self._foreign_writes: int | None = None
        self._sweeps, self._swept, self._ticked = 0, float("-inf"), 0.0
        self._restless: dict[Watched, float] = {}
        self._on_a_budget: set[Watched] = set()

    def _restore(self) -> list[Watched]:
        watched = []
        for seat, body, pane in self._ledger.seats.of_server(self._socket):
            dossier = decode(body, Dossier)
            if dossier is None or dossier.agent not in self._kit.agents:
                self._ledger.seats.remove(seat)
                continue
            process = Process.revive(dossier.process) if dossier.process else None
            one = Watched(
                dossier, self._kit.agents[dossier.agent], process, seat, body, pane, name=pane.name if pane else ""
            )
            self._recording.load_docket(one)
            watched.append(one)
        return watched

    def close(self) -> None:
        self.pace.listener.close()

    def forget_what_others_wrote(self) -> None:
        self._foreign_writes = None

    @property
    def is_behind(self) -> bool:
        return any(one.is_behind for one in self._census.everyone) and not self._lease.trouble

    @property
    def needs_second_look(self) -> bool:
        """A limit is on some screen, and has been seen only once."""
        notices = (one.dossier.memory.notice for one in self._restless)
        return any(n and n.fault.cause is Cause.SPENT and n.confirmed_at - n.since < SECOND_LOOK for n in notices)

    def due_in(self) -> tuple[float, bool]:
        """Seconds until the next pass is due, and whether a pane's output should bring it forward."""
        clock = time.monotonic()
        sweep = self._swept + self.pace.sweep_interval - clock
        if self._on_a_budget and not self._lease.trouble:
            return min(sweep, self._ticked + _STEP_WATCH - clock), False
        if (self.pace.has_unseen_output or self._restless or self.is_behind) and not self._lease.trouble:
            return min(sweep, self._ticked + QUIET / 2 - clock), False
        return sweep, not self._lease.trouble

    def make_pass(self, sweep: bool = False) -> None:
        now, clock = time.time(), time.monotonic()
        sweep |= clock - self._swept >= self.pace.sweep_interval
        if self._lease.trouble and not sweep and self._sweeps:
            return
        self._ticked = clock
        try:
            sweep = self._gather(sweep, now, clock)
            trouble = None
        except TmuxError as error:
            trouble, sweep, self._swept = str(error), True, time.monotonic()
            self._restless.clear()
        if sweep or self._ledger.database.foreign_writes != self._foreign_writes or self._due():
            self._commit(sweep, trouble)

    def _due(self) -> list[Watched]:
        """With no news from tmux nothing is decided, so that no timer runs out on a screen that nobody can see."""
        everyone = () if self._lease.trouble else self._census.everyone
        return [one for one in everyone if one.changed or one.deliveries or (one.looked and one in self._restless)]

    def _gather(self, sweep: bool, now: float, clock: float) -> bool:
        """Deaths are seen before screens, and screens before transcripts: each later witness is the newer."""
        census = self._census
        due = self.pace.between_sweeps(clock) & census.seated.keys()
        due |= {one.dossier.pane for one, at in self._restless.items() if clock >= at and not one.dossier.retired}
        for pane in due:
            sweep |= check_life(census.seated[pane], thorough=not sweep, now=now)
        concerned = {census.seated[pane] for pane in due} | {one for one in census.everyone if one.is_behind}
        for one in self._on_a_budget:
            if self._following.has_grown(one) or (not one.dossier.is_bound and now - one.linked_at > QUIET):
                concerned.add(one)
        if sweep:
            due = (due | self._sweep(now, clock, concerned)) & census.seated.keys()
        self.pace.looked_at(due, clock, now)
        self._looking.look_at((census.seated[pane] for pane in due), now)
        self._follow([one for one in census.everyone if one in concerned or one.changed or one.looked], sweep, now)
        return sweep

    def _sweep(self, now: float, clock: float, concerned: set[Watched]) -> set[str]:
        census = self._census
        self._sweeps, self._swept = self._sweeps + 1, clock
        for index, one in enumerate(census.everyone):
            is_its_round = self._sweeps == 1 or (index + self._sweeps) % _SLOW_ROUND == 0
            is_active = one.has_live_turns or (one.pane is not None and one.pane.state is State.WORKING)
            check_life(one, thorough=is_its_round or one.life is Life.SUSPENDED or one.has_live_turns, now=now)
            if is_its_round:
                one.branch, one.linked_at = git_branch(one.dossier.cwd), 0.0
            one.changed |= is_its_round or is_active or "binding" in one.troubles
            if self._following.has_grown(one):
                concerned.add(one)
        listing = self._list()
        census.take(listing, now, self._lease.passed_at)
        seated = {pane: one.listed for pane, one in census.seated.items() if one.listed}
        due = self.pace.after_sweep(seated, listing, now)
        due |= {pane for pane, one in census.seated.items() if one.reading is None}
        # An idle screen may be older than a transcript that has just grown.
        return due | {
            one.dossier.pane for one in concerned if one.reading and one.reading.activity is not Activity.BUSY
        }

    def _list(self) -> Listing:
        try:
            listing = list_panes(self._kit.server)
        except NoServerError:
            # A server outlives its socket file, and then its panes are out of reach, not gone.
            servers = {one.dossier.server for one in self._census.seated.values()}
            if any(Process.revive(ProcessId(*map(int, identity.split("-")))) for identity in servers):
                raise TmuxError(f"tmux is running, but does not answer on {self._socket}") from None
            listing = Listing("", {}, {})
        self._lease = replace(self._lease, no_server=not listing.server)
        return listing

    def _follow(self, concerned: list[Watched], sweep: bool, now: float) -> None:
        seats: dict[str, dict[Watched, Seat]] = defaultdict(dict)
        for one in concerned:
            is_urgent = (one in self._on_a_budget or one.dossier.headless) and not one.dossier.is_bound
            is_busy = one.dossier.is_bound and one.reading is not None and one.reading.activity is Activity.BUSY
            if not one.dossier.retired and (
                abs(now - one.linked_at) >= _RELINK or (one.looked and not is_busy) or is_urgent
            ):
                peers = seats[one.agent.name]
                if not peers:
                    kin = (other for other in self._census.seated.values() if other.agent is one.agent)
                    peers.update({other: seat for other in kin if (seat := seat_of(other))})
                peers.pop(one, None)
                self._following.link(one, list(peers.values()), now)
                peers.update({one: seat} if (seat := seat_of(one)) else {})
                check_life(one, thorough=not one.has_live_turns, now=now)
            if one.seat is None:
                one.branch = git_branch(one.dossier.cwd)
            self._following.read(one)
            if sweep or one.deliveries:
                self._following.follow_subagents(one)
            if time.monotonic() - self._lease.renewed > 2:
                with self._ledger.transaction():
                    self._renew()

    def _renew(self) -> None:
        if self._ledger.leases.get(self._socket).holder != self._holder:
            raise LeaseLostError("another process watches now")
        self._lease = replace(self._lease, renewed=time.monotonic())
        self._ledger.leases.put(self._socket, self._lease)

    def _commit(self, sweep: bool, trouble: str | None) -> None:
        now, clock, census, lease = time.time(), time.monotonic(), self._census, self._lease
        has_jumped = lease.passed is not None and abs(now - lease.passed_at - (clock - lease.passed)) > _CLOCK_JUMP
        for one in census.everyone if has_jumped else ():
            one.dossier.memory.restart_timers(now)
            one.changed = True
        for one in census.everyone if trouble else ():
            one.dossier.memory.rest_since = None
        if sweep or has_jumped:
            self._lease = replace(lease, passed=clock, passed_at=now, trouble=trouble)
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
        self._note_the_restless(due, now, clock)
        for one in due if self._may_type else ():
            enforce_budget(self._kit, one)

    def _note_the_restless(self, decided: list[Watched], now: float, clock: float) -> None:
        """A verdict that hangs on a second look, or on a transcript that lags its screen, does not wait for a sweep."""
        for one in decided:
            memory, looked = one.dossier.memory, one.looked
            is_on_a_budget = one.docket is not None and any(turn.max_steps for turn in one.docket.open_turns)
            is_on_a_budget |= one.dossier.headless and not one.dossier.is_bound and now - one.dossier.first_seen < 5
            (self._on_a_budget.add if is_on_a_budget else self._on_a_budget.discard)(one)
            notice = memory.notice
            is_new_notice = notice is not None and not notice.dismissed and now - notice.since < 1.5 * STILL
            is_resting = memory.rest_since is not None and now - memory.rest_since < 1.5 * STILL and one.has_live_turns
            if one.dossier.retired or not (is_new_notice or is_resting):
                self._restless.pop(one, None)
            elif looked or one not in self._restless:
                self._restless[one] = clock + SECOND_LOOK
        for one in self._census.everyone:
            one.looked = False

    def _tidy(self, now: float) -> None:
        census, settings = self._census, self._kit.settings
        for one in list(census.everyone):
            if one.dossier.retired and one.seat and not (one.has_open_turns or one.is_behind or one.changed):
                self._ledger.seats.remove(one.seat)
                census.everyone.remove(one)
            elif one.life is Life.GONE and one.listed and one.seat and self._has_left(one, one.seat, now):
                census.retire(one)
        if settings.history.keep_days and self._sweeps % 3600 == 1:
            before = now - settings.history.keep_days * 86400
            self._ledger.turns.prune(before)
            self._ledger.events.prune(before)

    def _has_left(self, one: Watched, seat: int, now: float) -> bool:
        """A shell whose agent quit long ago, and that needs nobody, is only a shell again."""
        is_old = now - (one.dossier.died_at or now) > self._kit.settings.timers.stall
        if not is_old or not one.listed or one.listed.death or one.has_open_turns or self._sweeps % _SLOW_ROUND != 1:
            return False
        pane = self._ledger.seats.pane(seat)
        return pane is not None and not pane.needs_operator
