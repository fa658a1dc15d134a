"""The call `changes`: from a name to a worker or a turn, and from there to changes that are fit to show."""

from msgspec.structs import replace

from fleetview.core.changes.edits import without_hunks
from fleetview.core.changes.hunks import all_cut_short
from fleetview.core.model.changes import ChangeSet
from fleetview.core.model.checkpoint import Run
from fleetview.core.model.ids import Ref, turn_number
from fleetview.core.model.worker import Worker
from fleetview.engine.changes.turns import changes_of_turn
from fleetview.engine.changes.workers import changes_of_worker
from fleetview.engine.monitor import Monitor
from fleetview.engine.resolve import find_turn, find_worker, name_in

# Characters of hunks. With every one escaped, they still fit in one message from a host.
_LONGEST_DIFF = 4_000_000
_LONGEST_OF_ONE_FILE = 1_000_000


def read_changes(monitor: Monitor, subject: Ref, with_hunks: bool) -> ChangeSet:
    name = name_in(subject)
    if _names_turn(monitor, subject):
        turn = find_turn(monitor, name.strip())
        run = _run_of(monitor.ledgers.current.workers.get(turn.worker))
        changes = changes_of_turn(monitor.context, turn, run)
    else:
        worker = find_worker(monitor, name)
        run = _run_of(worker)
        changes = changes_of_worker(monitor, worker, with_hunks)
    return monitor.context.intake.changes(run, _bounded(changes, with_hunks))


def _names_turn(monitor: Monitor, subject: Ref) -> bool:
    word = subject.name.strip()
    if subject.is_worker or turn_number(word) is None:
        return False
    is_pane_name = any(pane.name == word for pane in monitor.view.panes)
    return not is_pane_name or monitor.ledgers.turn(word) is not None


def _run_of(worker: Worker | None) -> Run:
    """Only its process matters, whose environment has the secrets. The ledger has the fingerprints of a dead one's."""
    return Run("", "", "", "", 0.0, process=worker.process if worker else None)


def _bounded(changes: ChangeSet, with_hunks: bool) -> ChangeSet:
    if with_hunks:
        return replace(changes, files=all_cut_short(changes.files, _LONGEST_DIFF, _LONGEST_OF_ONE_FILE))
    return replace(changes, files=without_hunks(changes.files))
