"""Which credential a Codex process uses: its provider's own key, or else the login in its home folder."""

from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Account, AccountInDoubtError, Fingerprint
from fleetview.agents.codex.config import BUILT_IN_PROVIDER, ConfigFinder, Provider, provider_in
from fleetview.agents.codex.daemon import daemon_behind
from fleetview.agents.codex.options import is_headless
from fleetview.agents.codex.spec import KEY_VARIABLES
from fleetview.agents.toolkit.accounts import (
    AWS_VARIABLES,
    folder_account,
    folder_of,
    key_account,
    key_in,
    provider_account,
    scope_in,
)
from fleetview.agents.toolkit.holders import chatgpt_claims, chatgpt_holder, key_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.settings_files import load_dotenv
from fleetview.host.processes import Process

_AGENT = "codex"
_PROVIDER = "openai"  # whatever the settings call it, as that differs between hosts
_CREDENTIAL_HEADERS = ("api-key", "authorization", "x-api-key")


class RecordedProvider(NamedTuple):
    """The provider that a thread began with."""

    id: str = ""
    is_new: bool = False  # the process itself began the thread


def home_folder(process: Process) -> Path | None:
    return folder_of(process, "CODEX_HOME", ".codex")


class AccountFinder:
    """Applies Codex's own order of precedence."""

    def __init__(self, configs: ConfigFinder) -> None:
        self._configs = configs

    def of(self, process: Process, recorded: RecordedProvider, fingerprint: Fingerprint) -> Account | None:
        home = home_folder(process)
        if home is None:
            return None
        command = Command.parse(process.argv)
        if command.has("--remote"):
            raise AccountInDoubtError("the server that --remote names runs its turns")
        config = self._configs.of(home, command)
        provider = _provider_in_use(config, command, recorded)
        endpoint = _endpoint(provider, config, process)

        secret = _key_from_variable(provider, process, home)
        if secret:
            return _key_account(secret, endpoint, fingerprint)
        login = JsonObject.load(home / "auth.json")
        if _is_paid_by_login(provider):
            secret = _key_before_login(process, config, login) or ""
            if secret:
                return _key_account(secret, endpoint, fingerprint)

        own = provider_in(self._configs.of(home, Command(command.path, ())))
        if _is_paid_by_login(provider) and _is_paid_by_login(own):
            holder = _login_holder(login, endpoint)
            return folder_account(_AGENT, home, identity=_identity(login, fingerprint), holder=holder)
        secret = _written_key(provider)
        if provider.id == own.id and secret == _written_key(own):
            # The folder stands for whatever its own files choose, because `run` gets that by naming the folder.
            identity = fingerprint(secret or f"{home.resolve()} {provider.id}")
            return folder_account(
                _AGENT, home, identity=f"key-{identity}", holder=key_holder(_PROVIDER, endpoint, secret)
            )
        if secret:
            return _key_account(secret, endpoint, fingerprint)
        scope = scope_in(process.environment, AWS_VARIABLES, fingerprint) if "bedrock" in provider.id else ""
        return provider_account(_AGENT, home, provider.id, scope)


def _provider_in_use(config: JsonObject, command: Command, recorded: RecordedProvider) -> Provider:
    """The settings may have changed since a thread began. Only newer releases resume one with its own provider."""
    if recorded.is_new:
        return provider_in(config, recorded.id)
    chosen = provider_in(config)
    is_named = any(override.startswith("model_provider=") for override in command.values("-c", "--config"))
    if recorded.id in ("", chosen.id) or is_named:
        return chosen
    if _is_paid_by_login(chosen) and _is_paid_by_login(provider_in(config, recorded.id)):
        return chosen
    raise AccountInDoubtError("it has resumed a conversation that began with another provider")


def _is_paid_by_login(provider: Provider) -> bool:
    has_own_source = "env_key" in provider.table or "auth" in provider.table or _written_key(provider)
    return provider.uses_login and not has_own_source


def _key_from_variable(provider: Provider, process: Process, home: Path) -> str:
    variable = provider.table.text("env_key") or _credential_header(provider.table.child("env_http_headers"))
    if not variable:
        return ""
    # The daemon has the environment of whichever pane started it.
    sender = daemon_behind(process, home) or process
    from_file = "" if variable.startswith("CODEX_") else load_dotenv(home / ".env").get(variable)
    secret = from_file or key_in(sender, variable)
    if not secret and "env_key" in provider.table:
        raise AccountInDoubtError("the variable with its provider's key is not set")
    return secret or ""


def _written_key(provider: Provider) -> str:
    return provider.table.text("experimental_bearer_token") or _credential_header(provider.table.child("http_headers"))


def _credential_header(headers: JsonObject) -> str:
    return next((headers.text(name) for name in headers.names() if name.lower() in _CREDENTIAL_HEADERS), "")


def _key_before_login(process: Process, config: JsonObject, login: JsonObject) -> str | None:
    """Only a headless run prefers an API key in the environment to a login, which may also be in the keyring."""
    if is_headless(Command.parse(process.argv)) and key_in(process, "CODEX_API_KEY"):
        return key_in(process, "CODEX_API_KEY")
    has_login = bool(login) or config.text("cli_auth_credentials_store") in ("keyring", "auto")
    return key_in(process, "CODEX_ACCESS_TOKEN") if has_login else key_in(process, *KEY_VARIABLES)


def _identity(login: JsonObject, fingerprint: Fingerprint) -> str | None:
    """The members of a workspace share its account id, and each has an allowance of their own."""
    claims = None if login.text("auth_mode") == "apikey" else chatgpt_claims(login.text("tokens", "id_token"))
    if claims is not None:
        ids = [claims.text("chatgpt_user_id"), claims.text("chatgpt_account_id")]
        return "/".join(filter(None, ids)) or None
    key = login.text("OPENAI_API_KEY")
    return f"key-{fingerprint(key)}" if key else None


def _login_holder(login: JsonObject, endpoint: str) -> str | None:
    token = "" if login.text("auth_mode") == "apikey" else login.text("tokens", "id_token")
    return chatgpt_holder(token) if token else key_holder(_PROVIDER, endpoint, login.text("OPENAI_API_KEY"))


def _endpoint(provider: Provider, config: JsonObject, process: Process) -> str:
    if provider.id != BUILT_IN_PROVIDER:
        return provider.table.text("base_url")
    return config.text("openai_base_url") or process.environment.get("OPENAI_BASE_URL", "")


def _key_account(secret: str, endpoint: str, fingerprint: Fingerprint) -> Account:
    return key_account(_AGENT, secret, fingerprint, key_holder(_PROVIDER, endpoint, secret))
