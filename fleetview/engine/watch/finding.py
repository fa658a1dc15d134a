"""Which of a pane's processes is its agent."""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.programs import is_shell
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
    for process in table.family(int(listed.pid)):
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


def find_dead_agent(listed: ListedPane, agents: Collection[Agent], is_declared: bool) -> FoundAgent | None:
    """A pane that died before it was ever seen still says what it was started with."""
    words = _program_and_arguments(listed.start_command)
    for agent in agents:
        if is_declared or (words and agent.recognise(Path(words[0]).name, words, words[0])):
            return FoundAgent(agent, None, None)
    return None


def _program_and_arguments(command: str) -> list[str]:
    try:
        words = shlex.split(command)
        if len(words) == 1:
            words = shlex.split(words[0])  # tmux quotes a command that it was given as one word
    except ValueError:
        return []
    while words and (words[0] in ("env", "exec") or "=" in words[0]):
        del words[0]
    return words
