"""Finds the process that does an agent's work, under the scripts that launch it."""

import time

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.caches import LruCache
from fleetview.agents.toolkit.programs import is_interpreter
from fleetview.host.processes import Incarnation, Process

_LAUNCH_SECONDS = 30.0


class WorkerFinder:
    """Follows launchers down to the innermost process that the same agent recognises."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._workers: LruCache[Incarnation, Process] = LruCache()

    def under(self, outermost: Process) -> Process:
        """The worker, which is `outermost` itself where there is no launcher."""
        known = self._workers.get(outermost.incarnation)
        if known is not None and known.has_pid():
            return known
        worker = outermost
        while _may_be_launcher(worker):
            child = self._launched_by(worker)
            if child is None:
                break
            worker = child
        # A young script may be a launcher whose child is still to come, and a blank process is in the midst of `exec`.
        is_final = worker.argv and worker.environment and not _may_be_launcher(worker)
        if is_final or time.time() - worker.id.started_at > _LAUNCH_SECONDS:
            self._workers.put(outermost.incarnation, worker)
        return worker

    def chain(self, outermost: Process) -> list[Process]:
        """A process and each that it has relaunched itself as, for a CLI whose launchers are not all scripts."""
        chain = [outermost]
        while child := self._launched_by(chain[-1]):
            chain.append(child)
        return chain

    def _launched_by(self, parent: Process) -> Process | None:
        mode = self._mode_of(parent)
        if mode is None:
            return None
        for child in parent.children():
            if child.is_alive() and self._mode_of(child) is mode:
                return child
        return None

    def _mode_of(self, process: Process) -> Mode | None:
        return self._agent.recognise(process.name, process.argv, process.executable)


def _may_be_launcher(process: Process) -> bool:
    return bool(process.argv) and is_interpreter(process.argv[0])
