"""How a new watcher takes up the runs that the last one left in the ledger."""

from fleetview.core.model.checkpoint import Checkpoint, Run
from fleetview.core.model.ids import ProcessId
from fleetview.core.model.inputs import Reloaded
from fleetview.core.model.launch import Launch
from fleetview.core.model.turn_state import TurnState
from fleetview.core.model.view import Pane
from fleetview.core.model.worker import Worker
from fleetview.core.turns.step import step
from fleetview.engine.context import Context
from fleetview.engine.watch.tracked import CredentialUse, LastCapture, Stored, TrackedAgent, TranscriptReading
from fleetview.engine.watch.workers import give_arguments
from fleetview.host.liveness import is_alive
from fleetview.host.machine import could_have_seen
from fleetview.host.processes import Process
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.runs import RunRow


def restore_runs(context: Context, ledger: Ledger) -> list[TrackedAgent]:
    """Use it inside a transaction. The runs of a machine whose processes cannot be seen from here are left alone."""
    for row in ledger.runs.of_unknown_machine(context.socket):
        if _is_from_here(row):
            ledger.runs.claim(row)

    rows = ledger.runs.of_server(context.socket)
    panes = ledger.runs.verdicts(row.id for row in rows)
    restored = []
    for row in rows:
        tracked = restore_run(context, row, panes.get(row.id))
        _take_worker(tracked, ledger.workers.get(row.worker))
        reload_turns(ledger, tracked)
        restored.append(tracked)
    return restored


def reload_turns(ledger: Ledger, tracked: TrackedAgent) -> None:
    pointers = tracked.state.pointers
    turns = ledger.turns.changeable(tracked.stored.run_id or 0, pointers.current, pointers.latest)
    tracked.state, _ = step(tracked.state, Reloaded(tuple(turns)))
    tracked.has_news = True


def is_server_alive(identity: str) -> bool:
    """A tmux server's identity is its pid and its start, joined by a dash."""
    pid, _, started_at = identity.partition("-")
    if not pid.isdigit() or not started_at.isdigit():
        return False
    return is_alive(ProcessId(int(pid), float(started_at)))


def _is_from_here(row: RunRow) -> bool:
    """Format 1 did not record the machine. A container must not take its host's runs, or it would find them dead."""
    if row.checkpoint is None or is_server_alive(row.server):
        return True
    return could_have_seen(row.checkpoint.run.first_seen)


def _take_worker(tracked: TrackedAgent, worker: Worker | None) -> None:
    tracked.stored.worker = worker
    if worker and worker.run == tracked.stored.run_id:
        give_arguments(tracked, worker)
        if worker.launch != Launch():
            tracked.launch = worker.launch


def restore_run(context: Context, row: RunRow, pane: Pane | None) -> TrackedAgent:
    """Without a checkpoint, only the pane is known. Whichever agent is found there takes the run over."""
    is_damaged = row.checkpoint is None or row.agent not in context.agents
    checkpoint = row.checkpoint or Checkpoint(Run(row.server, row.pane, "", row.agent, first_seen=0.0))
    run = checkpoint.run
    process = Process.revive(run.process) if run.process else None
    return TrackedAgent(
        agent=context.agents.get(row.agent, context.agents["generic"]),
        run=run,
        process=process,
        name=pane.name if pane else "",
        is_damaged=is_damaged,
        unstored_secrets=context.intake.learn_process(process) if process else set(),
        state=TurnState((), checkpoint.pointers, checkpoint.history, None, checkpoint.model, checkpoint.provider),
        screen=LastCapture(prompted_at=checkpoint.prompted_at),
        transcript=TranscriptReading(checkpoint.position),
        credentials=CredentialUse(dict(checkpoint.credentials), kept=checkpoint.kept_account),
        stored=Stored(row.id, row.checkpoint_hash, pane),
    )
