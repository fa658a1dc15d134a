"""What every part of one engine works with."""

from collections.abc import Callable, Mapping
from functools import cached_property

from fleetview.agents.base import Agent
from fleetview.agents.registry import load_agents
from fleetview.core.model.errors import UsageError
from fleetview.core.text.match import no_such_name
from fleetview.engine.intake import Intake
from fleetview.host.clock import Clock
from fleetview.host.tmux import Server
from fleetview.settings.rules import Rules
from fleetview.settings.schema import Settings


class Context:
    """One tmux server, and the user's settings and rules. Its parts cache, so each thread has its own."""

    def __init__(
        self, server: Server, settings: Settings, read_only: bool = False, warn: Callable[[str], object] | None = None
    ) -> None:
        self.server = server
        self.socket = server.socket
        self.settings = settings
        self.read_only = read_only
        self.warn = warn or _ignore  # is told of trouble that does not stop a call
        self.clock = Clock()
        self.rules = Rules()
        self.intake = Intake(server)
        if self.intake.own_secrets_in(settings.recovery.prompt):
            raise UsageError("`recovery.prompt` in the settings holds a secret, which each order would store")

    @cached_property
    def agents(self) -> Mapping[str, Agent]:
        """A command that only reads another process's verdicts never needs them."""
        return load_agents()

    def agent(self, name: str) -> Agent:
        """By a name that a user typed."""
        if name not in self.agents:
            raise no_such_name("agent", name, self.agents)
        return self.agents[name]

    def require_actions(self) -> None:
        if self.read_only:
            raise UsageError("--read-only forbids every action")


def _ignore(_warning: str) -> None:
    """For a caller that reads the view's own `stale` and `ledger_trouble`."""
