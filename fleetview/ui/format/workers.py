"""What has become of a worker, in a few words."""

from fleetview.core.model.worker import Worker, WorkerState


def fate(worker: Worker) -> str:
    if worker.state is WorkerState.RUNNING:
        return f"in {worker.target}" if worker.target else ""
    if worker.state is WorkerState.CLOSED:
        return "closed by an operator" if worker.is_closed_by_order else "the agent has exited"
    cause = "went with its tmux server" if worker.went_with_server else "its process has gone"
    if worker.exit_status:
        cause += f" ({worker.exit_status})"
    return f"work unfinished: {cause}" if worker.unfinished else cause
