"""Which credential a Claude Code process uses: a cloud provider's, a key, or the login in its config folder."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fleetview.agents.base import Account, AccountInDoubtError, Fingerprint
from fleetview.agents.claude.meters import cached_meters
from fleetview.agents.claude.options import HEADLESS_FLAGS
from fleetview.agents.claude.settings import Settings, SettingsFinder, merged
from fleetview.agents.toolkit.accounts import (
    AWS_VARIABLES,
    GOOGLE_CLOUD_VARIABLES,
    folder_account,
    folder_of,
    key_account,
    provider_account,
    scope_in,
)
from fleetview.agents.toolkit.caches import FileCache, LruCache
from fleetview.agents.toolkit.holders import key_holder, login_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.core.model.values import Meter
from fleetview.host.processes import Incarnation, Process

_AGENT = "claude"
_KEY_ENDING = 20  # Claude Code remembers a key that the user declined by this many of its last characters

# Each provider that CLAUDE_CODE_USE_NAME switches on, with the variables that choose an account there.
_CLOUDS = {
    "bedrock": (*AWS_VARIABLES, "ANTHROPIC_BEDROCK_BASE_URL"),
    "vertex": (*GOOGLE_CLOUD_VARIABLES, "ANTHROPIC_VERTEX_", "CLOUD_ML_REGION"),
    "foundry": ("ANTHROPIC_FOUNDRY_",),
    "mantle": AWS_VARIABLES,
    "anthropic_aws": (*AWS_VARIABLES, "ANTHROPIC_AWS_"),
    "gateway": ("ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"),
}
# With one of these, the credential comes from a place that cannot be read from outside.
_HIDDEN_SOURCES = (
    "ANTHROPIC_FEDERATION_RULE_ID",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_UNIX_SOCKET",
    "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
    "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR",
)
_CREDENTIAL_HEADER = re.compile(r"^\s*(authorization|x-api-key)\s*:", re.IGNORECASE | re.MULTILINE)


class _State(NamedTuple):
    """What `.claude.json` says."""

    identity: str | None
    holder: str | None
    declined_keys: frozenset[int]  # hashed, because they are parts of secrets
    settings: Settings
    meters: tuple[Meter, ...]


class _Payment(NamedTuple):
    """How an agent pays."""

    method: str  # "login", "key", "helper", or the name of a cloud
    detail: str = ""  # the key itself, or a digest that tells two of one method apart


def config_folder(process: Process) -> Path | None:
    return folder_of(process, "CLAUDE_CONFIG_DIR", ".claude")


def is_login(identity: str) -> bool:
    """Whether it names a user and an organisation, rather than a key or a cloud."""
    return "/" in identity


class AccountFinder:
    """Applies Claude Code's own order of precedence."""

    def __init__(self) -> None:
        self._states = FileCache(_read_state)
        self._settings = SettingsFinder()
        self._applied: LruCache[Incarnation, dict[str, str]] = LruCache()

    def of(self, process: Process, fingerprint: Fingerprint) -> Account | None:
        command = Command.parse(process.argv)
        folder = config_folder(process)
        if folder is None:
            return None
        state = self._state(process, folder)
        settings = merged([state.settings, *self._settings.of_process(process, command, folder)])
        if "CLAUDE_CONFIG_DIR" in settings.variables and Path(settings.variables["CLAUDE_CONFIG_DIR"]) != folder:
            raise AccountInDoubtError("its settings name another config folder than its environment")

        # A running agent takes up a variable that is added to its settings, and keeps one that is removed.
        applied = self._applied.get_or_make(process.incarnation, dict)
        applied.update(settings.variables)
        environment = {**process.environment, **applied}
        _require_visible_source(environment)
        is_declined = hash(environment.get("ANTHROPIC_API_KEY", "")[-_KEY_ENDING:]) in state.declined_keys
        if is_declined and not command.has(*HEADLESS_FLAGS):
            del environment["ANTHROPIC_API_KEY"]

        payment = _payment(environment, settings.key_helper, fingerprint)
        holder = _holder(payment, state, environment)
        own = merged([state.settings, *self._settings.of_folder(folder)])
        if payment == _payment(own.variables, own.key_helper, fingerprint):
            # The folder stands for whatever its own files choose, because `run` gets that by naming the folder.
            identity = _identity(payment, state, folder, fingerprint)
            account = folder_account(_AGENT, folder, identity=identity, holder=holder)
            return replace(account, meters=state.meters) if payment.method == "login" else account
        if payment.method == "key":
            return key_account(_AGENT, payment.detail, fingerprint, holder)
        return provider_account(_AGENT, folder, payment.method, payment.detail)

    def _state(self, process: Process, folder: Path) -> _State:
        parent = folder if process.environment.get("CLAUDE_CONFIG_DIR") else folder.parent
        return self._states.of(parent / ".claude.json")


def _require_visible_source(environment: Mapping[str, str]) -> None:
    for variable in _HIDDEN_SOURCES:
        if environment.get(variable):
            raise AccountInDoubtError(f"it gets its credential through {variable}")
    if _CREDENTIAL_HEADER.search(environment.get("ANTHROPIC_CUSTOM_HEADERS", "")):
        raise AccountInDoubtError("ANTHROPIC_CUSTOM_HEADERS sends a credential of its own")


def _payment(environment: Mapping[str, str], key_helper: str, fingerprint: Fingerprint) -> _Payment:
    for cloud, variables in _CLOUDS.items():
        switch = environment.get(f"CLAUDE_CODE_USE_{cloud.upper()}", "")
        if switch.strip().lower() in ("1", "true", "yes", "on"):
            return _Payment(cloud, scope_in(environment, variables, fingerprint))
    token = environment.get("ANTHROPIC_AUTH_TOKEN")
    api_key = environment.get("ANTHROPIC_API_KEY")
    if token:
        return _Payment("key", token)
    if key_helper and api_key:
        raise AccountInDoubtError("it sends both ANTHROPIC_API_KEY and the key of its apiKeyHelper")
    if key_helper:
        return _Payment("helper", fingerprint(key_helper))
    secret = api_key or environment.get("CLAUDE_CODE_OAUTH_TOKEN")
    return _Payment("key", secret) if secret else _Payment("login")


def _identity(payment: _Payment, state: _State, folder: Path, fingerprint: Fingerprint) -> str | None:
    """A folder that pays in another way must share no quarantine with the login that is left in it."""
    if payment.method == "login":
        return state.identity
    if payment.method == "key":
        return f"key-{fingerprint(payment.detail)}"
    return f"{payment.method}-{fingerprint(f'{folder.resolve()} {payment.detail}')}"


def _holder(payment: _Payment, state: _State, environment: Mapping[str, str]) -> str | None:
    if payment.method == "key":
        return key_holder("anthropic", environment.get("ANTHROPIC_BASE_URL"), payment.detail)
    return state.holder if payment.method == "login" else None


def _read_state(path: str) -> _State:
    state = JsonObject.load(path)
    user = state.text("oauthAccount", "accountUuid")
    organisation = state.text("oauthAccount", "organizationUuid")
    endings = filter(None, state.texts("customApiKeyResponses", "rejected"))
    identity = f"{user}/{organisation}" if user else None
    holder = login_holder("anthropic", user, organisation)
    return _State(identity, holder, frozenset(map(hash, endings)), Settings.of(state), cached_meters(state))
