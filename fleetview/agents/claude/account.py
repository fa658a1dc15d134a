"""Which credential a Claude Code process uses: a cloud provider's, a key, or the login in its config folder."""

from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import Account, Fingerprint
from fleetview.agents.toolkit.accounts import folder_account, folder_of, key_account, key_in
from fleetview.agents.toolkit.caches import FileCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process

_AGENT = "claude"
_CLOUDS = ("bedrock", "vertex", "foundry")
_KEY_ENDING = 20  # Claude Code remembers a key that the user declined by this many of its last characters


class _Login(NamedTuple):
    identity: str | None
    declined_keys: frozenset[int]  # hashed, because they are parts of secrets


def config_folder(process: Process) -> Path | None:
    return folder_of(process, "CLAUDE_CONFIG_DIR", ".claude")


class AccountFinder:
    """Applies Claude Code's own order of preference."""

    def __init__(self) -> None:
        self._logins = FileCache(_read_login)

    def of(self, process: Process, fingerprint: Fingerprint) -> Account | None:
        folder = config_folder(process)
        cloud = _cloud_of(process)
        if folder and cloud:
            return folder_account(_AGENT, folder, provider=cloud)
        login = self._login(process, folder)
        api_key = key_in(process, "ANTHROPIC_API_KEY")
        if api_key and hash(api_key[-_KEY_ENDING:]) in login.declined_keys:
            api_key = None
        secret = key_in(process, "ANTHROPIC_AUTH_TOKEN") or api_key or key_in(process, "CLAUDE_CODE_OAUTH_TOKEN")
        if secret:
            return key_account(_AGENT, secret, fingerprint)
        if folder is None:
            return None
        return folder_account(_AGENT, folder, identity=login.identity)

    def _login(self, process: Process, folder: Path | None) -> _Login:
        parent = folder if process.environment.get("CLAUDE_CONFIG_DIR") else process.home
        if parent is None:
            return _Login(None, frozenset())
        return self._logins.of(parent / ".claude.json")


def _cloud_of(process: Process) -> str | None:
    for cloud in _CLOUDS:
        if process.environment.get(f"CLAUDE_CODE_USE_{cloud.upper()}", "0") not in ("", "0", "false"):
            return cloud
    return None


def _read_login(path: str) -> _Login:
    state = JsonObject.load(path)
    user = state.text("oauthAccount", "accountUuid")
    organisation = state.text("oauthAccount", "organizationUuid")
    declined_keys = frozenset(hash(ending) for ending in state.texts("customApiKeyResponses", "rejected"))
    return _Login(f"{user}/{organisation}" if user else None, declined_keys)
