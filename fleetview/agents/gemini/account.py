"""Which credential a Gemini CLI process uses: a key, a project on Vertex AI, or the login under its home folder."""

import sys
from collections.abc import Mapping
from pathlib import Path

from fleetview.agents.base import Account, Fingerprint
from fleetview.agents.gemini.binding import root_folder
from fleetview.agents.toolkit.accounts import (
    GOOGLE_CLOUD_VARIABLES,
    folder_account,
    key_account,
    provider_account,
    scope_in,
)
from fleetview.agents.toolkit.caches import FileCache
from fleetview.agents.toolkit.holders import key_holder, login_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.settings_files import load_commented_json, load_dotenv
from fleetview.host.processes import Process
from fleetview.host.tail import stamp_of

SYSTEM_FOLDER = Path("/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli")

_AGENT = "gemini"
_METHOD = ("security", "auth", "selectedType")
_GOOGLE_LOGIN = "oauth-personal"
# For each way to sign in that takes a key, the variable that holds it.
_KEY_VARIABLES = {"gemini-api-key": "GEMINI_API_KEY", "gateway": "GEMINI_API_KEY", "vertex-ai": "GOOGLE_API_KEY"}
# The ways that are paid by a Google Cloud project, with their names in a credential's.
_CLOUDS = {"vertex-ai": "vertex", "compute-default-credentials": "compute", "cloud-shell": "compute"}


class AccountFinder:
    """Applies Gemini CLI's own order of precedence."""

    def __init__(self) -> None:
        self._settings = FileCache(load_commented_json)

    def of(self, process: Process, fingerprint: Fingerprint) -> Account | None:
        root = root_folder(process)
        if root is None:
            return None
        is_trusted = self._is_trusted(process, root)
        env_file = _env_file(process, root, is_trusted)
        environment = {**(load_dotenv(env_file) if env_file else {}), **process.environment}
        chosen = self._chosen_method(process, root, with_project=is_trusted)
        method = chosen or _method_in(environment)
        # The folder stands for whatever its own files choose, because `run` gets that by naming the folder.
        is_folders_method = chosen == self._chosen_method(process, root, with_project=False)
        # The name of a home folder says nothing about the login.
        name = "" if root == process.home else None

        variable = _KEY_VARIABLES.get(method, "")
        secret = environment.get(variable)
        if secret:
            holder = _key_holder(method, environment, secret)
            is_folders_key = variable not in process.environment and env_file in _own_env_files(root)
            if is_folders_key and is_folders_method:
                return folder_account(_AGENT, root, identity=f"key-{fingerprint(secret)}", name=name, holder=holder)
            return key_account(_AGENT, secret, fingerprint, holder)
        if method in _CLOUDS:
            scope = scope_in(environment, GOOGLE_CLOUD_VARIABLES, fingerprint)
            return provider_account(_AGENT, root, _CLOUDS[method], scope, name)
        if not is_folders_method:
            return provider_account(_AGENT, root, method, name=name)
        email = JsonObject.load(root / ".gemini/google_accounts.json").text("active")
        identity = fingerprint(email) if email and method == _GOOGLE_LOGIN else None
        holder = login_holder("google", email.casefold()) if identity else None
        return folder_account(_AGENT, root, identity=identity, name=name, holder=holder)

    def _chosen_method(self, process: Process, root: Path, with_project: bool) -> str:
        system = Path(process.environment.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM_FOLDER / "settings.json")
        defaults = process.environment.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json"
        project = [Path(process.cwd, ".gemini/settings.json")] if with_project else []
        for path in (system, *project, root / ".gemini/settings.json", defaults):
            settings = self._settings.of(path)
            method = settings.text(*_METHOD) or settings.text("selectedAuthType")
            if method:
                return method
        return ""

    def _is_trusted(self, process: Process, root: Path) -> bool:
        """Whether it reads the project's own settings. The rule with the longest path decides."""
        if Command.parse(process.argv).has("--skip-trust"):
            return True
        told = process.environment.get("GEMINI_CLI_TRUST_WORKSPACE")
        if told in ("true", "false"):
            return told == "true"
        switch = self._settings.of(root / ".gemini/settings.json").child("security", "folderTrust")
        if "enabled" in switch and not switch.flag("enabled"):
            return True
        named = process.environment.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        rules = self._settings.of(named or root / ".gemini/trustedFolders.json")
        for path in sorted(rules.names(), key=len, reverse=True):
            covered = Path(path).parent if rules.text(path) == "TRUST_PARENT" else Path(path)
            if Path(process.cwd).is_relative_to(covered):
                return rules.text(path) != "DO_NOT_TRUST"
        return False


def _key_holder(method: str, environment: Mapping[str, str], secret: str) -> str | None:
    if method == "vertex-ai":
        return key_holder("google-vertex", environment.get("GOOGLE_VERTEX_BASE_URL"), secret)
    return key_holder("google", environment.get("GOOGLE_GEMINI_BASE_URL"), secret)


def _method_in(environment: Mapping[str, str]) -> str:
    """Where no settings choose one."""
    if environment.get("GOOGLE_GENAI_USE_GCA") == "true":
        return _GOOGLE_LOGIN
    if environment.get("GOOGLE_GENAI_USE_VERTEXAI") == "true":
        return "vertex-ai"
    is_compute = "true" in (environment.get("CLOUD_SHELL"), environment.get("GEMINI_CLI_USE_COMPUTE_ADC"))
    if is_compute and not environment.get("GEMINI_API_KEY"):
        return "compute-default-credentials"
    return "gemini-api-key"


def _env_file(process: Process, root: Path, is_trusted: bool) -> Path | None:
    """It reads the first that it finds, on the way up from its working folder."""
    cwd = Path(process.cwd)
    folders = [] if Command.parse(process.argv).has("--ignore-env") else [cwd, *cwd.parents]
    for folder in (*folders, root):
        private, plain = _own_env_files(folder)
        if is_trusted and stamp_of(private):
            return private
        if stamp_of(plain):
            return plain
    return None


def _own_env_files(folder: Path) -> tuple[Path, Path]:
    return folder / ".gemini/.env", folder / ".env"
