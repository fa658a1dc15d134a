"""What every part of one engine works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fleetview.agents.base import Agent
from fleetview.agents.registry import load_agents
from fleetview.core.text.match import no_such_name
from fleetview.core.text.redact import Redactor
from fleetview.host.tmux import Server
from fleetview.settings.rules import Rules
from fleetview.settings.schema import Settings


@dataclass(frozen=True, slots=True)
class Kit:
    server: Server
    settings: Settings
    agents: Mapping[str, Agent] = field(default_factory=load_agents)
    rules: Rules = field(default_factory=Rules)
    secrets: Redactor = field(default_factory=Redactor)

    def agent(self, name: str) -> Agent:
        """By a name that a user typed."""
        if name not in self.agents:
            raise no_such_name("agent", name, self.agents)
        return self.agents[name]
