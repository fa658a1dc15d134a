"""Which credential an opencode process uses for a provider: a key in its settings or environment, or a login."""

from pathlib import Path

from fleetview.agents.base import Account, Fingerprint
from fleetview.agents.toolkit.accounts import folder_account, folder_of, key_account, provider_key, sole_provider
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process

_AGENT = "opencode"
_VARIABLE_PREFIX = "{env:"  # a setting of "{env:NAME}" stands for the value of that variable


def data_home(process: Process) -> Path | None:
    return folder_of(process, "XDG_DATA_HOME", ".local/share")


def account_of(process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
    home = data_home(process)
    if home is None:
        return None
    logins_in_environment = JsonObject.parse(process.environment.get("OPENCODE_AUTH_CONTENT"))
    logins = logins_in_environment or JsonObject.load(home / "opencode/auth.json")
    provider = provider or sole_provider(logins.names())
    if provider is None:
        return None
    secret = _configured_key(process, provider) or logins_in_environment.text(provider, "key")
    if not secret and provider not in logins:
        secret = provider_key(process, provider) or ""
    if secret:
        return key_account(_AGENT, secret, fingerprint, provider)
    identity = logins.text(provider, "accountId") or None
    # The usual folder's name says nothing about the login.
    name = "" if home.name == "share" else None
    return folder_account(_AGENT, home, provider, identity, name)


def _configured_key(process: Process, provider: str) -> str | None:
    files = [Path(process.cwd, "opencode.json")]
    config_home = folder_of(process, "XDG_CONFIG_HOME", ".config")
    if config_home:
        files.append(config_home / "opencode/opencode.json")
    for file in files:
        key = JsonObject.load(file).text("provider", provider, "options", "apiKey")
        if key.startswith(_VARIABLE_PREFIX):
            return process.environment.get(key.removeprefix(_VARIABLE_PREFIX).removesuffix("}"))
        if key:
            return key
    return None
