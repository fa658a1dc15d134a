"""Binding by elimination, for the CLIs that leave nothing to link a process to its file.

A seat gets a conversation when its screen fits that one alone, and no other seat is left that could have it. Where
several fit, tie-breakers narrow them down. A tie that remains leaves the seat unbound.
"""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from fleetview.agents.base import BindRequest, BindResult, TranscriptRef
from fleetview.agents.toolkit.gist import Gist
from fleetview.agents.toolkit.likeness import Likeness
from fleetview.agents.toolkit.memo import Recent
from fleetview.core.model.enums import Activity

TieBreaker = Callable[[Gist], bool]

_OLDER_FILES = 8  # of those untouched since a process began, how many it is suspected of having resumed
_START_UP, _AT_ONCE = 30.0, 5.0
_SEEN_EARLY, _SEEN_LATE = 1.5, 3.0  # when the watcher sees a prompt, against the time in its record
_IN_FLIGHT = 0.75  # a record this young may be ahead of its own pane's screen, and level with a neighbour's


class GistSource(Protocol):
    def __getitem__(self, path: str) -> Gist: ...


class Matcher:
    """Subclasses say where a CLI keeps its conversations, and add what evidence is particular to it."""

    def __init__(self, gists: GistSource) -> None:
        self.gists = gists
        self._confirmed: Recent[str, TranscriptRef] = Recent()
        self._listings: Recent[tuple[Path, str], list[tuple[float, str]]] = Recent()

    def candidates(self, seat: BindRequest) -> Iterable[str]:
        raise NotImplementedError

    def session_id(self, path: str) -> str | None:
        raise NotImplementedError

    def bind(self, path: str, evidence: str) -> TranscriptRef:
        return TranscriptRef(path, self.session_id(path), evidence)

    def path_of(self, binding: TranscriptRef) -> str:
        """The reverse of `bind`. Override both where one file holds many conversations."""
        return binding.path

    def created_at(self, path: str) -> float | None:
        return None

    def named(self, seat: BindRequest) -> TranscriptRef | None:
        """The conversation that the process is known to have begun with. It may have moved on since."""
        return None

    def vouched_for(self, seat: BindRequest, gist: Gist) -> bool:
        """Whether something other than the screen ties the conversation's last turn to this seat.

        A headless run draws no interface. It begins its conversation as it starts, and has its one prompt ready.
        """
        created_at, asked_at = self.created_at(gist.path), gist.prompts[0].at if len(gist.prompts) == 1 else None
        if seat.reading.activity is not Activity.UNKNOWN or created_at is None or asked_at is None:
            return False
        return 0 <= created_at - seat.process.id.started_at <= _START_UP and 0 <= asked_at - created_at <= _AT_ONCE

    def tie_breakers(self, seat: BindRequest) -> Iterable[TieBreaker]:
        return ()

    def link(self, seat: BindRequest, others: Sequence[BindRequest]) -> BindResult:
        moment = (seat.process.id, seat.reading.prompts, seat.reading.activity, seat.prompted_at)
        if seat.binding and self._confirmed.get(seat.pane, moment) == seat.binding:
            return BindResult(seat.binding)
        screen, held = Likeness(seat), seat.binding or self.named(seat)
        if held and self._is_current(screen, self.gists[self.path_of(held)]):
            return BindResult(self._confirmed.put(seat.pane, held, moment))
        options = self._options(screen, others)
        if (path := self._exclusive(seat, options, others)) and not self._may_be_a_neighbours(path, seat, others):
            evidence = "the only conversation that fits this pane's screen and times, and it fits no other pane"
            return BindResult(held if held and self.path_of(held) == path else self.bind(path, evidence))
        if held and not self._has_left(screen, self.gists[self.path_of(held)]):
            return BindResult(held)
        if options:
            return BindResult(
                why_unbound="nothing yet tells this pane's conversation from another with the same prompts"
            )
        return BindResult(why_unbound="no conversation on disk fits this pane's screen yet")

    def files_in(self, folder: Path, prefix: str, seat: BindRequest) -> list[str]:
        """The transcripts in a folder that were written while the seat's process lived, and a few before those."""
        version = int(time.monotonic() * 4), _changed_at(folder)
        listing = self._listings.obtain((folder, prefix), lambda: _newest_first(folder, prefix), version)
        touched = sum(at >= seat.process.id.started_at for at, _ in listing)
        return [path for _, path in listing[: touched + _OLDER_FILES]]

    def _is_current(self, screen: Likeness, gist: Gist) -> bool:
        prompted_at = screen.seat.prompted_at
        is_behind = prompted_at is not None and gist.at is not None and gist.at < prompted_at - _SEEN_LATE
        return bool(self._fitting(screen, [gist])) and not is_behind

    def _has_left(self, screen: Likeness, gist: Gist) -> bool:
        # No CLI changes conversation in mid-turn, so there a strange prompt is more likely a misread screen.
        is_running = gist.stop is None and screen.is_since_start(gist.at) and screen.seat.binding is not None
        return screen.contradicts(gist) and not is_running

    def _options(self, screen: Likeness, others: Sequence[BindRequest]) -> set[str]:
        seat = screen.seat
        holders = {self.path_of(other.binding): other for other in others if other.binding and other.pane != seat.pane}
        free = (
            path for path in self.candidates(seat) if path not in holders or self._is_swapped(screen, holders[path])
        )
        fitting = self._fitting(screen, [self.gists[path] for path in free])
        for test in self._tests(screen) if len(fitting) > 1 else ():
            fitting = list(filter(test, fitting)) or fitting
        return {gist.path for gist in fitting}

    def _is_swapped(self, screen: Likeness, holder: BindRequest) -> bool:
        """Whether this seat and another have each shown the other's conversation, and not their own, for a while."""
        if screen.seat.binding is None or holder.binding is None:
            return False
        ours, theirs = (self.gists[self.path_of(binding)] for binding in (screen.seat.binding, holder.binding))
        if not screen.shared_prompts(theirs) or screen.shared_prompts(ours):
            return False
        other = Likeness(holder)
        is_settled = not any(_is_young(gist.prompts[-1].at, _SEEN_LATE) for gist in (ours, theirs) if gist.prompts)
        return is_settled and bool(other.prompts) and not other.shared_prompts(theirs)

    def _may_be_a_neighbours(self, path: str, seat: BindRequest, others: Sequence[BindRequest]) -> bool:
        """One prompt typed into several panes reaches their screens and their files in any order."""
        prompts = self.gists[path].prompts
        if not prompts or not _is_young(prompts[-1].at, _IN_FLIGHT):
            return False
        unbound = (other for other in others if other.binding is None and other.pane != seat.pane)
        return any(path in self.candidates(other) and not self._options(Likeness(other), others) for other in unbound)

    def _fitting(self, screen: Likeness, gists: list[Gist]) -> list[Gist]:
        fitting = list(filter(screen.fits, gists))
        return fitting if fitting or screen.prompts else [gist for gist in gists if self.vouched_for(screen.seat, gist)]

    def _tests(self, screen: Likeness) -> Iterable[TieBreaker]:
        """From the strongest evidence to the weakest."""
        seat = screen.seat
        yield lambda gist: bool(gist.prompts) and screen.is_since_start(gist.prompts[-1].at)
        yield screen.shares_history
        yield lambda gist: self.vouched_for(seat, gist)
        yield from self.tie_breakers(seat)
        yield lambda gist: screen.is_since_start(self.created_at(gist.path))
        yield lambda gist: _was_seen_prompted(seat, gist)
        yield lambda gist: not gist.message or _is_young(gist.at, _SEEN_EARLY) or screen.shows_output(gist)

    def _exclusive(self, seat: BindRequest, options: set[str], others: Sequence[BindRequest]) -> str | None:
        """Only the seats that contend for these files are weighed, and those that contend with them in turn."""
        claims, contested = {seat.pane: options}, set(options)
        rivals = [Likeness(other) for other in others if options and other.pane != seat.pane]
        while contested:
            gists = [self.gists[path] for path in contested]
            known = set().union(*claims.values())
            for rival in rivals:
                if rival.seat.pane not in claims and self._fitting(rival, gists) and self._is_looking(rival):
                    claims[rival.seat.pane] = self._options(rival, [*others, seat])
            contested = set().union(*claims.values()) - known
        return _eliminate(claims).get(seat.pane)

    def _is_looking(self, rival: Likeness) -> bool:
        """A bound seat is a rival too if its screen has moved on, as after a command that starts a conversation."""
        held = rival.seat.binding
        return held is None or not self._is_current(rival, self.gists[self.path_of(held)])


def _eliminate(claims: dict[str, set[str]]) -> dict[str, str]:
    """Give each file to the one pane that can have no other, which may leave the next pane with one."""
    settled: dict[str, str] = {}
    while True:
        left = {pane: paths - set(settled.values()) for pane, paths in claims.items() if pane not in settled}
        sole = {pane: min(paths) for pane, paths in left.items() if len(paths) == 1}
        wanted = list(sole.values())
        certain = {pane: path for pane, path in sole.items() if wanted.count(path) == 1}
        if not certain:
            return settled
        settled |= certain


def _is_young(at: float | None, seconds: float) -> bool:
    return at is not None and 0 <= time.time() - at < seconds


def _was_seen_prompted(seat: BindRequest, gist: Gist) -> bool:
    asked_at = gist.prompts[-1].at if gist.prompts else None
    return bool(seat.prompted_at and asked_at and -_SEEN_EARLY <= seat.prompted_at - asked_at <= _SEEN_LATE)


def _changed_at(folder: Path) -> int | None:
    with suppress(OSError):
        return folder.stat().st_mtime_ns
    return None


def _newest_first(folder: Path, prefix: str) -> list[tuple[float, str]]:
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(prefix) and entry.name.endswith(".jsonl"):
                with suppress(OSError):
                    found.append((entry.stat().st_mtime, entry.path))
    return sorted(found, reverse=True)
