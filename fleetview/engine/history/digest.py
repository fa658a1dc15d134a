"""The digest of one server, without its cost."""

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.history import Digest, Failure
from fleetview.core.model.ids import turn_id, turn_number
from fleetview.engine.history.listing import turns_with_numbers
from fleetview.engine.monitor import Monitor
from fleetview.engine.usage.turns import panes_with_usage


def digest(monitor: Monitor, since: float, limit: int) -> Digest:
    socket = monitor.context.socket
    ledgers = monitor.ledgers
    completed: dict[int, None] = {}
    failed: dict[int, tuple[int, Outcome]] = {}
    for ledger in reversed(ledgers.both):
        completed.update(dict.fromkeys(ledger.history.completed_since(socket, since)))
        for number, last, outcome in ledger.history.failed_since(socket, since):
            failed.setdefault(number, (last, Outcome(outcome)))

    mended = {number for number, (_, outcome) in failed.items() if outcome is Outcome.COMPLETED}
    listed_failures = sorted(failed, key=lambda number: (number in mended, -number))[:limit]
    failures = []
    for turn in turns_with_numbers(monitor, listed_failures):
        last, outcome = failed[turn_number(turn.id) or 0]
        failures.append(Failure(turn) if turn_id(last) == turn.id else Failure(turn, turn_id(last), outcome))

    recovery, recovery_count = (ledgers.stored or ledgers.current).orders.recoveries_since(socket, since, limit)
    view = monitor.view
    return Digest(
        since=since,
        finished=tuple(turns_with_numbers(monitor, list(completed)[:limit])),
        finished_count=len(completed),
        failed=tuple(failures),
        failed_count=len(failed),
        mended_count=len(mended),
        recovery=tuple(reversed(recovery)),
        recovery_count=recovery_count,
        waiting=panes_with_usage(monitor, [pane for pane in view.panes if pane.needs_operator]),
        lost=tuple(worker for worker in view.lost if worker.needs_operator),
        working_count=len([pane for pane in view.panes if pane.state is State.WORKING]),
    )
