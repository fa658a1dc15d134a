"""Which run wrote which conversation, from how well each fits. It has no I/O.

A run writes one conversation. Runs that the evidence cannot tell apart, and that pay with one credential, may take each
other's only where no outcome can depend on it: a dead run takes a turn that has ended, or any once all are dead.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from enum import IntEnum

from msgspec import Struct

from fleetview.core.model.ids import TranscriptRef


class Fit(IntEnum):
    """What ties a conversation to a run, besides its folder and its time."""

    TIME_ONLY = 1  # the run's prompt is not known
    HAS_PROMPT = 2  # with other text, such as its standard input
    SAME_PROMPT = 3


class Option(Struct, frozen=True):
    """A conversation that a run may have written."""

    ref: TranscriptRef
    fit: Fit
    prompted_at: float
    ended_at: float | None = None  # of its first turn
    is_end_final: bool = False  # else a living process may yet go on with that turn


class Seeker(Struct, frozen=True):
    """A run that has no transcript yet."""

    id: int
    credential: str | None
    died_at: float | None  # when it was first seen dead
    options: tuple[Option, ...]


class Tie(Struct, frozen=True):
    """Runs, and the conversations that cannot be shared out among them."""

    seekers: tuple[Seeker, ...]
    refs: frozenset[TranscriptRef]

    @property
    def has_one_credential(self) -> bool:
        return len({seeker.credential for seeker in self.seekers}) == 1

    @property
    def strangers(self) -> int:
        """So many of the conversations must have been written by something else."""
        return max(0, len(self.refs) - len(self.seekers))


def match(seekers: Sequence[Seeker]) -> tuple[dict[int, TranscriptRef], list[Tie]]:
    """The conversation of each run that can be given one, and the ties that are left. Give the oldest run first."""
    given: dict[int, TranscriptRef] = {}
    while True:
        ties = _ties(_narrowed(seekers, given))
        found: dict[int, TranscriptRef] = {}
        for tie in ties:
            found |= _certain(tie) or _interchangeable(tie)
        if not found:
            return given, ties
        given |= found


def _narrowed(seekers: Sequence[Seeker], given: Mapping[int, TranscriptRef]) -> list[Seeker]:
    """Those that still seek, each with the options that fit it best and fit no other run better."""
    seeking = [seeker for seeker in seekers if seeker.id not in given]
    taken = set(given.values())
    best: dict[TranscriptRef, Fit] = {}
    for seeker in seeking:
        for option in seeker.options:
            best[option.ref] = max(option.fit, best.get(option.ref, option.fit))

    narrowed = []
    for seeker in seeking:
        options = [option for option in seeker.options if option.ref not in taken and option.fit == best[option.ref]]
        if options:
            narrowed.append(Seeker(seeker.id, seeker.credential, seeker.died_at, _earliest_of_best(options)))
    return narrowed


def _earliest_of_best(options: Sequence[Option]) -> tuple[Option, ...]:
    """A run prompts as soon as it can, so a conversation that began after another had ended is someone's later one."""
    best_fit = max(option.fit for option in options)
    best = [option for option in options if option.fit == best_fit]
    first_end = min((option.ended_at for option in best if option.ended_at), default=float("inf"))
    return tuple(option for option in best if option.prompted_at <= first_end)


def _ties(seekers: Sequence[Seeker]) -> list[Tie]:
    ties: list[Tie] = []
    for seeker in seekers:
        refs = frozenset(option.ref for option in seeker.options)
        joined = [tie for tie in ties if tie.refs & refs]
        members = sorted([seeker, *(other for tie in joined for other in tie.seekers)], key=lambda member: member.id)
        ties = [tie for tie in ties if not tie.refs & refs]
        ties.append(Tie(tuple(members), refs.union(*(tie.refs for tie in joined))))
    return ties


def _certain(tie: Tie) -> dict[int, TranscriptRef]:
    """Each conversation that is the only choice of exactly one run."""
    only = {seeker.id: seeker.options[0].ref for seeker in tie.seekers if len(seeker.options) == 1}
    demand = Counter(only.values())
    return {run: ref for run, ref in only.items() if demand[ref] == 1}


def _interchangeable(tie: Tie) -> dict[int, TranscriptRef]:
    """One pair at most, since it may settle the rest."""
    if not tie.has_one_credential or tie.strangers:
        return {}
    are_all_dead = all(seeker.died_at for seeker in tie.seekers)
    for seeker in tie.seekers:
        for option in sorted(seeker.options, key=lambda option: option.prompted_at):
            has_ended_in_time = option.is_end_final and (option.ended_at or 0) <= (seeker.died_at or -1)
            if are_all_dead or has_ended_in_time:
                return {seeker.id: option.ref}
    return {}
