"""The names that operators give to workers."""

import re

from fleetview.core.model.errors import UsageError
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.status.naming import LONGEST_NAME
from fleetview.core.text.format import one_line
from fleetview.engine.monitor import Monitor
from fleetview.engine.order_writer import OrderWriter
from fleetview.engine.read.workers import as_shown, await_worker
from fleetview.engine.workers.seats import pane_control

_ID = re.compile(r"[%t]\d+")  # a name such as w1 is no trouble, because a worker's id is tried last


def rename(monitor: Monitor, worker: Worker, typed: str) -> Worker:
    """A worker in a pane takes its name from that pane, so the pane's option is set too."""
    name = as_name(monitor, typed)
    ledger = monitor.ledgers.writer()
    with ledger.transaction():
        if name != worker.name:
            require_free_name(monitor, name)
        if worker.pane:
            pane_control(monitor.context).set_option(worker.pane, "@fleetview-name", name)
        OrderWriter(ledger, monitor.context.socket, monitor.context.clock.now()).change_worker(worker.id, name=name)
    renamed = await_worker(monitor, worker.id, lambda _, pane: pane is None or pane.name == name)
    return as_shown(monitor, [renamed])[0]


def reads_as_id(name: str) -> bool:
    return _ID.fullmatch(name) is not None


def as_name(monitor: Monitor, typed: str) -> str:
    name = typed.strip()
    if not name or name != one_line(name, LONGEST_NAME):
        raise UsageError(f"a name is 1 to {LONGEST_NAME} printable characters on one line, with single spaces")
    if reads_as_id(name):
        raise UsageError(f"{name!r} would be taken for an id")
    if monitor.context.intake.text(name) != name:
        raise UsageError("that name holds a secret")
    return name


def names_in_use(monitor: Monitor) -> set[str]:
    """A lost worker keeps its name for as long as it may come back."""
    workers = monitor.ledgers.writer().workers
    running = workers.in_state(monitor.context.socket, WorkerState.RUNNING)
    names = {worker.name for worker in (*running, *monitor.view.lost)}
    return names | {pane.name for pane in monitor.view.panes}


def require_free_name(monitor: Monitor, name: str) -> None:
    if name in names_in_use(monitor):
        raise UsageError(f"a worker is called {name!r} already: choose another name, or close that one")


def free_name(monitor: Monitor, wanted: str) -> str:
    taken = names_in_use(monitor)
    stem = one_line(monitor.context.intake.text(wanted), 60)
    if reads_as_id(stem):
        stem = f"agent-{stem}"
    numbered = (f"{stem}-{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (stem, *numbered) if name not in taken)
