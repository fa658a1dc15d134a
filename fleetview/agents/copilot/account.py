"""Which credential a Copilot process uses: another provider's key, a GitHub token, or the login in its folder."""

from collections.abc import Mapping

from fleetview.agents.base import Account, AccountInDoubtError, Fingerprint
from fleetview.agents.copilot.binding import config_folder
from fleetview.agents.toolkit.accounts import folder_account, key_account, key_in
from fleetview.agents.toolkit.holders import key_holder, login_holder
from fleetview.agents.toolkit.settings_files import load_commented_json
from fleetview.host.processes import Process

# Each list is in Copilot's order of precedence.
GITHUB_TOKENS = ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
PROVIDER_KEYS = ("COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY")

_ADDRESS = "COPILOT_PROVIDER_BASE_URL"
_AGENT = "copilot"
_CLASSIC_TOKEN = "ghp_"


def account_of(process: Process, fingerprint: Fingerprint) -> Account | None:
    if key_in(process, _ADDRESS):
        return _provider_account(process, fingerprint)
    token = key_in(process, *GITHUB_TOKENS)
    if token:
        if _may_be_passed_over(token, process):
            raise AccountInDoubtError("Copilot may pass over its GitHub token, and use a login")
        return key_account(_AGENT, token, fingerprint, key_holder("github-copilot", None, token))
    folder = config_folder(process)
    if folder is None:
        return None
    config = load_commented_json(folder / "config.json")
    user = config.child("lastLoggedInUser") or config.child("last_logged_in_user")
    identity = fingerprint(f"{user.text('host')}/{user.text('login')}") if user.text("login") else None
    holder = login_holder(user.text("host").casefold().rstrip("/"), user.text("login").casefold())
    return folder_account(_AGENT, folder, identity=identity, holder=holder)


def key_variable(environment: Mapping[str, str]) -> str:
    """The variable from which a Copilot that is started with this environment takes a key."""
    return "COPILOT_PROVIDER_API_KEY" if environment.get(_ADDRESS) else "COPILOT_GITHUB_TOKEN"


def _provider_account(process: Process, fingerprint: Fingerprint) -> Account | None:
    """GitHub is not asked at all. A key that a command prints cannot be seen, and a local model needs none."""
    secret = key_in(process, *PROVIDER_KEYS)
    if key_in(process, "COPILOT_PROVIDER_API_KEY_COMMAND"):
        raise AccountInDoubtError("a command prints its provider's key")
    if not secret:
        return None
    provider = key_in(process, "COPILOT_PROVIDER_TYPE") or "openai"
    return key_account(_AGENT, secret, fingerprint, key_holder(provider, key_in(process, _ADDRESS), secret))


def _may_be_passed_over(token: str, process: Process) -> bool:
    """Copilot takes no classic token, and prefers a login to the token that a codespace supplies."""
    is_from_codespace = "CODESPACES" in process.environment and token == key_in(process, "GITHUB_TOKEN")
    return is_from_codespace or token.startswith(_CLASSIC_TOKEN)
