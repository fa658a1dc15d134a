"""Which credential opencode uses for a provider. The two generations rank their sources differently.

- opencode 1: a key in the settings, then the login in `auth.json`, then the provider's variable.
- opencode 2: the login in the database, then the provider's variable, then a key in the settings.

Where the credential is in doubt there is none, so that nothing healthy is quarantined.
"""

import re
from contextlib import suppress
from pathlib import Path

from fleetview.agents.base import Account, Fingerprint, TranscriptError
from fleetview.agents.opencode.database import open_database
from fleetview.agents.opencode.runner import Runner, data_home
from fleetview.agents.opencode.settings import AccountInDoubtError, configured_endpoint, configured_key
from fleetview.agents.toolkit.accounts import folder_account, key_account, sole_provider
from fleetview.agents.toolkit.holders import stored_login_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process

_AGENT = "opencode"
_COMMON_PROVIDERS = ("anthropic", "google", "openai", "opencode", "openrouter")
_OTHER_KEY_VARIABLES = {"google": ("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY")}
_MAY_CHOOSE_AN_ACCOUNT = re.compile(r".*_(KEY|TOKEN)|(AWS|AZURE|GOOGLE|VERTEX)_.*")


class AccountFinder:
    """Finds the credential of one pane. `project` is the pane's folder, which a shared server is not in."""

    def __init__(self, runner: Runner, project: Path, fingerprint: Fingerprint) -> None:
        self._runner = runner
        self._process = runner.process
        self._project = project
        self._fingerprint = fingerprint

    def find(self, provider: str | None) -> Account | None:
        home = data_home(self._process)
        if home is None or self._may_lack_its_server():
            return None
        try:
            return self._of_server(home, provider) if self._runner.is_server else self._of_pane(home, provider)
        except (AccountInDoubtError, TranscriptError):
            return None

    def _may_lack_its_server(self) -> bool:
        """A pane of opencode 2's pays for nothing itself, so its own environment and files say nothing."""
        if not self._runner.is_guess:
            return False
        with suppress(TranscriptError), open_database(self._runner.database or "") as database:
            return database.v2 is not None
        return False

    def _of_pane(self, home: Path, provider: str | None) -> Account | None:
        logins_in_environment = JsonObject.parse(self._process.environment.get("OPENCODE_AUTH_CONTENT"))
        logins = logins_in_environment or JsonObject.load(home / "opencode/auth.json")
        provider = provider or self._sole_provider(logins.names())
        if provider is None:
            return None
        secret = configured_key(self._runner, self._project, provider)
        if secret and logins.text(provider, "type") == "oauth":
            return None  # The plugin behind such a login may put its own token in place of the key.
        if secret:
            return self._key(secret, provider)
        if provider in logins_in_environment:
            secret = logins.text(provider, "key") or logins.text(provider, "refresh")
            return self._key(secret, provider) if secret else None
        if provider in logins:
            holder = self._holder(provider, logins.child(provider))
            return _login(home, provider, logins.text(provider, "accountId") or None, holder)
        return self._without_login(home, provider, _key_in_variable(self._process, provider))

    def _of_server(self, home: Path, provider: str | None) -> Account | None:
        with open_database(self._runner.database or "") as database:
            logins = database.v2.logins() if database.v2 else {}
        provider = provider or self._sole_provider(list(logins))
        if provider is None:
            return None
        if provider in logins:
            login_id, login = logins[provider]
            return _login(home, provider, login_id, self._holder(provider, login))
        secret = _key_in_variable(self._process, provider) or configured_key(self._runner, self._project, provider)
        return self._without_login(home, provider, secret)

    def _sole_provider(self, with_logins: list[str]) -> str | None:
        with_keys = [provider for provider in _COMMON_PROVIDERS if _key_in_variable(self._process, provider)]
        return sole_provider(list({*with_logins, *with_keys}))

    def _without_login(self, home: Path, provider: str, secret: str) -> Account | None:
        if secret:
            return self._key(secret, provider)
        # Many providers have a variable that is not named after them, and a cloud's profile is no key at all.
        if any(_MAY_CHOOSE_AN_ACCOUNT.fullmatch(variable) for variable in self._process.environment):
            return None
        return _login(home, provider, None, None)

    def _key(self, secret: str, provider: str) -> Account:
        holder = self._holder(provider, JsonObject({"key": secret}))
        return key_account(_AGENT, secret, self._fingerprint, holder, provider)

    def _holder(self, provider: str, login: JsonObject) -> str | None:
        try:
            endpoint = configured_endpoint(self._runner, self._project, provider)
        except AccountInDoubtError:
            return None
        from_variable = self._process.environment.get(f"{provider.upper()}_BASE_URL")
        return stored_login_holder(provider, endpoint or from_variable, login)


def _login(home: Path, provider: str, identity: str | None, holder: str | None) -> Account:
    # The usual folder's name says nothing about the login.
    name = "" if home.name == "share" else None
    return folder_account(_AGENT, home, provider, identity, name, holder)


def _key_in_variable(process: Process, provider: str) -> str:
    variables = [f"{provider.upper().replace('-', '_')}_API_KEY", *_OTHER_KEY_VARIABLES.get(provider, ())]
    keys = {process.environment[variable] for variable in variables if process.environment.get(variable)}
    if len(keys) > 1:
        raise AccountInDoubtError
    return keys.pop() if keys else ""
