"""The accounts of credentials that no agent uses at the moment. Without its id, one could be spent elsewhere unseen."""

import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from fleetview.agents.base import Account, AccountInDoubtError, Agent
from fleetview.core.credentials.meters import has_news
from fleetview.core.credentials.names import ChosenName
from fleetview.core.model.credential import CredentialState
from fleetview.engine.context import Context
from fleetview.engine.credentials.account_ids import account_id
from fleetview.engine.credentials.reading import chosen_names, read_credentials
from fleetview.engine.credentials.store import CredentialStore
from fleetview.host.processes import DescribedProcess
from fleetview.ledger.ledger import Ledger
from fleetview.settings.schema import NamedCredential


def identify_unattended(context: Context, ledger: Ledger, for_agent: str | None = None) -> bool:
    """Look at their files, and store what has changed. Returns whether anything has. Call it outside a transaction.

    `for_agent` leaves out those that have no bearing on a choice for that agent, and so saves importing their adapters.
    """
    in_use = ledger.workers.credentials_in_use()
    entries = {entry.name: entry for entry in context.settings.credentials}
    chosen = {entry.name: entry for entry in chosen_names(ledger, context.settings)}
    states = read_credentials(ledger, context.settings).by_name.values()
    changed = {}
    for state in _bearing_on(for_agent, states) if for_agent else states:
        name = state.name
        is_due = state.account is None or name not in in_use
        account = _account_of(context, ledger, state, entries.get(name), chosen.get(name)) if is_due else None
        if account is None:
            continue
        has_new_meters = has_news(state.meters, account.meters, context.clock.now())
        if has_new_meters or _is_news(state, account, account_id(ledger, account)):
            changed[name] = account
    if not changed:
        return False
    with ledger.transaction():
        store = CredentialStore(ledger, context)
        for name, account in changed.items():
            store.identify(name, account, context.clock.now())
    return True


def _bearing_on(agent: str, states: Collection[CredentialState]) -> list[CredentialState]:
    """Its own, and those of other CLIs that have the same account or a quarantine that may turn out to be its own."""
    accounts = {state.account for state in states if state.agent == agent and state.account}
    return [state for state in states if state.agent == agent or state.account in accounts or state.quarantines]


def _is_news(state: CredentialState, account: Account, found: str | None) -> bool:
    if found is None:
        return state.is_only_named and state.account is not None
    # An agent that was seen with this key has shown where it is sent, which this process can only suppose.
    was_seen = account.fingerprint and state.account and account.key in state.account_keys
    return found != state.account and not was_seen


def _account_of(
    context: Context, ledger: Ledger, state: CredentialState, entry: NamedCredential | None, chosen: ChosenName | None
) -> Account | None:
    """What an agent would pay with if it were started under the credential, provided that is the credential."""
    agent = context.agents.get(state.agent or "") if entry or state.folder else None
    if agent is None or not agent.spec.program:
        return None
    try:
        for environment in _environments(agent, state, entry):
            process = DescribedProcess([agent.spec.program], environment, str(Path.home()))
            account = _ask(agent, process, entry.provider if entry and entry.provider else _provider(state), ledger)
            if account and (account.key in state.account_keys or (chosen and chosen.stands_for(account.key))):
                return account
    except Exception as error:
        # One bad file must not stop the rest. An agent that runs on it reports the fault.
        logging.getLogger(__name__).info("the account of %s could not be read: %s", state.name, type(error))
    return None


def _ask(agent: Agent, process: DescribedProcess, provider: str | None, ledger: Ledger) -> Account | None:
    try:
        return agent.account(process, provider, ledger.fingerprint)
    except AccountInDoubtError:
        return None


def _environments(agent: Agent, state: CredentialState, entry: NamedCredential | None) -> Iterator[dict[str, str]]:
    spec = agent.spec
    environment = {name: value for name, value in os.environ.items() if name not in spec.key_variables}
    folder = Path(entry.folder).expanduser().absolute() if entry and entry.folder else state.folder
    if folder and spec.folder_variable:
        environment.pop(spec.folder_variable, None)
        is_default = Path(folder).resolve() == (Path.home() / spec.default_folder).resolve()
        # Naming the default folder is not the same as naming none.
        if state.folder_as_named or not is_default:
            environment[spec.folder_variable] = str(folder)
    if entry is None or entry.key_variable is None:
        yield environment
        return

    key = os.environ.get(entry.key_variable)
    if not key or not spec.key_variables:
        return
    if spec.choose_key_variable:
        yield {**environment, spec.choose_key_variable(environment): key}
        return
    variable = entry.key_variable if entry.key_variable in spec.key_variables else spec.key_variables[0]
    yield {**environment, variable: key}
    if spec.folder_variable:
        # A login in the folder may outrank the variable, until `run` adds options. The key is the same without it.
        yield {**environment, variable: key, spec.folder_variable: os.devnull}


def _provider(state: CredentialState) -> str | None:
    """For a CLI that keeps a login for each provider in one folder."""
    for key in state.account_keys:
        _, is_login, provider = key.partition(f":folder:{state.folder}:")
        if is_login:
            return provider
    return None
