"""Binding by elimination, for the CLIs that leave nothing to connect a process with its file.

A pane gets a conversation when its screen fits that one alone, and no other pane is left that could have it. Where
several fit, tie-breakers narrow them down. A tie that remains leaves the pane unbound.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol

from fleetview.agents.base import BindRequest, BindResult, Candidate, Mode
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.listings import FolderListings
from fleetview.agents.toolkit.screen_match import ScreenMatch
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.checkpoint import TIED
from fleetview.core.model.enums import Activity
from fleetview.core.model.ids import ProcessId, TranscriptRef
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.host.processes import Process

TieBreaker = Callable[[TranscriptSummary], bool]

# A headless run creates its conversation this soon after it starts, and records its prompt this soon after that.
_START_UP_SECONDS = 30.0
_FIRST_PROMPT_SECONDS = 5.0
# The watcher may see a prompt this long before, or after, the time in its record.
_SEEN_EARLY = 1.5
_SEEN_LATE = 3.0
# A record this young may be ahead of its own pane's screen, and level with a neighbour's.
_IN_FLIGHT_SECONDS = 0.75
_REUSE_SECONDS = 10

BY_ELIMINATION = "the only conversation that fits this pane's screen and times, and it fits no other pane"
_NOTHING_FITS = "no conversation on disk fits this pane's screen yet"


class Summaries(Protocol):
    """Gives the up-to-date summary of a conversation."""

    def of(self, path: str) -> TranscriptSummary: ...


class EliminationBinder:
    """Binds the panes of one CLI. A subclass lists the candidates, and adds what evidence is particular to the CLI."""

    def __init__(self, summaries: Summaries) -> None:
        self.summaries = summaries
        self._listings = FolderListings()
        self._confirmed: LruCache[str, TranscriptRef] = LruCache()
        self._reusable: LruCache[ProcessId, BindResult] = LruCache()
        self._bound_lately: LruCache[ProcessId, bool] = LruCache()

    def candidates(self, request: BindRequest) -> Iterable[str]:
        """The paths of the conversations that a process could be having."""
        raise NotImplementedError

    def session_id(self, path: str) -> str | None:
        raise NotImplementedError

    def reference_to(self, path: str, evidence: str) -> TranscriptRef:
        return TranscriptRef(path, self.session_id(path), evidence)

    def path_of(self, binding: TranscriptRef) -> str:
        """The reverse of `reference_to`. Override both where one file holds many conversations."""
        return binding.path

    def created_at(self, path: str) -> float | None:
        return None

    def mode_of(self, path: str) -> Mode | None:
        """How the process that began a conversation was started, if its transcript says so."""
        return None

    def candidates_without_pane(self, request: BindRequest) -> Iterable[str]:
        """For a process that may have ended long ago, and so holds nothing open."""
        return self.candidates(request)

    def written_since(self, process: Process, since: float) -> list[Candidate]:
        request = BindRequest("", process, "", (), ParsedScreen(), None)
        named = self.named_at_launch(request)
        if named:
            return [Candidate(named, is_named=True)]
        found = []
        for path in self.candidates_without_pane(request):
            if (self.summaries.of(path).updated_at or 0) >= since:
                found.append(Candidate(self.reference_to(path, ""), self.created_at(path), self.mode_of(path)))
        return found

    def named_at_launch(self, request: BindRequest) -> TranscriptRef | None:
        """The conversation that the process is known to have begun with. It may have moved on since."""
        return None

    def has_other_evidence(self, request: BindRequest, summary: TranscriptSummary) -> bool:
        """Whether something other than the screen ties the conversation's last turn to this pane.

        A headless run draws no interface. It begins its conversation as it starts, and has its one prompt ready.
        """
        if request.parsed.activity is not Activity.UNKNOWN or len(summary.prompts) != 1:
            return False
        created_at = self.created_at(summary.path)
        if created_at is None or summary.prompted_at is None:
            return False
        began_with_process = 0 <= created_at - request.process.id.started_at <= _START_UP_SECONDS
        return began_with_process and 0 <= summary.prompted_at - created_at <= _FIRST_PROMPT_SECONDS

    def tie_breakers(self, request: BindRequest) -> Iterable[TieBreaker]:
        """Tests that the pane's own conversation passes, the strongest first."""
        return ()

    def transcripts_in(self, folder: Path, prefix: str, request: BindRequest) -> list[str]:
        """The files in a folder that were written while the process lived, and a few before those."""
        return self._listings.transcripts(folder, prefix, since=request.process.id.started_at)

    def reuse_or_bind(self, request: BindRequest, bind: Callable[[], BindResult]) -> BindResult:
        """Reuse the result of a costly `bind` for a while, if the screen shows the same turn in the same state.

        Whether a result can be reused is costly too, so that is asked only of a pane that is bound again and again.
        """
        version = (*_screen_state(request), time.monotonic() // _REUSE_SECONDS)
        known = self._reusable.get(request.process.id, version)
        if known and known.binding == request.binding:
            return known
        result = bind()
        is_repeated = self._bound_lately.get(request.process.id, version)
        self._bound_lately.put(request.process.id, True, version)
        if is_repeated and result.binding and ScreenMatch(request).fits(self._summary_of(result.binding)):
            self._reusable.put(request.process.id, result, version)
        return result

    def bind_by_elimination(self, request: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        version = (request.process.id, *_screen_state(request))
        if request.binding and self._confirmed.get(request.pane, version) == request.binding:
            return BindResult(request.binding)
        screen = ScreenMatch(request)
        held = request.binding or self.named_at_launch(request)
        if held and self._is_current(screen, held):
            self._confirmed.put(request.pane, held, version)
            return BindResult(held)
        possible = self._possible_paths(screen, others)
        path = self._exclusive_path(request, possible, others)
        if path and not self._may_be_a_neighbours(path, request, others):
            if held and self.path_of(held) == path:
                return BindResult(held)
            return BindResult(self.reference_to(path, BY_ELIMINATION))
        if held and not self._has_left(screen, held):
            return BindResult(held)
        return BindResult(why_unbound=TIED if possible else _NOTHING_FITS)

    def _summary_of(self, binding: TranscriptRef) -> TranscriptSummary:
        return self.summaries.of(self.path_of(binding))

    def _is_current(self, screen: ScreenMatch, binding: TranscriptRef) -> bool:
        """Whether a conversation fits the screen, and has been written to since the pane was last prompted."""
        summary = self._summary_of(binding)
        prompted_at = screen.request.prompted_at
        if prompted_at is not None and summary.updated_at is not None and summary.updated_at < prompted_at - _SEEN_LATE:
            return False
        return bool(self._fitting(screen, [summary]))

    def _has_left(self, screen: ScreenMatch, binding: TranscriptRef) -> bool:
        summary = self._summary_of(binding)
        is_running = summary.stop is None and screen.is_since_process_start(summary.updated_at)
        # No CLI changes conversation in mid-turn, so there a strange prompt is more likely a misread screen.
        if is_running and screen.request.binding is not None:
            return False
        return screen.contradicts(summary)

    def _possible_paths(self, screen: ScreenMatch, others: Sequence[BindRequest]) -> set[str]:
        """The conversations that fit a screen best, of those that no other pane holds."""
        request = screen.request
        holders = {}
        for other in others:
            if other.binding and other.pane != request.pane:
                holders[self.path_of(other.binding)] = other
        free = []
        for path in self.candidates(request):
            if path not in holders or self._are_swapped(screen, holders[path]):
                free.append(self.summaries.of(path))
        fitting = self._fitting(screen, free)
        if len(fitting) > 1:
            for passes in self._all_tie_breakers(screen):
                fitting = [summary for summary in fitting if passes(summary)] or fitting
        return {summary.path for summary in fitting}

    def _are_swapped(self, screen: ScreenMatch, holder: BindRequest) -> bool:
        """Whether this pane and another have each shown the other's conversation, and not their own, for a while."""
        if screen.request.binding is None or holder.binding is None:
            return False
        ours = self._summary_of(screen.request.binding)
        theirs = self._summary_of(holder.binding)
        if not screen.shared_prompts(theirs) or screen.shared_prompts(ours):
            return False
        if _is_young(ours.prompted_at, _SEEN_LATE) or _is_young(theirs.prompted_at, _SEEN_LATE):
            return False
        their_screen = ScreenMatch(holder)
        return bool(their_screen.prompts) and not their_screen.shared_prompts(theirs)

    def _may_be_a_neighbours(self, path: str, request: BindRequest, others: Sequence[BindRequest]) -> bool:
        """One prompt typed into several panes reaches their screens and their files in any order."""
        if not _is_young(self.summaries.of(path).prompted_at, _IN_FLIGHT_SECONDS):
            return False
        for other in others:
            if other.binding is not None or other.pane == request.pane:
                continue
            if path in self.candidates(other) and not self._possible_paths(ScreenMatch(other), others):
                return True
        return False

    def _fitting(self, screen: ScreenMatch, summaries: list[TranscriptSummary]) -> list[TranscriptSummary]:
        fitting = [summary for summary in summaries if screen.fits(summary)]
        if fitting or screen.prompts:
            return fitting
        return [summary for summary in summaries if self.has_other_evidence(screen.request, summary)]

    def _all_tie_breakers(self, screen: ScreenMatch) -> Iterable[TieBreaker]:
        """From the strongest evidence to the weakest."""
        request = screen.request
        yield lambda summary: bool(summary.prompts) and screen.is_since_process_start(summary.prompted_at)
        yield screen.shares_history
        yield lambda summary: self.has_other_evidence(request, summary)
        yield from self.tie_breakers(request)
        yield lambda summary: screen.is_since_process_start(self.created_at(summary.path))
        yield lambda summary: _was_seen_prompted(request, summary)
        yield lambda summary: _shows_output_if_due(screen, summary)

    def _exclusive_path(self, request: BindRequest, possible: set[str], others: Sequence[BindRequest]) -> str | None:
        """The one of the possible conversations that no other pane could have.

        Only the panes that contend for them are weighed, and those that contend with these in turn.
        """
        if not possible:
            return None
        claims = {request.pane: possible}
        rivals = [ScreenMatch(other) for other in others if other.pane != request.pane]
        weighed: set[str] = set()
        contested = set(possible)
        while contested:
            summaries = [self.summaries.of(path) for path in contested]
            for rival in rivals:
                if rival.request.pane not in claims and self._fitting(rival, summaries) and self._is_seeking(rival):
                    claims[rival.request.pane] = self._possible_paths(rival, [*others, request])
            weighed |= contested
            contested = set().union(*claims.values()) - weighed
        return _eliminate(claims).get(request.pane)

    def _is_seeking(self, rival: ScreenMatch) -> bool:
        """A bound pane is a rival too if its screen has moved on, as after a command that starts a conversation."""
        held = rival.request.binding
        return held is None or not self._is_current(rival, held)


def _eliminate(claims: dict[str, set[str]]) -> dict[str, str]:
    """Give each file to the only pane that can have no other, which may leave the next pane with a single choice."""
    assigned: dict[str, str] = {}
    while True:
        taken = set(assigned.values())
        only_choices = {}
        for pane, paths in claims.items():
            choices = paths - taken
            if pane not in assigned and len(choices) == 1:
                only_choices[pane] = choices.pop()
        demand = Counter(only_choices.values())
        certain = {pane: path for pane, path in only_choices.items() if demand[path] == 1}
        if not certain:
            return assigned
        assigned |= certain


def _screen_state(request: BindRequest) -> tuple[object, ...]:
    """Differs when a pane shows another turn, or the same turn in another state."""
    return request.parsed.prompts, request.parsed.activity, request.prompted_at


def _is_young(at: float | None, seconds: float) -> bool:
    return at is not None and 0 <= time.time() - at < seconds


def _was_seen_prompted(request: BindRequest, summary: TranscriptSummary) -> bool:
    if not request.prompted_at or not summary.prompted_at:
        return False
    return -_SEEN_EARLY <= request.prompted_at - summary.prompted_at <= _SEEN_LATE


def _shows_output_if_due(screen: ScreenMatch, summary: TranscriptSummary) -> bool:
    is_due = bool(summary.last_message) and not _is_young(summary.updated_at, _SEEN_EARLY)
    return not is_due or screen.shows_output(summary)
