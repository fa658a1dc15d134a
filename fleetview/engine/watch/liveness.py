"""Whether an agent's process, and the daemon that runs its turns, are still there."""

from fleetview.core.model.observation import ProcessStatus
from fleetview.engine.watch.tracked import TrackedAgent
from fleetview.host.processes import Process, is_same_process


def check_liveness(tracked: TrackedAgent, thorough: bool, now: float) -> bool:
    """Whether it has just died. Only a thorough check sees a zombie, a reused pid or a suspension."""
    was_gone = tracked.is_gone
    if not was_gone:
        _check_process(tracked, thorough, now)
    daemon_alive = _is_daemon_alive(tracked, thorough)
    if daemon_alive != tracked.liveness.daemon_alive:
        tracked.liveness.daemon_alive = daemon_alive
        tracked.has_news = True
    return tracked.is_gone and not was_gone


def _check_process(tracked: TrackedAgent, thorough: bool, now: float) -> None:
    process = tracked.process
    run = tracked.run
    if process is None or not process.has_pid() or (thorough and not process.is_alive()):
        status = ProcessStatus.GONE
        if process and not run.exit_status:
            run.exit_status = process.exit_status()
        run.died_at = run.died_at or now
    elif thorough:
        status = ProcessStatus.SUSPENDED if process.is_suspended() else ProcessStatus.ALIVE
    else:
        return
    if status is not tracked.liveness.status:
        tracked.liveness.status = status
        tracked.has_news = True


def _is_daemon_alive(tracked: TrackedAgent, thorough: bool) -> bool | None:
    """None where the agent's own process runs its turns."""
    liveness = tracked.liveness
    daemon_id = tracked.transcript.position.daemon
    if daemon_id is None:
        return None
    if liveness.daemon is None or not is_same_process(liveness.daemon.id, daemon_id):
        liveness.daemon = Process.revive(daemon_id)
        return liveness.daemon is not None
    if not liveness.daemon_alive:
        return False
    return liveness.daemon.is_alive() if thorough else liveness.daemon.has_pid()
