"""Whether a credential can take work.

A missed limit keeps feeding work to a spent credential, and a false one takes a good credential away. So a quarantine
needs evidence that is about the present: newer than the last release and the last good turn, and not yet reset.

"Newer" compares times, and the clock can be set back. Three rules keep that from hiding a limit. A stored time that
lies in the future outdates nothing. A turn's `clock_offset` keeps the turns of one transcript in their order. And
`after_clock_step` moves the stored times when a step has been noticed.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from fleetview.core.credentials.meters import is_current
from fleetview.core.model.credential import CredentialState, ends_at
from fleetview.core.model.enums import Cause, Outcome
from fleetview.core.model.turn import Turn
from fleetview.core.model.values import Fault
from fleetview.core.model.view import WATCHER, Credential, Pane, Quarantine
from fleetview.core.text.format import one_line
from fleetview.core.text.match import letters

SAME_RESET = 60.0  # notices round their reset times, so two that are this close name the same one
ROUNDING = 2.0  # by so much a time may lie ahead without the clock having been set back


def covers(limited_model: str | None, model: str | None) -> bool:
    """Whether a quarantine of `limited_model`, or with None of the whole credential, applies to `model`.

    A notice says "Opus" where a transcript says "claude-opus-4-1". But "gpt-5" is not "gpt-5-mini".
    """
    if limited_model is None:
        return True
    if model is None:
        return False
    limited_letters = letters(limited_model)
    model_letters = letters(model)
    if "-" not in limited_model and limited_letters in model_letters:
        return True
    if "-" not in model and model_letters in limited_letters:
        return True
    return limited_letters == model_letters


def blocking(state: CredentialState, model: str | None, now: float) -> tuple[Quarantine, ...]:
    """The quarantines that keep this model from working on the credential."""
    return tuple(quarantine for quarantine in state.in_force(now) if covers(quarantine.model, model))


def blocking_pane(state: CredentialState | None, pane: Pane, now: float) -> tuple[Quarantine, ...]:
    return blocking_model(state, pane.model, now)


def blocking_model(state: CredentialState | None, model: str | None, now: float) -> tuple[Quarantine, ...]:
    """For an agent that runs already. Where its model is not known, any model's quarantine may be its own."""
    if state is None:
        return ()
    if model:
        return blocking(state, model, now)
    return state.in_force(now)


def describe(state: CredentialState, panes: Iterable[Pane], now: float) -> Credential:
    """The credential as the operator sees it."""
    return Credential(
        name=state.name,
        agent=state.agent,
        quarantines=state.in_force(now),
        suspect=state.suspect,
        panes=tuple(pane.id for pane in panes if pane.credential == state.name),
        tokens=state.tokens,
        meters=tuple(meter for meter in state.meters if is_current(meter, now)),
        account=state.account,
    )


def after_turn(state: CredentialState, turn: Turn, now: float, guess: float) -> CredentialState:
    """What a settled turn says about its credential. `guess` is how long a limit with no stated reset lasts."""
    fault = turn.fault
    if fault is None:
        is_good = turn.outcome is Outcome.COMPLETED and not turn.forced
        return _after_good_turn(state, turn, now) if is_good else state

    failed_at = turn.settled_at or now
    if failed_at <= state.released_at <= now + ROUNDING:
        return state
    if fault.cause is Cause.SPENT:
        return _after_limit(state, turn, fault, now, guess)
    if fault.cause in (Cause.DOUBTFUL, Cause.LOGIN) and not _has_recovered(state, None, turn, now):
        return replace(state, suspect=one_line(fault.text) or "a call was refused", suspect_since=failed_at)
    return state


def _has_recovered(state: CredentialState, model: str | None, failed: Turn, now: float) -> bool:
    """Whether a good turn started after this one failed."""
    failed_at = (failed.settled_at or now) + failed.clock_offset
    present = now + failed.clock_offset + ROUNDING
    for good_model, started_at in state.last_success.items():
        if failed_at < started_at <= present and covers(model, good_model or None):
            return True
    return False


def _after_limit(state: CredentialState, turn: Turn, fault: Fault, now: float, guess: float) -> CredentialState:
    model = turn.model if fault.model == "" else fault.model
    since = turn.settled_at or now
    until = fault.reset_at or since + guess
    if until <= now or _has_recovered(state, model, turn, now):
        return state
    reason = one_line(fault.text) or "usage limit"
    return _with_limit(state, Quarantine(WATCHER, reason, since, until, fault.reset_at is None, model))


def _with_limit(state: CredentialState, limit: Quarantine) -> CredentialState:
    """Twenty panes that hit one limit make one quarantine."""
    others = []
    for known in state.quarantines:
        if known.is_automatic and known.model == limit.model:
            better = limit if _improves_on(limit, known) else known
            limit = replace(better, since=max(known.since, limit.since))
        else:
            others.append(known)
    return replace(state, quarantines=(*others, limit))


def _improves_on(limit: Quarantine, known: Quarantine) -> bool:
    """Anything replaces a guess. A stated reset gives way only to a later stated one."""
    if known.until_is_guess:
        return True
    return not limit.until_is_guess and ends_at(limit) > ends_at(known) + SAME_RESET


def _after_good_turn(state: CredentialState, turn: Turn, now: float) -> CredentialState:
    started_at = turn.started_at + turn.clock_offset
    kept = []
    for quarantine in state.quarantines:
        is_lifted = quarantine.is_automatic and started_at > quarantine.since and covers(quarantine.model, turn.model)
        if not is_lifted:
            kept.append(quarantine)

    ended_at = (turn.settled_at or 0) + turn.clock_offset
    suspect = None if ended_at > state.suspect_since else state.suspect

    model = turn.model or ""
    known = state.last_success.get(model, 0.0)
    is_in_future = known > now + turn.clock_offset + ROUNDING
    newest = started_at if is_in_future else max(known, started_at)
    return replace(state, quarantines=tuple(kept), suspect=suspect, last_success={**state.last_success, model: newest})


def quarantined(state: CredentialState, quarantine: Quarantine) -> CredentialState:
    """An operator's quarantine replaces another operator's, and stands beside the watcher's."""
    automatic = [known for known in state.quarantines if known.is_automatic]
    return replace(state, quarantines=(*automatic, quarantine))


def released(state: CredentialState, now: float) -> CredentialState:
    return replace(state, quarantines=(), suspect=None, released_at=now)


def expired(state: CredentialState, now: float) -> CredentialState:
    """Without the quarantines that have ended. The same object if there are none."""
    running = state.in_force(now)
    if len(running) == len(state.quarantines):
        return state
    return replace(state, quarantines=running)


def with_identity(state: CredentialState, identity: str, now: float) -> CredentialState:
    """If someone has signed in to another account in this folder, its limit may no longer be this credential's."""
    by_operators = tuple(quarantine for quarantine in state.quarantines if not quarantine.is_automatic)
    has_changed = state.identity not in (None, identity)
    if not has_changed or by_operators == state.quarantines:
        return replace(state, identity=identity)
    return replace(
        state,
        identity=identity,
        quarantines=by_operators,
        suspect="its account changed while it was quarantined",
        suspect_since=now,
        released_at=now,
    )


def with_account(state: CredentialState, account: str | None) -> CredentialState:
    """What other hosts have said about its former account no longer concerns it."""
    if account == state.account:
        return state
    own = tuple(quarantine for quarantine in state.quarantines if quarantine.host is None)
    return replace(state, account=account, quarantines=own)


def without_former_meters(before: CredentialState, after: CredentialState, now: float) -> CredentialState:
    """If it is signed in to another account now, no reading from before this moment is known to be that account's."""
    has_other_identity = before.identity not in (None, after.identity)
    has_other_account = before.account not in (None, after.account)
    return replace(after, meters=(), account_since=now) if has_other_identity or has_other_account else after


def after_clock_step(state: CredentialState, seconds_back: float) -> CredentialState:
    """The times of past evidence, by the clock as it is now. A reset is the provider's own time, and stays."""
    quarantines = tuple(replace(known, since=known.since - seconds_back) for known in state.quarantines)
    return replace(
        state,
        quarantines=quarantines,
        suspect_since=max(0.0, state.suspect_since - seconds_back),
        released_at=max(0.0, state.released_at - seconds_back),
        release_learnt_at=max(0.0, state.release_learnt_at - seconds_back),
        account_since=max(0.0, state.account_since - seconds_back),
        last_success={model: at - seconds_back for model, at in state.last_success.items()},
    )
