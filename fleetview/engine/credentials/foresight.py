"""What an agent would really pay with if it were started. Its options and settings can outrank what `run` sets."""

import os

from msgspec.structs import replace

from fleetview.agents.base import Account, AccountInDoubtError, Agent
from fleetview.core.credentials.health import blocking
from fleetview.core.model.credential import CredentialState
from fleetview.engine.credentials.account_ids import prepare_account_id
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
        self._context = monitor.context
        self._ledger = monitor.ledgers.writer()
        with self._ledger.transaction():
            self._store = CredentialStore(self._ledger, monitor.context)

    def confirm(self, plan: LaunchPlan) -> LaunchPlan:
        """The plan under the name of the credential that will pay, as far as that can be told."""
        account = self._account(plan)
        if account is None:
            return plan
        if plan.copied_variables:
            # The watcher may lack the key's variable, and would then make up a name for the key.
            with self._ledger.transaction():
                CredentialStore(self._ledger, self._context).register(
                    account, self._agent.name, self._context.clock.now()
                )
        return replace(plan, credential=self._find(account).name)

    def obstacle(self, login: Login, plan: LaunchPlan, model: str | None) -> str | None:
        """Why a plan must not be carried out: its key would be ignored, or its work would go to a spent credential."""
        account = self._account(plan)
        if account is None:
            return None
        instead = self._find(account)
        if instead.name == plan.credential:
            return None
        if blocking(instead, model, self._context.clock.now()):
            return f"{self._agent.name} would run on {instead.name}, which is quarantined"
        if login.key_variable and account.fingerprint != self._ledger.fingerprint(os.environ[login.key_variable]):
            return f"{self._agent.name} would ignore the key, and run on {instead.name}"
        return None

    def quarantine_on(self, plan: LaunchPlan, model: str | None) -> str | None:
        """For a plan that chooses no credential: why the one that it would get cannot take work."""
        account = self._account(plan)
        state = self._find(account) if account else None
        if state and blocking(state, model, self._context.clock.now()):
            return f"{self._agent.name} would run on {state.name}, which is quarantined"
        return None

    def _find(self, account: Account) -> CredentialState:
        return self._store.find(account, self._context.clock.now())

    def _account(self, plan: LaunchPlan) -> Account | None:
        try:
            account = self._agent.account(planned_process(plan), None, self._ledger.fingerprint)
        except AccountInDoubtError:
            return None
        if account:
            prepare_account_id(self._ledger, account)
        return account
