"""What follows from the facts about one account, and which facts follow from a change on this host.

A limit or an operator's quarantine stands until another fact names it. A release also ends each limit with one of its
stated resets, unless that limit follows it. Both rules ask only which facts exist. So the order in which they arrive
makes no difference, and no host's clock is compared with another's.

The one time that is noted, `learnt_at`, is by this host's clock, and is compared only with this host's turns.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.credentials.health import ROUNDING, SAME_RESET
from fleetview.core.credentials.meters import newest
from fleetview.core.model.credential import CredentialState, ends_at
from fleetview.core.model.fact import MOST_REFERENCES, Fact, FactKind, KnownFact, Reset
from fleetview.core.model.view import WATCHER, Quarantine

_KEPT_FOR = 2 * 86400  # after it has stopped mattering, which leaves room for a clock that is wrong
_LIMIT = "usage limit"
_GOOD_TURN = "a later turn completed"


class Subject(Struct, frozen=True):
    """A credential has at most one quarantine for each: an operator's, and a limit of each model."""

    is_limit: bool
    model: str | None


class Origin(Struct, frozen=True):
    """What a new fact says about where it is from."""

    id: str
    host: str
    now: float


def subject_of(quarantine: Quarantine) -> Subject:
    return Subject(quarantine.is_automatic, quarantine.model)


class AccountFacts:
    """All that this host knows of one account at one moment."""

    def __init__(self, account: str, known: Sequence[KnownFact], now: float) -> None:
        self._account = account
        self._known = {entry.fact.id: entry for entry in known}
        self._now = now
        self._releases = [entry for entry in known if entry.fact.kind == FactKind.RELEASE]
        self.readings = [entry.fact for entry in known if entry.fact.kind == FactKind.READING]
        self._releases_of_resets = [entry for entry in self._releases if entry.fact.resets]
        ended = {fact_id for entry in known for fact_id in entry.fact.ends}
        self._standing: dict[Subject, list[KnownFact]] = defaultdict(list)
        for entry in known:
            if entry.fact.id not in ended and self._is_in_force(entry.fact):
                self._standing[Subject(entry.fact.kind == FactKind.LIMIT, entry.fact.model)].append(entry)

    def _is_in_force(self, fact: Fact) -> bool:
        is_running = fact.until is None or fact.until > self._now
        return fact.kind in (FactKind.LIMIT, FactKind.QUARANTINE) and is_running and not self.is_released(fact)

    def is_released(self, fact: Fact) -> bool:
        """Whether it is a limit that a release has ended by its stated reset."""
        if fact.kind != FactKind.LIMIT or fact.until is None or fact.until_is_guess:
            return False
        for entry in self._releases_of_resets:
            if entry.fact.id in fact.follows:
                continue
            for reset in entry.fact.resets:
                if reset.model == fact.model and abs(reset.at - fact.until) <= SAME_RESET:
                    return True
        return False

    # From facts to a credential

    def project(self, state: CredentialState) -> CredentialState:
        """The credential with the quarantines that stand on its account, and with that account's newest readings.

        It keeps those of its own that no fact of this account speaks for, such as one from its former account.
        """
        unshared = [known for known in state.quarantines if known.host is None and not self.states(known)]
        shared = [_as_quarantine(entries) for entries in self._standing.values() if entries]
        quarantines = (*unshared, *shared)
        if set(quarantines) == set(state.quarantines):
            quarantines = state.quarantines
        learnt_at = max((entry.learnt_at for entry in self._releases), default=state.release_learnt_at)
        meters = newest([*state.meters, *(fact.meter for fact in self.readings if fact.meter)], self._now)
        return replace(state, quarantines=quarantines, release_learnt_at=learnt_at, meters=meters)

    # From a change on this host to facts

    def states(self, quarantine: Quarantine) -> bool:
        """Whether its fact is one of this account's."""
        return quarantine.fact in self._known

    def has_met(self, limit: Quarantine) -> bool:
        """Whether this host has stated the limit already, for the same turn or a later one. Turns can be read twice."""
        for entry in self._known.values():
            fact = entry.fact
            is_alike = entry.is_own and fact.kind == FactKind.LIMIT and fact.model == limit.model
            if is_alike and limit.since <= entry.learnt_at <= self._now + ROUNDING:
                has_same_reset = not fact.until_is_guess and abs((fact.until or 0) - ends_at(limit)) <= SAME_RESET
                if limit.until_is_guess or has_same_reset:
                    return True
        return False

    def begin(self, quarantine: Quarantine, origin: Origin, supersedes: bool) -> KnownFact:
        """The fact for a new quarantine. With `supersedes`, it ends the others about the same subject."""
        earlier = [entry.fact for entry in self._standing.get(subject_of(quarantine), ())] if supersedes else []
        is_limit = quarantine.is_automatic
        fact = Fact(
            origin.id,
            self._account,
            FactKind.LIMIT.value if is_limit else FactKind.QUARANTINE.value,
            origin.host,
            quarantine.by,
            _LIMIT if is_limit else quarantine.reason,
            quarantine.model,
            quarantine.until,
            quarantine.until_is_guess,
            ends=_ids(earlier),
            follows=self._releases_before(quarantine.since, earlier) if is_limit else (),
            keep_until=None if quarantine.until is None else _outlasting(earlier, quarantine.until),
        )
        return KnownFact(fact, quarantine.since, is_own=True, text=quarantine.reason if is_limit else "")

    def _releases_before(self, failed_at: float, superseded: Iterable[Fact]) -> tuple[str, ...]:
        """Also those that the superseded limits follow, or a limit that is real would end with them."""
        inherited = [release for fact in superseded for release in fact.follows]
        own = []
        for entry in reversed(self._releases_of_resets):
            # A time that lies in the future outdates nothing, as in `health`.
            if not failed_at <= entry.learnt_at <= self._now + ROUNDING:
                own.append(entry.fact.id)
        return tuple(dict.fromkeys([*own, *inherited]))[:MOST_REFERENCES]

    def release(self, by: str, reason: str, origin: Origin) -> KnownFact:
        ended = [entry.fact for entries in self._standing.values() for entry in entries]
        resets = []
        for fact in ended:
            if fact.kind == FactKind.LIMIT and fact.until is not None and not fact.until_is_guess:
                resets.append(Reset(fact.until, fact.model))
        release = self._ending(FactKind.RELEASE, by, reason, ended, origin)
        release = replace(release, resets=tuple(dict.fromkeys(resets))[:MOST_REFERENCES])
        return KnownFact(release, origin.now, is_own=True)

    def good_turn(self, lifted: Iterable[Quarantine], origin: Origin) -> KnownFact:
        ended = [entry.fact for quarantine in lifted for entry in self._standing.get(subject_of(quarantine), ())]
        return KnownFact(self._ending(FactKind.GOOD_TURN, WATCHER, _GOOD_TURN, ended, origin), origin.now, is_own=True)

    def _ending(self, kind: FactKind, by: str, cause: str, ended: Sequence[Fact], origin: Origin) -> Fact:
        keep_until = _outlasting(ended, origin.now)
        return Fact(
            origin.id, self._account, kind.value, origin.host, by, cause, ends=_ids(ended), keep_until=keep_until
        )


def _as_quarantine(entries: Sequence[KnownFact]) -> Quarantine:
    """Hosts that were apart may each have stated one. Every host chooses the same: a stated end, and the latest."""

    def rank(entry: KnownFact) -> tuple[bool, float, str]:
        until = entry.fact.until
        return not entry.fact.until_is_guess, float("inf") if until is None else until, entry.fact.id

    chosen = max(entries, key=rank)
    fact = chosen.fact
    reason = chosen.text or fact.cause
    since = chosen.learnt_at
    if fact.kind == FactKind.LIMIT:
        since = max(entry.learnt_at for entry in entries)
        reason = reason if chosen.is_own else f"{fact.cause} on {fact.host}"
    host = None if chosen.is_own else fact.host
    return Quarantine(fact.by, reason, since, fact.until, fact.until_is_guess, fact.model, host, fact.id)


def _ids(facts: Sequence[Fact]) -> tuple[str, ...]:
    return tuple(fact.id for fact in facts[:MOST_REFERENCES])


def _outlasting(ended: Iterable[Fact], matters_until: float) -> float | None:
    """A fact is kept for as long as any that it ends, which would otherwise come back."""
    keep_until = matters_until + _KEPT_FOR
    for fact in ended:
        if fact.keep_until is None:
            return None
        keep_until = max(keep_until, fact.keep_until)
    return keep_until
