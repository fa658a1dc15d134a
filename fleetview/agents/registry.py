"""Finds the agents. Each is a folder here whose `agent.py` names its class as `AGENT`."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from fleetview.agents.base import Agent


def load_agents() -> Mapping[str, Agent]:
    """A fresh instance of every agent, by name. Instances cache, so each thread loads its own."""
    agents = {}
    for file in sorted(Path(__file__).parent.glob("*/agent.py")):
        module = import_module(f"{__package__}.{file.parent.name}.agent")
        agent: Agent = module.AGENT()
        agents[agent.name] = agent
    return agents
