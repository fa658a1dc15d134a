"""What an agent would really pay with if it were started. Its options and settings can outrank what `run` sets."""

import os

from fleetview.agents.base import Account, AccountInDoubtError, Agent
from fleetview.core.credentials.health import blocking
from fleetview.engine.credentials.placement import Login
from fleetview.engine.credentials.store import CredentialStore
from fleetview.engine.fleet import LaunchPlan
from fleetview.engine.monitor import Monitor
from fleetview.host.processes import DescribedProcess


def planned_process(plan: LaunchPlan) -> DescribedProcess:
    return DescribedProcess(plan.argv, plan.environment(os.environ), plan.folder or os.path.realpath("."))


class Foresight:
    """Judges the plans for one agent."""

    def __init__(self, monitor: Monitor, agent: Agent) -> None:
        self._agent = agent
        self._clock = monitor.context.clock
        self._ledger = monitor.ledgers.writer()
        with self._ledger.transaction():
            self._store = CredentialStore(self._ledger, monitor.context)

    def credential_of(self, plan: LaunchPlan) -> str:
        """Where there is no telling, the plan's own."""
        account = self._account(plan)
        return self._store.find(account).name if account else plan.credential

    def obstacle(self, login: Login, plan: LaunchPlan, model: str | None) -> str | None:
        """Why a plan must not be carried out: its key would be ignored, or its work would go to a spent credential."""
        account = self._account(plan)
        if account is None:
            return None
        instead = self._store.find(account)
        if instead.name == plan.credential:
            return None
        if blocking(instead, model, self._clock.now()):
            return f"{self._agent.name} would run on {instead.name}, which is quarantined"
        if login.key_variable and account.fingerprint != self._ledger.fingerprint(os.environ[login.key_variable]):
            return f"{self._agent.name} would ignore the key, and run on {instead.name}"
        return None

    def _account(self, plan: LaunchPlan) -> Account | None:
        try:
            return self._agent.account(planned_process(plan), None, self._ledger.fingerprint)
        except AccountInDoubtError:
            return None
