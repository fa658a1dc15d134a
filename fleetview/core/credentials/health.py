"""Whether a credential can take work.

A missed limit keeps feeding work to a dead account, and a false one benches a good account. So a quarantine needs
evidence that is about the present: newer than the last release and the last good turn, and not yet reset.
"""

from dataclasses import dataclass, field, replace

from fleetview.core.model.enums import Cause, Outcome
from fleetview.core.model.ids import ProcessId
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Meter
from fleetview.core.model.view import Quarantine
from fleetview.core.text.format import one_line
from fleetview.core.text.match import letters

WATCHER = "watcher"


@dataclass(frozen=True, slots=True)
class Standing:
    name: str
    agent: str | None = None
    keys: tuple[str, ...] = ()  # the accounts that go by this name
    folder: str | None = None  # with which `run` can start an agent under it
    identity: str | None = None  # the CLI's own account id; credentials with the same one share their fate
    quarantines: tuple[Quarantine, ...] = ()
    suspect: str | None = None
    suspect_since: float = 0.0
    released_at: float = 0.0
    good: dict[str, float] = field(default_factory=dict)  # for each model, when its last completed turn started
    tokens: int = 0
    meters: tuple[Meter, ...] = ()
    placed: tuple[ProcessId, ...] = ()  # the agents that fleetview started under it, which may not show as panes yet

    def in_force(self, now: float) -> tuple[Quarantine, ...]:
        """The widest first, and of those the longest."""
        live = (one for one in self.quarantines if one.until is None or one.until > now)
        return tuple(sorted(live, key=lambda one: (one.model is not None, -(one.until or float("inf")))))

    def barring(self, model: str | None, now: float) -> tuple[Quarantine, ...]:
        return tuple(one for one in self.in_force(now) if covers(one.model, model))


def covers(benched: str | None, model: str | None) -> bool:
    """A notice says "Opus" where a transcript says "claude-opus-4-1". But "gpt-5" is not "gpt-5-mini"."""
    if benched is None or model is None:
        return benched is None
    one, other = letters(benched), letters(model)
    return one == other or ("-" not in benched and one in other) or ("-" not in model and other in one)


def after_turn(standing: Standing, turn: Turn, now: float, guess: float) -> Standing:
    """`guess` is how long a quarantine lasts when no reset time is known."""
    if turn.outcome is Outcome.COMPLETED and not turn.forced and turn.fault is None:
        return _after_good_turn(standing, turn)
    fault, at = turn.fault, turn.settled_at or now
    if fault is None or at <= standing.released_at:
        return standing
    if fault.cause is Cause.SPENT:
        model = turn.model if fault.model == "" else fault.model
        until = fault.reset_at or at + guess
        limit = Quarantine(WATCHER, one_line(fault.text) or "usage limit", at, until, fault.reset_at is None, model)
        return standing if until <= now or _has_recovered(standing, model, at) else _with_limit(standing, limit)
    if fault.cause in (Cause.DOUBTFUL, Cause.LOGIN) and not _has_recovered(standing, None, at):
        return replace(standing, suspect=one_line(fault.text) or "a call was refused", suspect_since=at)
    return standing


def _has_recovered(standing: Standing, model: str | None, since: float) -> bool:
    return any(started > since and covers(model, good or None) for good, started in standing.good.items())


def _after_good_turn(standing: Standing, turn: Turn) -> Standing:
    model = turn.model or ""
    kept = tuple(
        one
        for one in standing.quarantines
        if one.by != WATCHER or turn.started_at <= one.since or not covers(one.model, turn.model)
    )
    suspect = standing.suspect if (turn.settled_at or 0) <= standing.suspect_since else None
    good = standing.good | {model: max(turn.started_at, standing.good.get(model, 0))}
    return replace(standing, quarantines=kept, suspect=suspect, good=good)


def _with_limit(standing: Standing, limit: Quarantine) -> Standing:
    """Twenty panes that hit one limit make one quarantine. A stated reset replaces a guess, never the reverse."""
    known = next((one for one in standing.quarantines if one.by == WATCHER and one.model == limit.model), None)
    if known is not None:
        is_better = known.until_is_guess or (not limit.until_is_guess and (limit.until or 0) > (known.until or 0) + 60)
        limit = replace(limit if is_better else known, since=max(known.since, limit.since))
    return replace(standing, quarantines=(*(one for one in standing.quarantines if one is not known), limit))


def quarantined_by(standing: Standing, order: Quarantine) -> Standing:
    """An operator's quarantine replaces another operator's, and stands beside the watcher's."""
    return replace(standing, quarantines=(*(one for one in standing.quarantines if one.by == WATCHER), order))


def released(standing: Standing, now: float) -> Standing:
    return replace(standing, quarantines=(), suspect=None, released_at=now)


def expired(standing: Standing, now: float) -> Standing:
    live = standing.in_force(now)
    return standing if len(live) == len(standing.quarantines) else replace(standing, quarantines=live)


def with_identity(standing: Standing, identity: str, now: float) -> Standing:
    """Someone has signed in to another account in this folder, so the limit may no longer be this credential's."""
    kept = tuple(one for one in standing.quarantines if one.by != WATCHER)
    if standing.identity in (None, identity) or kept == standing.quarantines:
        return replace(standing, identity=identity)
    why = "its account changed while it was quarantined"
    return replace(standing, identity=identity, quarantines=kept, suspect=why, suspect_since=now, released_at=now)
