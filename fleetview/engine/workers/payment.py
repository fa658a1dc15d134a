"""What an agent must be given so that it pays with a certain credential, and the proof that it would."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from fleetview.agents.base import Account, AccountInDoubtError
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.worker import Worker
from fleetview.core.text.match import no_such_name
from fleetview.core.text.secret_variables import is_secret_name
from fleetview.engine.context import Context
from fleetview.engine.credentials.placement import Login, folder_as_named, key_variable_for, logins_among
from fleetview.engine.credentials.reading import read_credentials
from fleetview.host.processes import DescribedProcess
from fleetview.ledger.ledger import Ledger


class Payment(Struct, frozen=True):
    """Changes to an agent's environment. It names the variable that holds a key, and never the key."""

    variables: Mapping[str, str | None]  # what to set, and with None what to unset
    keys: Mapping[str, str] = field(default_factory=dict)  # each gets the value of this process's that it names

    def applied_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        changed = {**environment, **self.variables}
        changed.update({name: os.environ[source] for name, source in self.keys.items()})
        return {name: value for name, value in changed.items() if value is not None}


class Payer:
    """Finds the way in which one worker can pay with each credential. It changes nothing."""

    def __init__(self, context: Context, ledger: Ledger, worker: Worker, environment: Mapping[str, str]) -> None:
        self._agent = context.agent(worker.agent)
        self._entries = {entry.name: entry for entry in context.settings.credentials}
        self._fingerprint = ledger.fingerprint
        self._worker = worker
        self._environment = environment
        self.credentials = read_credentials(ledger, context.settings)
        self._logins = logins_among(self.credentials, context.settings, self._agent.name)
        turn = ledger.turns.get(worker.latest_turn) if worker.latest_turn else None
        self._last_provider = turn.provider if turn else None
        self.own = self.credentials.present_name(worker.credential)

    def ways(self, credential: str | None) -> Iterator[Payment]:
        """The likeliest first. Only `refusal` can tell whether one works."""
        state = self._state(credential)
        login = self._logins.get(state.name)
        variables: dict[str, str | None] = dict.fromkeys(self._key_variables())
        variables.update(self._folder_variables(login))
        source = self._source_of_key(state, login)
        if source:
            for name in self._places_for_key(source, Payment(variables).applied_to(self._environment)):
                yield Payment(variables, {name: source})
        elif login or state.name == (self.own or ""):
            yield Payment(variables, {} if state.account_keys else self._same_keys())
        else:
            raise FleetviewError(self._why_unusable(state))

    def refusal(self, credential: str | None, payment: Payment, argv: Sequence[str], folder: str) -> str | None:
        """Why an agent that is started so would not pay with the credential."""
        state = self._state(credential)
        login = self._logins.get(state.name)
        account = self.account(credential, payment, argv, folder)
        if account and self._is_credential(account, state, login):
            return None
        if not payment.keys and self._needs_key(state):
            return self._why_unusable(state)
        if account is None or not (state.account_keys or login):
            return None
        owners = [other.name for other in self.credentials.by_name.values() if account.key in other.account_keys]
        instead = owners[0] if owners else account.label
        if payment.keys:
            return f"{self._agent.name} would ignore the key, and run on {instead}"
        return f"{self._agent.name} would run on {instead}, not on {state.name}"

    def account(self, credential: str | None, payment: Payment, argv: Sequence[str], folder: str) -> Account | None:
        """What an agent that is started so would pay with. None if that cannot be told."""
        planned = DescribedProcess(argv, payment.applied_to(self._environment), folder)
        try:
            return self._agent.account(planned, self._provider(self._state(credential)), self._fingerprint)
        except AccountInDoubtError:
            return None

    def _state(self, credential: str | None) -> CredentialState:
        name = self.credentials.present_name(credential) or self.own or ""
        state = self.credentials.get(name)
        if name == (self.own or ""):
            return state or CredentialState(name)
        if state is None:
            raise no_such_name("credential", name, self.credentials.by_name)
        if state.agent != self._agent.name:
            raise UsageError(f"{name} is a credential of {state.agent}, not of {self._agent.name}")
        return state

    def _key_variables(self) -> list[str]:
        """A provider's settings can name any variable, so the worker's own key is also sought by its value."""
        own = self._fingerprints(self._state(None))
        holders = [name for name, value in self._environment.items() if own and self._fingerprint(value) in own]
        return [*holders, *self._agent.spec.key_variables]

    def _folder_variables(self, login: Login | None) -> dict[str, str | None]:
        """A worker that is in the right folder keeps its own spelling of it."""
        variable = self._agent.spec.folder_variable
        if not (login and login.folder and variable):
            return {}
        present = self._agent.config_folder(DescribedProcess([""], self._environment, self._worker.launch.folder))
        if present and present.resolve() == login.folder.resolve():
            return {}
        home = Path(self._environment.get("HOME") or Path.home())
        named = folder_as_named(login, self._agent.spec) if home == Path.home() else str(login.folder)
        return {variable: named or None}

    def _fingerprints(self, state: CredentialState) -> set[str]:
        prefix = f"{self._agent.name}:key:"
        return {key.removeprefix(prefix) for key in state.account_keys if key.startswith(prefix)}

    def _source_of_key(self, state: CredentialState, login: Login | None) -> str | None:
        if login:
            return login.key_variable
        wanted = self._fingerprints(state)
        return next((name for name, value in os.environ.items() if wanted and self._fingerprint(value) in wanted), None)

    def _places_for_key(self, source: str, environment: Mapping[str, str]) -> list[str]:
        had = [*self._worker.launch.other_variables, *self._environment]
        places = [name for name in self._key_variables() if name in had]
        places.sort(key=lambda name: name != source)
        places.append(key_variable_for(source, self._agent.spec, environment))
        places += [name for name in had if name == source or is_secret_name(name)]
        return list(dict.fromkeys(places))

    def _keys_it_had(self) -> list[str]:
        return [name for name in self._agent.spec.key_variables if name in self._worker.launch.other_variables]

    def _same_keys(self) -> dict[str, str]:
        """Where it is not known what it paid with: the keys that it has and this process has too."""
        held = [name for name in self._keys_it_had() if name in os.environ]
        is_alive = self._worker.process is not None and self._environment.keys() >= set(held)
        return {name: name for name in held if is_alive and os.environ[name] == self._environment[name]}

    def _needs_key(self, state: CredentialState) -> bool:
        entry = self._entries.get(state.name)
        if entry:
            return entry.key_variable is not None
        return bool(self._fingerprints(state) if state.account_keys else self._keys_it_had())

    def _provider(self, state: CredentialState) -> str | None:
        """A conversation goes on with its own model, and so with that model's provider."""
        if self._last_provider:
            return self._last_provider
        for known in (self._state(None), state):
            for key in known.account_keys:
                _, is_login, provider = key.partition(f":folder:{known.folder}:")
                if is_login:
                    return provider
        return None

    def _is_credential(self, account: Account, state: CredentialState, login: Login | None) -> bool:
        if login and login.key_variable:
            return account.fingerprint == self._fingerprint(os.environ[login.key_variable])
        if account.key in state.account_keys or account.former_key in state.account_keys:
            return True
        entry = self._entries.get(state.name)
        if entry is None or login is None or login.folder is None:
            return False
        return account.folder == os.path.realpath(login.folder) and entry.provider in (None, account.provider)

    def _why_unusable(self, state: CredentialState) -> str:
        entry = self._entries.get(state.name)
        if entry and entry.key_variable:
            return f"{entry.key_variable}, which holds the key of {state.name}, is not set"
        if not self._needs_key(state):
            return f"no config folder is known that leads to {state.name}"
        return (
            f"{state.name or 'what it pays with'} is a key that was only seen, and none is stored. "
            "Name its variable as `key_variable` under [[credentials]] in the settings"
        )
