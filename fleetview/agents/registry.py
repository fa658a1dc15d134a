"""Finds the agents. Each is a folder here, named as the agent is, whose `agent.py` names its class as `AGENT`."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fleetview.core.text.match import no_such_name

if TYPE_CHECKING:
    from fleetview.agents.base import Agent, CliSpec


@cache
def agent_names() -> tuple[str, ...]:
    return tuple(sorted(file.parent.name for file in Path(__file__).parent.glob("*/agent.py")))


def known_agent(name: str) -> str:
    """Refuses a name that no agent has."""
    if name not in agent_names():
        raise no_such_name("agent", name, agent_names())
    return name


def spec_of(name: str) -> "CliSpec":
    """It takes a fraction of the time that the whole agent takes to import."""
    spec: CliSpec = import_module(f"{__package__}.{known_agent(name)}.spec").SPEC
    return spec


def load_agents() -> Mapping[str, "Agent"]:
    """A fresh instance of every agent, by name. Instances cache, so each thread loads its own."""
    return _Agents()


class _Agents(Mapping[str, "Agent"]):
    """An agent's package is imported when it is first looked up, because most commands need one at most."""

    def __init__(self) -> None:
        self._loaded: dict[str, Agent] = {}

    def __getitem__(self, name: str) -> "Agent":
        if name not in self._loaded:
            if name not in agent_names():
                raise KeyError(name)
            self._loaded[name] = import_module(f"{__package__}.{name}.agent").AGENT()
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(agent_names())

    def __len__(self) -> int:
        return len(agent_names())
