"""Which of a pane's processes is its agent."""

from collections.abc import Collection
from typing import NamedTuple

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.programs import Command, is_shell
from fleetview.engine.watch.start_command import StartCommand, restore_arguments
from fleetview.host.panes import ListedPane
from fleetview.host.processes import Process, ProcessTable

_STARTING = 5.0  # a shim of any language may still `exec` at this age


class FoundAgent(NamedTuple):
    """An agent in a pane."""

    agent: Agent
    process: Process | None  # None if it was dead when first seen
    mode: Mode | None  # None if only a pane option says that it is this agent

    @property
    def is_wrapper(self) -> bool:
        """No CLI is a shell script. One with its name may set another credential, and then start it or become it."""
        return self.process is not None and self.mode is not None and is_shell(self.process)

    def may_be_wrapper(self, now: float) -> bool:
        """Whether a later search may know better."""
        process = self.process
        if process is None:
            return False
        is_in_exec = not process.argv or not process.environment
        return is_in_exec or self.is_wrapper or now - process.id.started_at < _STARTING


def find_living_agent(
    listed: ListedPane, agents: Collection[Agent], is_declared: bool, table: ProcessTable
) -> FoundAgent | None:
    """The outermost, so that an agent which another one has started is never the pane's."""

    def is_passed_over(process: Process) -> bool:
        restore_arguments(process, listed)
        return not is_declared and _is_chore(process, agents)

    for process in table.family(int(listed.pid), skip=is_passed_over):
        for agent in agents:
            found = _taken_as(agent, process)
            if found.is_wrapper:
                return _inside_wrapper(agent, process, table) or found
            if found.mode or is_declared:
                return found
    return None


def _inside_wrapper(agent: Agent, wrapper: Process, table: ProcessTable) -> FoundAgent | None:
    for process in table.family(wrapper.pid):
        found = _taken_as(agent, process)
        if found.mode and not found.is_wrapper:
            return found
    return None


def _taken_as(agent: Agent, process: Process) -> FoundAgent:
    return FoundAgent(agent, process, agent.recognise(process.name, process.argv, process.executable))


def _is_chore(process: Process, agents: Collection[Agent]) -> bool:
    """Whether it is one of the CLIs, doing something else. What it starts, such as a daemon, is not the pane's."""
    command = Command.parse(process.argv, process.name)
    if not command.arguments or is_shell(process):
        return False
    for agent in agents:
        if agent.recognise(process.name, [command.path], process.executable):
            return _taken_as(agent, process).mode is None
    return False


def find_dead_agent(listed: ListedPane, agents: Collection[Agent], is_declared: bool) -> FoundAgent | None:
    """A pane that died before it was ever seen still says what it was started with."""
    command = StartCommand.of(listed)
    for agent in agents:
        mode = command.mode_of(agent)
        if is_declared or mode:
            return FoundAgent(agent, None, mode)
    return None
