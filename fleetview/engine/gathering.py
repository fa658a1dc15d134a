"""The first half of a pass: asking the processes, screens and transcripts of the agents that may have news."""

from collections.abc import Callable

from fleetview.core.model.enums import State
from fleetview.core.model.errors import TmuxError
from fleetview.core.model.ids import ProcessId
from fleetview.core.sight import Life, Transcript
from fleetview.engine.attention import Attention
from fleetview.engine.census import Census, check_life
from fleetview.engine.dossier import Watched
from fleetview.engine.following import Following
from fleetview.engine.kit import Kit
from fleetview.engine.looking import Looking
from fleetview.engine.pace import QUIET, Pace
from fleetview.engine.peers import Peers
from fleetview.host.environment import git_branch
from fleetview.host.panes import Listing, list_panes
from fleetview.host.processes import Process
from fleetview.host.tmux import NoServerError

SLOW_ROUND = 30  # sweeps in which each quiet agent gets one thorough check
_STOPPED_ROUND = 3  # the same for one that a limit has stopped, where someone may be signing in to another account
_RELINK = 1.0


class Gathering:
    def __init__(self, kit: Kit, census: Census, attention: Attention, last_pass: float) -> None:
        self._server, self._census, self._attention, self._last_pass = kit.server, census, attention, last_pass
        self._looking, self._following = Looking(kit.server, kit.rules, kit.secrets), Following(kit.secrets)
        self.pace = Pace()
        self.sweeps = 0
        self.no_server = False

    def gather(self, sweep: bool, in_full: bool, now: float, clock: float, keep_lease: Callable[[], None]) -> bool:
        """Whether it swept. Deaths are seen before screens, and screens before transcripts: the later is the newer."""
        census = self._census
        due = (self.pace.between_sweeps(clock) | self._attention.second_looks(clock)) & census.seated.keys()
        for pane in due:
            sweep |= check_life(census.seated[pane], thorough=True, now=now)
            census.reconsider(census.seated[pane], now)
        concerned = {census.seated[pane] for pane in due} | {one for one in census.everyone if one.is_behind}
        for one in self._attention.hurried:
            if self._following.has_grown(one) or (not one.dossier.is_bound and now - one.linked_at > QUIET):
                concerned.add(one)
        if sweep:
            spared = set() if in_full else self._attention.spare(census.seated.values())
            due = (due | self._sweep(now, concerned, spared)) & census.seated.keys()
        self.pace.looked_at(due, clock, now)
        self._looking.look_at((census.seated[pane] for pane in due), now)
        peers = Peers(census.seated.values())
        for one in [one for one in census.everyone if one.changed or one.looked or one in concerned]:
            self._follow(one, peers, sweep, now)
            keep_lease()
        return sweep

    def _sweep(self, now: float, concerned: set[Watched], spared: set[Watched]) -> set[str]:
        census = self._census
        self.sweeps += 1
        for index, one in enumerate(census.everyone):
            state = one.pane.state if one.pane else None
            is_its_round = (index + self.sweeps) % (_STOPPED_ROUND if state is State.EXHAUSTED else SLOW_ROUND) == 0
            is_active = one not in spared and (state is State.WORKING or one.has_live_turns)
            self._check(one, is_its_round or self.sweeps == 1, is_active, now)
            if (one not in spared or one.changed) and self._following.has_grown(one):
                concerned.add(one)
        listing = self._list()
        census.take(listing, now, self._last_pass)
        self._last_pass = now
        due = self.pace.after_sweep(
            {pane: one.listed for pane, one in census.seated.items() if one.listed}, listing, now
        )
        for pane in census.seated.keys() - due:
            census.seated[pane].is_moving = False
        due -= {one.dossier.pane for one in spared if not one.changed}
        due |= {pane for pane, one in census.seated.items() if one.reading is None}
        # An idle screen may be older than a transcript that has just grown.
        return due | {one.dossier.pane for one in concerned if not one.is_busy}

    def _check(self, one: Watched, is_its_round: bool, is_active: bool, now: float) -> None:
        # Neither a zombie nor a suspended process turns its spinner.
        is_doubtful = is_active and not (one.is_busy and one.is_moving)
        check_life(one, thorough=is_its_round or is_doubtful or one.life is Life.SUSPENDED, now=now)
        if is_its_round:
            one.branch, one.is_account_known = git_branch(one.dossier.cwd), False
        is_unbound = (
            one.dossier.prompted_at is not None and one.transcript is Transcript.AWAITED and self.sweeps % 3 == 0
        )
        one.changed |= is_its_round or is_active or is_unbound or "binding" in one.troubles

    def _list(self) -> Listing:
        try:
            listing = list_panes(self._server)
        except NoServerError:
            # A server outlives its socket file, and then its panes are out of reach, not gone.
            servers = {one.dossier.server for one in self._census.seated.values()}
            if any(Process.revive(ProcessId(*map(int, identity.split("-")))) for identity in servers):  # type: ignore
                raise TmuxError(f"tmux is running, but does not answer on {self._server.socket}") from None
            listing = Listing("", {}, {})
        self.no_server = not listing.server
        return listing

    def _follow(self, one: Watched, peers: Peers, sweep: bool, now: float) -> None:
        if not one.dossier.retired and self._may_have_moved(one, now):
            self._following.link(one, peers, now)
            check_life(one, thorough=not one.has_live_turns, now=now)
        if one.seat is None:
            one.branch = git_branch(one.dossier.cwd)
        self._following.read(one)
        if sweep or one.deliveries:
            self._following.follow_subagents(one)

    def _may_have_moved(self, one: Watched, now: float) -> bool:
        """No CLI changes conversation in the middle of a turn, so a pane that is at work on one is left alone."""
        if not one.dossier.is_bound and one in self._attention.hurried:
            return True
        running = one.docket.current if one.docket else None
        if (
            one.is_busy
            and one.dossier.is_bound
            and running
            and running.is_open
            and one.linked_at > (one.dossier.prompted_at or 0)
        ):
            return False
        return one.looked or abs(now - one.linked_at) >= _RELINK
