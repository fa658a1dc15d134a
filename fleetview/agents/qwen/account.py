"""Which credential a Qwen process uses. The way to sign in, and then the model, decide where its key comes from."""

from collections.abc import Mapping
from pathlib import Path
from string import Template

from fleetview.agents.base import Account, AccountInDoubtError, Fingerprint
from fleetview.agents.qwen.binding import config_folder
from fleetview.agents.toolkit.accounts import folder_account, key_account
from fleetview.agents.toolkit.holders import key_holder
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.settings_files import load_commented_json, load_dotenv
from fleetview.host.processes import DescribedProcess, Process
from fleetview.host.tail import stamp_of

# For each way to sign in that takes a key, the variable that holds it.
KEY_VARIABLES = {
    "openai": "OPENAI_API_KEY",
    "openai-responses": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
    "vertex-ai": "GOOGLE_API_KEY",
}

# For each of those ways, its provider as other CLIs call it, and the variable that holds its endpoint.
_SERVICES = {
    "openai": ("openai", "OPENAI_BASE_URL"),
    "openai-responses": ("openai", "OPENAI_BASE_URL"),
    "anthropic": ("anthropic", "ANTHROPIC_BASE_URL"),
    "gemini": ("google", "GOOGLE_GEMINI_BASE_URL"),
    "vertex-ai": ("google-vertex", "GOOGLE_VERTEX_BASE_URL"),
}

_AGENT = "qwen"
_LOGIN = "qwen-oauth"
# Where nothing names a way to sign in, it is the first for which all of these variables are set.
_IMPLIED_METHODS = (
    (_LOGIN, ("QWEN_OAUTH",)),
    ("openai", ("OPENAI_API_KEY", "OPENAI_MODEL", "OPENAI_BASE_URL")),
    ("openai", ("OPENAI_API_KEY", "QWEN_MODEL", "OPENAI_BASE_URL")),
    ("gemini", ("GEMINI_API_KEY", "GEMINI_MODEL")),
    ("vertex-ai", ("GOOGLE_API_KEY", "GOOGLE_MODEL")),
    ("vertex-ai", ("GOOGLE_CLOUD_PROJECT", "GOOGLE_MODEL")),
    ("anthropic", ("ANTHROPIC_API_KEY", "ANTHROPIC_MODEL", "ANTHROPIC_BASE_URL")),
)


class Settings:
    """The settings files of one process, the strongest first."""

    def __init__(self, folder: Path, cwd: str, environment: Mapping[str, str]) -> None:
        system = environment.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or "/etc/qwen-code/settings.json"
        paths = (system, Path(cwd, ".qwen/settings.json"), folder / "settings.json")
        self._files = [load_commented_json(path) for path in paths]
        self._environment = environment

    def text(self, *keys: str) -> str:
        """Empty where no file has the value, or it refers to a variable that cannot be seen."""
        value = next((file.text(*keys) for file in self._files if file.text(*keys)), "")
        try:
            return Template(value).substitute(self._environment)
        except KeyError:
            return ""
        except ValueError:
            return value

    def variable(self, name: str) -> str:
        return self._environment.get(name) or self.text("env", name)

    def method(self) -> str:
        """The way to sign in."""
        selected = self.text("security", "auth", "selectedType")
        if selected:
            return selected
        for method, names in _IMPLIED_METHODS:
            if all(self.variable(name) for name in names):
                return method
        return ""

    def listed_models(self) -> list[JsonObject]:
        """The models that have a provider of their own."""
        providers = next((file.child("modelProviders") for file in self._files if "modelProviders" in file), None)
        if providers is None:
            return []
        models = []
        for name in providers.names():
            models += providers.children(name) or providers.children(name, "models")
        return models


def account_of(worker: Process, fingerprint: Fingerprint) -> Account | None:
    """Qwen relaunches itself after it has read its `.env` files, so the worker's environment has their variables."""
    folder = config_folder(worker)
    if folder is None:
        return None
    command = Command.parse(worker.argv)
    environment = worker.environment
    if isinstance(worker, DescribedProcess):
        environment = {**_from_env_file(Path(worker.cwd), folder, worker.home), **environment}
    settings = Settings(folder, worker.cwd, environment)
    method = command.value("--auth-type") or settings.method()
    if method == _LOGIN:
        return folder_account(_AGENT, folder)
    if method not in KEY_VARIABLES:
        return None
    secret = _key(command, settings, method)
    if not secret:
        return None
    provider, variable = _SERVICES[method]
    return key_account(
        _AGENT, secret, fingerprint, key_holder(provider, _endpoint(command, settings, variable), secret)
    )


def _endpoint(command: Command, settings: Settings, variable: str) -> str:
    chosen = command.value("--model", "-m") or settings.text("model", "name")
    listed = next((model.text("baseUrl") for model in settings.listed_models() if model.text("id") == chosen), "")
    usual = settings.variable(variable) or settings.text("security", "auth", "baseUrl")
    return listed or command.value("--openai-base-url") or usual


def _from_env_file(cwd: Path, folder: Path, home: Path | None) -> dict[str, str]:
    """It reads the first that it finds, on the way up from its working folder."""
    files = [place / name for place in (cwd, *cwd.parents) for name in (".qwen/.env", ".env")]
    files += [folder / ".env", *([home / ".env"] if home else [])]
    return next((load_dotenv(file) for file in files if stamp_of(file)), {})


def key_variable(environment: Mapping[str, str]) -> str:
    """The variable from which a Qwen that is started here, with this environment, takes a key."""
    folder = Path(environment.get("QWEN_HOME") or "~/.qwen").expanduser()
    # The key itself is among the variables that imply a way to sign in.
    with_keys = {**environment, **dict.fromkeys(KEY_VARIABLES.values(), "set")}
    settings = Settings(folder, ".", with_keys)
    for model in settings.listed_models():
        if model.text("id") == settings.text("model", "name") and model.text("envKey"):
            return model.text("envKey")
    return KEY_VARIABLES.get(settings.method(), KEY_VARIABLES["openai"])


def _key(command: Command, settings: Settings, method: str) -> str:
    usual = (
        command.value("--openai-api-key")
        or settings.variable(KEY_VARIABLES[method])
        or settings.text("security", "auth", "apiKey")
    )
    models = settings.listed_models()
    keys = {settings.variable(model.text("envKey")) or usual for model in models}
    chosen = command.value("--model", "-m") or settings.text("model", "name")
    if all(model.text("id") != chosen for model in models):
        keys.add(usual)
    keys.discard("")
    # `/model` changes the key in one pane, and the settings of all. So with several keys, any may be in use.
    if len(keys) > 1:
        raise AccountInDoubtError("its models have different keys, and /model can change the one in use")
    return keys.pop() if keys else ""
