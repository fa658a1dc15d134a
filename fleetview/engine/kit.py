"""What every part of one engine works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fleetview.agents.base import Agent
from fleetview.agents.registry import load_agents
from fleetview.core.likeness import unknown
from fleetview.core.secrecy import Secrets
from fleetview.engine.rules import Rules
from fleetview.engine.settings import Settings
from fleetview.host.tmux import Server


@dataclass(frozen=True, slots=True)
class Kit:
    server: Server
    settings: Settings
    agents: Mapping[str, Agent] = field(default_factory=load_agents)
    rules: Rules = field(default_factory=Rules)
    secrets: Secrets = field(default_factory=Secrets)

    def agent(self, name: str) -> Agent:
        """By a name that a user typed."""
        if name not in self.agents:
            raise unknown("agent", name, self.agents)
        return self.agents[name]
