"""Which provider Codex's settings choose, and how that provider is paid."""

import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.toolkit.caches import FileCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.agents.toolkit.settings_files import load_toml

SYSTEM_FOLDER = Path("/etc/codex")
BUILT_IN_PROVIDER = "openai"

_Table = dict[str, Any]


class Provider(NamedTuple):
    """An entry of `model_providers`, or one that is built in."""

    id: str
    table: JsonObject

    @property
    def uses_login(self) -> bool:
        """Whether it is OpenAI, perhaps through a proxy. A key of its own still comes first."""
        return self.id == BUILT_IN_PROVIDER or self.table.flag("requires_openai_auth")


class ConfigFinder:
    """Merges the layers of Codex's settings. A project's own layer is left out, because it cannot choose a provider."""

    def __init__(self) -> None:
        self._files = FileCache(load_toml)

    def of(self, home: Path, command: Command) -> JsonObject:
        files = self._files.of(f"{SYSTEM_FOLDER}/config.toml")
        if not command.has("--ignore-user-config"):
            files = _merged(files, self._files.of(f"{home}/config.toml"))
        overrides: _Table = {}
        for assignment in command.values("-c", "--config"):
            overrides = _merged(overrides, _parse_override(assignment))

        config = _merged(files, self._profile(home, command, _merged(files, overrides)))
        config = _merged(config, overrides)
        config = _merged(config, self._files.of(f"{SYSTEM_FOLDER}/managed_config.toml"))
        if command.has("--oss"):
            local = command.value("--local-provider") or JsonObject(config).text("oss_provider") or "oss"
            config = _merged(config, {"model_provider": local})
        return JsonObject(config)

    def _profile(self, home: Path, command: Command, config: _Table) -> _Table:
        """A profile is a file of its own, and in older releases a table of the main one."""
        names = [JsonObject(config).text("profile"), *command.values("-p", "--profile")]
        name = names[-1]
        if not name:
            return {}
        tables = config.get("profiles")
        if isinstance(tables, dict) and isinstance(tables.get(name), dict):
            return dict(tables[name])
        file = home / f"{name}.config.toml"
        if not file.is_file():
            raise AccountInDoubtError("the profile that it was started with cannot be found")
        return self._files.of(file)


def provider_in(config: JsonObject, provider_id: str = "") -> Provider:
    """The provider with this id, or else the one that the settings choose."""
    chosen = provider_id or config.text("model_provider") or BUILT_IN_PROVIDER
    return Provider(chosen, config.child("model_providers", chosen))


def _parse_override(assignment: str) -> _Table:
    """The value of `-c`: a dotted name, and a value that is text wherever it is not TOML."""
    name, _, text = assignment.partition("=")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        value = text.strip().strip("\"'")
    first, *rest = name.strip().split(".")
    for key in reversed(rest):
        value = {key: value}
    return {first: value}


def _merged(weaker: _Table, stronger: _Table) -> _Table:
    result = dict(weaker)
    for key, value in stronger.items():
        known = result.get(key)
        are_tables = isinstance(known, dict) and isinstance(value, dict)
        result[key] = _merged(result[key], value) if are_tables else value
    return result
