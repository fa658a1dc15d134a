"""A worker's changes: what differs in its checkout from the commit at which it started."""

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.core.model.changes import ChangeSet, StartPoint
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.engine.monitor import Monitor
from fleetview.host.clock import Deadline
from fleetview.host.git.checkout import Checkout, checkout_of, start_point
from fleetview.host.git.comparison import Comparison, commit_at, comparison_of

TIMEOUT = 20.0
"""For all the calls of git that one answer takes. A host has 30 s to answer."""

_SHORT_COMMIT_ID = 8


class Base(NamedTuple):
    """The commit that a checkout is compared with."""

    commit: str  # empty before the first
    words: str
    doubts: tuple[str, ...] = ()


def changes_of_worker(monitor: Monitor, worker: Worker, with_hunks: bool) -> ChangeSet:
    if not worker.cwd or not Path(worker.cwd).is_dir():
        raise FleetviewError(f"the folder of {worker.name}, {worker.cwd or 'which is unknown'}, is not there")
    checkout = checkout_of(worker.cwd)
    if checkout is None:
        advice = "`fleetview changes TURN` lists what one of its turns wrote"
        raise FleetviewError(f"{worker.name} works in {worker.cwd}, which is in no git repository; {advice}")
    deadline = monitor.context.clock.deadline(TIMEOUT)
    with comparison_of(checkout, deadline) as comparison:
        base = base_of(start_of(monitor, worker), checkout, comparison, deadline)
        changes = comparison.since(base.commit, with_hunks)
    notes = (*base.doubts, *changes.notes)
    if worker.state is not WorkerState.RUNNING:
        notes += (f"{worker.name} has ended. These are the files as they are now, with whatever was done since.",)
    return replace(changes, basis=base.words, notes=notes)


def start_of(monitor: Monitor, worker: Worker) -> StartPoint:
    """Where none was recorded, only its time is known."""
    if worker.start:
        return worker.start
    times = [ledger.workers.first_seen(worker.id) for ledger in monitor.ledgers.both]
    times.append(worker.process.started_at + 1 if worker.process else None)  # that one is rounded down
    return StartPoint(min(filter(None, times), default=monitor.context.clock.now()))


def base_of(start: StartPoint, checkout: Checkout, comparison: Comparison, deadline: Deadline) -> Base:
    """A worker that has moved to another checkout, or was not seen to start, is looked up in the reflog now."""
    if start.checkout != str(checkout.top) or start.commit is None:
        start = start_point(str(checkout.top), start.at, deadline.clock.now())
    commit = commit_at(checkout, start.at, deadline) if start.commit is None else start.commit
    if not comparison.has_commit(commit):
        doubt = f"The commit at which it started, {_short(commit)}, is no longer in the repository."
        return Base(commit_at(checkout, None, deadline), "since HEAD", (doubt,))
    if not commit:
        return Base(commit, "since before the first commit")
    if start.is_guess:
        doubt = "No reflog says at which commit it started, so its earlier commits are missing."
        return Base(commit, f"since {_short(commit)}, at which it was first seen", (doubt,))
    return Base(commit, f"since {_short(commit)}, at which it started")


def _short(commit: str) -> str:
    return commit[:_SHORT_COMMIT_ID]
