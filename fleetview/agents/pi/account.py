"""Which credential a Pi process uses for a provider: a key that it was given, a login, or a key that it finds."""

from pathlib import Path

from fleetview.agents.base import Account, AccountInDoubtError, Fingerprint
from fleetview.agents.pi.binding import agent_folder
from fleetview.agents.toolkit.accounts import (
    AWS_VARIABLES,
    GOOGLE_CLOUD_VARIABLES,
    folder_account,
    key_account,
    key_in,
    provider_account,
    provider_key,
    scope_in,
    sole_provider,
)
from fleetview.agents.toolkit.holders import key_holder, stored_login_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.settings_files import load_commented_json
from fleetview.host.processes import Process

_AGENT = "pi"
_CLOUDS = {"amazon-bedrock": AWS_VARIABLES, "google-vertex": GOOGLE_CLOUD_VARIABLES}
# The providers whose variables are not named after them.
_KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_API_KEY"),
    "azure-openai-responses": ("AZURE_OPENAI_API_KEY",),
    "cloudflare-ai-gateway": ("CLOUDFLARE_API_KEY",),
    "cloudflare-workers-ai": ("CLOUDFLARE_API_KEY",),
    "github-copilot": ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"),
    "google": ("GEMINI_API_KEY",),
    "google-vertex": ("GOOGLE_CLOUD_API_KEY",),
    "huggingface": ("HF_TOKEN",),
    "kimi-coding": ("KIMI_API_KEY",),
    "moonshotai": ("MOONSHOT_API_KEY",),
    "moonshotai-cn": ("MOONSHOT_API_KEY",),
    "opencode-go": ("OPENCODE_API_KEY",),
    "vercel-ai-gateway": ("AI_GATEWAY_API_KEY",),
}


def account_of(process: Process, provider: str | None, fingerprint: Fingerprint) -> Account | None:
    folder = agent_folder(process)
    if folder is None:
        return None
    command = Command.parse(process.argv)
    logins = JsonObject.load(folder / "auth.json")
    provider = provider or _named_provider(command) or _default_provider(process, folder, logins)
    if provider is None:
        return None
    if process.is_environment_assumed and provider not in logins:
        raise AccountInDoubtError("its environment cannot be read")

    secret = _given_key(command, provider) or _found_key(process, provider, folder, logins)
    configured = load_commented_json(folder / "models.json").child("providers", provider)
    endpoint = configured.text("baseUrl")
    if secret:
        return key_account(_AGENT, secret, fingerprint, key_holder(provider, endpoint, secret), provider)
    name = folder.parent.name if folder.name == "agent" else folder.name
    if provider in _CLOUDS and provider not in logins:
        scope = scope_in(process.environment, _CLOUDS[provider], fingerprint)
        return provider_account(_AGENT, folder, provider, scope, name)
    if provider in logins:
        holder = stored_login_holder(provider, endpoint, logins.child(provider))
    else:
        holder = key_holder(provider, endpoint, configured.text("apiKey"))
    return folder_account(_AGENT, folder, provider, logins.text(provider, "accountId") or None, name, holder)


def _named_provider(command: Command) -> str | None:
    before_slash, slash, _ = (command.value("--model") or "").partition("/")
    return command.value("--provider") or (before_slash if slash else None)


def _default_provider(process: Process, folder: Path, logins: JsonObject) -> str | None:
    for settings in (Path(process.cwd, ".pi/settings.json"), folder / "settings.json"):
        provider = JsonObject.load(settings).text("defaultProvider")
        if provider:
            return provider
    return sole_provider(logins.names())


def _given_key(command: Command, provider: str) -> str | None:
    """`--api-key` is for the provider that it starts with."""
    secret = command.value("--api-key")
    if not secret or _named_provider(command) not in (None, provider):
        return None
    if "$" in secret or "`" in secret:
        raise AccountInDoubtError("a shell gave it a key with --api-key, and it has erased its arguments")
    return secret


def _found_key(process: Process, provider: str, folder: Path, logins: JsonObject) -> str | None:
    """A key from the environment. One that is written in the folder's files counts as the folder."""
    if provider in logins:
        return _variable_named(process, logins.text(provider, "key"))
    variables = _KEY_VARIABLES.get(provider)
    secret = key_in(process, *variables) if variables else provider_key(process, provider)
    configured = load_commented_json(folder / "models.json").text("providers", provider, "apiKey")
    named = _variable_named(process, configured)
    if secret and configured and secret not in (configured, named):
        raise AccountInDoubtError("it has a key in models.json and another in its environment, and releases differ")
    return secret or named


def _variable_named(process: Process, setting: str) -> str | None:
    """In place of a key, a setting may have `NAME`, `$NAME` or `${NAME}`."""
    return key_in(process, setting.strip("${}"))
