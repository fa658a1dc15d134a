"""The recovery policy: which order a stopped worker should have.

It is a pure function of the worker's case, the settings and the time. The watcher calls it in the transaction that
settles a turn, and again now and then, because another account may have become healthy. `recover` calls the same
function with every switch on.

    The worker                     Switch      Order
    met a limit                    resume      continue after the reset
    ... and another account is up  failover    restart there
    waits on a spent account       failover    restart on another account
    met a passing error            retry       continue after a backoff
    ... that may be a limit        resume      when no retry is left, continue after a guessed reset
    died, and its pane is there    restart     restart
    went with a reboot             restore     restart in a new pane

A restart that has a text is followed by a continuation. When an attempt fails, its turn is a new case.
"""

from msgspec import Struct
from msgspec.structs import replace

from fleetview.core.credentials.ranking import credentials_to_avoid, least_loaded
from fleetview.core.model.order import RECOVERY, Order, OrderKind, OrderState
from fleetview.core.model.recovery import Recovery
from fleetview.core.model.turn import Turn
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.orders.queue import holds_prompts
from fleetview.core.recovery import timing
from fleetview.core.recovery.case import Case
from fleetview.core.recovery.stops import Stop, continuation_of, may_be_limit, stop_of
from fleetview.core.workers.sightings import was_ended_on_purpose

_NEVER = float("inf")
_STOPPED_BY = {
    Stop.LIMIT: "it met a limit",
    Stop.PASSING: "it met an overload, a throttle or a dropped connection",
    Stop.DEATH: "its agent died in a turn",
    Stop.FOREIGN_REASONING: "its new account cannot read the conversation",
    Stop.OTHER: "it met an error",
}


class Declined(Struct, frozen=True):
    """Recovery does nothing for this worker."""

    why: str


def decide(case: Case, settings: Recovery, now: float) -> Order | Declined:
    """An order that has failed already says that recovery has given up."""
    worker = case.worker
    if worker.state is WorkerState.CLOSED or worker.is_closed_by_order:
        return Declined("it is closed")
    if worker.is_paneless:
        return Declined("it runs in no pane")
    if worker.is_exempt:
        return Declined("its pane has @fleetview-recover off")
    if case.turn and case.turn.is_open:
        return Declined(f"turn {case.turn.id} is still open")
    draft = Order(
        OrderKind.CONTINUE,
        worker.id,
        RECOVERY,
        now,
        name=worker.name,
        attempt=timing.next_attempt(case, now),
        continues=worker.latest_turn,
        credential=case.credential,
    )
    decide_for = _for_lost if worker.state is WorkerState.LOST else _for_living
    decision = decide_for(case, draft, settings, now)
    return decision if isinstance(decision, Declined) else _within_limits(case, decision, settings, now)


def has_failed_to_move(case: Case) -> bool:
    """Whether its new account has refused the conversation."""
    opening = case.opening_order
    if case.turn is None or opening is None or opening.moved_from is None:
        return False
    return case.worker.unfinished and stop_of(case.turn) is Stop.FOREIGN_REASONING


def why_not_restartable(worker: Worker) -> str | None:
    """Recovery starts again only what it knows all about."""
    if worker.is_headless:
        return "it is a headless run"
    if worker.is_declared:
        return "only @fleetview-agent says what it is"
    if not worker.launch.is_whole:
        gaps = "; ".join(worker.launch.gaps) or "it was never seen alive"
        return f"not all of its launch is known: {gaps}"
    return None


def _for_living(case: Case, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    worker = case.worker
    turn = case.turn
    if turn is None or not worker.unfinished:
        return _for_idle(case, draft, settings, now)
    if worker.is_dismissed:
        return Declined("its recovery was called off")
    is_wanted = case.is_ordered or (case.waiting is not None and case.waiting.follows_restart)
    if worker.is_resumed and not is_wanted:
        return Declined("someone has resumed it by hand")
    text = continuation_of(turn, settings.prompt)
    if text is None:
        return Declined(f"{worker.agent} never recorded its prompt, which is not known to the letter")
    draft = replace(draft, text=text, reason=_STOPPED_BY[stop_of(turn)])
    if worker.is_resumed:
        return _after_restart(case, replace(draft, due_at=turn.settled_at, follows_restart=True), settings, now)
    return _after_stop(case, turn, draft, settings, now)


def _for_idle(case: Case, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    """Its next prompt would otherwise wait for the reset of an account that another worker has found to be spent."""
    is_waiting = case.has_prompts and not holds_prompts(case.worker, case.turn) and not case.worker.is_dismissed
    due_at = case.waiting.due_at if case.waiting else now
    moved = _moved(case, replace(draft, due_at=due_at), settings, now) if is_waiting else None
    return moved or Declined("it has no unfinished work")


def _after_restart(case: Case, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    """A restart and the continuation that follows it are one attempt. A move before that is another."""
    moved = _moved(case, draft, settings, now) if draft.attempt <= settings.attempts else None
    if moved:
        return moved
    attempt = case.waiting.attempt if case.waiting else draft.attempt
    return _on_best_credential(case, replace(draft, attempt=attempt), replace(settings, failover=False), now)


def _after_stop(case: Case, turn: Turn, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    stop = stop_of(turn)
    stopped_at = turn.settled_at or now
    if stop is Stop.LIMIT and (settings.resume or settings.failover):
        order = _on_best_credential(case, replace(draft, due_at=stopped_at), settings, now)
        # With `failover` alone, waiting is only the stand-in for a move that a near reset makes needless.
        if settings.resume or _best_destination(case, now):
            return order
        return Declined("no other account can take it, and `resume` is off")
    has_retries_left = settings.retry and draft.attempt <= settings.attempts
    if may_be_limit(turn) and settings.resume and not has_retries_left:
        return _at_guessed_reset(case, turn, draft, settings, now)
    if stop is Stop.PASSING and settings.retry:
        due_at = stopped_at + timing.backoff(case, draft.attempt, settings)
        return _on_best_credential(case, replace(draft, due_at=due_at), settings, now)
    if stop is Stop.DEATH and settings.restart:
        return _restart(case, draft, settings, now)  # the server that ran its turn has gone
    if has_failed_to_move(case) and settings.failover and case.opening_order:
        return replace(draft, kind=OrderKind.RESTART, credential=case.opening_order.moved_from, due_at=stopped_at)
    if stop in (Stop.OTHER, Stop.FOREIGN_REASONING):
        return Declined("its error would come again, so it needs the operator")
    return Declined(f"{_STOPPED_BY[stop]}, and recovery from that is off")


def _at_guessed_reset(case: Case, turn: Turn, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    """For what may be a limit, once no retry is left to show that it was a throttle."""
    guess = timing.next_guess(case, turn, now)
    order = replace(
        draft,
        reason="it may have met a limit",
        attempt=min(draft.attempt, settings.attempts),
        due_at=timing.guessed_reset(case, guess, turn.settled_at or now) + settings.margin,
        guesses=guess.guesses,
        guessing_since=guess.since,
    )
    return _on_best_credential(case, order, settings, now)


def _for_lost(case: Case, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    worker = case.worker
    turn = case.turn
    if turn and worker.unfinished and not worker.is_dismissed and stop_of(turn) is not Stop.OTHER:
        draft = replace(draft, text=continuation_of(turn, settings.prompt))
    if worker.went_with_server:
        if not (settings.restore and case.has_rebooted) or worker.was_left_dead or worker.is_acknowledged:
            return Declined("it went with its tmux server: `fleetview restore` brings it back")
        return _restart(case, replace(draft, is_restore=True, reason="the machine was rebooted"), settings, now)
    if worker.is_dismissed:
        return Declined("its recovery was called off")
    last = case.earlier[-1] if case.earlier else None
    if last and last.kind is OrderKind.RESTART and last.state is OrderState.FAILED and last.by == RECOVERY:
        return _after_failed_restart(case, last, draft, settings, now)
    if not settings.restart:
        return Declined("its agent died, and recovery from that is off")
    if worker.pane is None:
        return Declined(f"its pane is gone: `fleetview restore {worker.id} --yes` brings it back")
    if was_ended_on_purpose(worker.exit_status):
        return Declined(f"someone ended it ({worker.exit_status})")
    if not worker.unfinished and not case.has_prompts:
        return Declined("it has no unfinished work")
    return _restart(case, replace(draft, reason="its agent died"), settings, now)


def _after_failed_restart(case: Case, failed: Order, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    """A move has ended a living agent, so `failover` is enough to bring it back where it was."""
    if not (settings.restart or settings.failover):
        return Declined("its restart failed, and recovery from that is off")
    credential = failed.moved_from or draft.credential
    return _restart(case, replace(draft, credential=credential, reason="its restart failed"), settings, now)


def _restart(case: Case, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    obstacle = why_not_restartable(case.worker)
    if obstacle:
        return Declined(obstacle)
    own = next((place for place in case.destinations if place.credential == draft.credential), None)
    if own and own.obstacle:
        return Declined(own.obstacle)
    due_at = case.worker.ended_at or (case.turn.settled_at if case.turn else None) or now
    if draft.attempt > 1 and not draft.is_restore:
        last_ended_at = (case.earlier[-1].ended_at or 0) if case.earlier else 0
        due_at = max(due_at, last_ended_at) + timing.backoff(case, draft.attempt - 1, settings)
    order = replace(draft, kind=OrderKind.RESTART, due_at=due_at)
    return _moved(case, order, settings, now) or order


def _on_best_credential(case: Case, draft: Order, settings: Recovery, now: float) -> Order | Declined:
    """Its own as soon as that is healthy, unless it is worth moving to another."""
    moved = _moved(case, draft, settings, now)
    if moved:
        return moved
    reset = timing.reset_at(case, now)
    if reset == _NEVER:
        return Declined(f"{case.credential} is quarantined until someone releases it")
    due_at = draft.due_at or now
    if reset is not None:
        due_at = max(due_at, timing.due_after_reset(case, reset, settings))
    # A quarantine and the CLI's notice both vanish at the reset, and the time that was left after it must not.
    waiting = case.waiting
    if waiting and waiting.kind is OrderKind.CONTINUE and not timing.was_released(case):
        due_at = max(due_at, waiting.due_at or 0)
    draft = replace(draft, due_at=due_at)
    guess = timing.guessing(case, now)
    if guess is None:
        return draft
    attempt = case.opening_order.attempt if guess.guesses and case.opening_order else draft.attempt
    return replace(draft, attempt=attempt, guesses=guess.guesses, guessing_since=guess.since)


def _moved(case: Case, draft: Order, settings: Recovery, now: float) -> Order | None:
    """The order as a move to another account, if that is allowed and worth it."""
    reset = timing.reset_at(case, now)
    if not settings.failover or reset is None or reset - now <= settings.failover_after:
        return None
    target = _best_destination(case, now)
    if target is None:
        return None
    reason = f"{case.credential} is spent, and {target} is healthy"
    return replace(draft, kind=OrderKind.RESTART, credential=target, moved_from=case.credential, reason=reason)


def _best_destination(case: Case, now: float) -> str | None:
    worker = case.worker
    is_unmovable = worker.session_id is not None and worker.session_id == worker.unmovable_session
    if is_unmovable or why_not_restartable(worker):
        return None
    healthy = []
    for place in case.destinations:
        state = case.credentials.get(place.credential)
        is_allowed = place.is_in_pool and not place.obstacle and not place.objection
        if state is None or not is_allowed or state.name == case.credential:
            continue
        if not state.suspect and not case.quarantines(state.name, now):
            healthy.append(state)
    if not healthy:
        return None
    # A plan that still holds is kept, although the load has changed since, not least by that plan.
    suitable = {state.name for state in healthy} - credentials_to_avoid(healthy, worker.model, now)
    if case.waiting and case.waiting.credential in suitable:
        return case.waiting.credential
    return least_loaded(healthy, case.load, worker.model, now).name


def _within_limits(case: Case, order: Order, settings: Recovery, now: float) -> Order:
    stopped_at = (case.turn.settled_at if case.turn else None) or now
    if order.attempt > settings.attempts:
        attempts = "1 attempt" if settings.attempts == 1 else f"{settings.attempts} attempts"
        error = f"recovery gave up after {attempts}"
    elif order.guessing_since is not None and stopped_at - order.guessing_since >= timing.LONGEST_GUESSING:
        error = "recovery gave up, as the limit has not reset in 24 hours"
    else:
        return order
    attempt = min(order.attempt, settings.attempts)
    return replace(order, state=OrderState.FAILED, error=error, attempt=attempt, due_at=None, ended_at=now)
