"""Which of a pane's processes is its agent."""

import shlex
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Agent, Mode
from fleetview.agents.toolkit.programs import is_shell
from fleetview.host.panes import ListedPane
from fleetview.host.processes import Process, ProcessTable

_STARTING = 5.0  # a shim of any language may still `exec` at this age


class Found(NamedTuple):
    agent: Agent
    process: Process | None  # None if it was dead when first seen
    mode: Mode | None  # None if only a pane option says that it is this agent

    @property
    def is_wrapper(self) -> bool:
        """No CLI is a shell script. One that bears its name may set another account, and then start it or become it."""
        return self.process is not None and self.mode is not None and is_shell(self.process)

    def is_provisional(self, now: float) -> bool:
        """Whether a later search may know better. In the middle of an `exec`, a process shows no environment."""
        if (process := self.process) is None:
            return False
        is_blank = not (process.argv and process.environment)
        return is_blank or self.is_wrapper or now - process.id.started_at < _STARTING


def living_agent(listed: ListedPane, agents: Collection[Agent], is_declared: bool, table: ProcessTable) -> Found | None:
    """The outermost, so that an agent which another one has started is never the pane's."""
    for process in table.family(int(listed.pid)):
        for agent in agents:
            found = _as(agent, process)
            if found.is_wrapper:
                inside = (_as(agent, member) for member in table.family(process.pid))
                return next((one for one in inside if one.mode and not one.is_wrapper), found)
            if found.mode or is_declared:
                return found
    return None


def _as(agent: Agent, process: Process) -> Found:
    return Found(agent, process, agent.recognise(process.name, process.argv, process.executable))


def dead_agent(listed: ListedPane, agents: Collection[Agent], is_declared: bool) -> Found | None:
    """A pane that died before it was ever seen still says what it was started with."""
    words: list[str] = []
    with suppress(ValueError):
        words = shlex.split(listed.start_command)
        words = shlex.split(words[0]) if len(words) == 1 else words
    while words and (words[0] in ("env", "exec") or "=" in words[0]):
        del words[0]
    for agent in agents:
        if is_declared or (words and agent.recognise(Path(words[0]).name, words, words[0])):
            return Found(agent, None, None)
    return None
