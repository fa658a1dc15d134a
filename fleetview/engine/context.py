"""What every part of one engine works with."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from fleetview.agents.registry import known_agent, load_agents
from fleetview.core.model.errors import UsageError
from fleetview.core.model.recovery import Recovery
from fleetview.host.clock import Clock
from fleetview.host.tmux import Server
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import user_rule_files
from fleetview.settings.schema import Settings

if TYPE_CHECKING:
    from fleetview.agents.base import Agent
    from fleetview.engine.intake import Intake
    from fleetview.settings.rules import Rules


class Context:
    """One tmux server, and the user's settings and rules. Its parts cache, so each thread has its own.

    A command that only reads another process's verdicts needs no agent, no rule and no intake. So each of them is
    imported when it is first used.
    """

    def __init__(
        self, server: Server, settings: Settings, read_only: bool = False, warn: Callable[[str], object] | None = None
    ) -> None:
        self.server = server
        self.socket = server.socket
        self.settings = settings
        self.read_only = read_only
        self.warn = warn or _ignore  # is told of trouble that does not stop a call
        self.clock = Clock()
        self._ledger: Ledger | None = None
        self.agents = load_agents()
        has_own_prompt = settings.recovery.prompt != Recovery().prompt
        if has_own_prompt and self.intake.own_secrets_in(settings.recovery.prompt):
            raise UsageError("`recovery.prompt` in the settings holds a secret, which each order would store")

    @cached_property
    def rules(self) -> "Rules":
        from fleetview.settings.rules import Rules

        return Rules()

    @cached_property
    def intake(self) -> "Intake":
        from fleetview.engine.intake import Intake

        return Intake(self.server, lambda: self._ledger)

    def use_ledger(self, ledger: Ledger) -> None:
        """The intake learns from it the secrets of dead agents, and those that another process has read."""
        self._ledger = ledger

    def check_rules(self) -> None:
        """Fails if the user's own screen rules have a mistake."""
        if user_rule_files():
            self.rules.check()

    def agent(self, name: str) -> "Agent":
        """By a name that a user typed."""
        return self.agents[known_agent(name)]

    def require_actions(self) -> None:
        if self.read_only:
            raise UsageError("--read-only forbids every action")


def _ignore(_warning: str) -> None:
    """For a caller that reads the view's own `stale` and `ledger_trouble`."""
