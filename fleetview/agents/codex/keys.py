"""The options that make Codex use a key. Its interface ignores one in the environment, unless a provider names it.

The provider that is built in cannot be changed, so one like it takes its place. A thread keeps the id of its provider
for life. One that began without a key therefore goes on as a fork, and one that began with a key keeps this id.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from fleetview.agents.codex.config import BUILT_IN_PROVIDER, provider_in
from fleetview.agents.codex.options import VALUED_FLAGS
from fleetview.agents.codex.rollouts import rollouts_of, thread_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.programs import Command
from fleetview.host.processes import Process

_OWN_PROVIDER = "openai-key"
_API_URL = "https://api.openai.com/v1"
# Each value ends in this comment, which Codex ignores. By it they are told from the user's own options later.
_MARK = " # fleetview"


def arguments_for_key(planned: Process, home: Path, config: JsonObject, variable: str) -> tuple[str, ...]:
    """They stay as they are for a provider other than OpenAI, which must never be sent a key not meant for it."""
    command = Command.parse(planned.argv)
    arguments = list(command.arguments)
    provider = provider_in(config)
    if not provider.uses_login:
        return tuple(arguments)

    recorded = _provider_of_resumed(command, home)
    is_replaced = provider.id == BUILT_IN_PROVIDER or recorded == _OWN_PROVIDER
    provider_id = _OWN_PROVIDER if is_replaced else provider.id
    if recorded not in ("", provider_id):
        arguments[arguments.index("resume")] = "fork"

    table: dict[str, object] = {"env_key": variable, "requires_openai_auth": False}
    if is_replaced or "base_url" not in provider.table:
        table["base_url"] = _base_url(config) or planned.environment.get("OPENAI_BASE_URL") or _API_URL
    return *_choosing(provider_id, table), *arguments


def arguments_for_login(recorded_provider: str, config: JsonObject) -> tuple[str, ...]:
    """What it takes to resume a thread under a folder's login, if it began with a key."""
    if recorded_provider != _OWN_PROVIDER:
        return ()
    table: dict[str, object] = {"requires_openai_auth": True}
    if provider_in(config).uses_login and _base_url(config):
        table["base_url"] = _base_url(config)
    return _choosing(_OWN_PROVIDER, table)


def without_key_arguments(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in words if not word.endswith(_MARK))


def _provider_of_resumed(command: Command, home: Path) -> str:
    operands = command.operands(VALUED_FLAGS)
    if "resume" not in operands[:-1]:
        return ""
    rollouts = rollouts_of(home / "sessions", operands[operands.index("resume") + 1])
    return thread_of(str(rollouts[-1])).provider if rollouts else ""


def _base_url(config: JsonObject) -> str:
    return provider_in(config).table.text("base_url") or config.text("openai_base_url")


def _choosing(provider_id: str, table: Mapping[str, object]) -> tuple[str, ...]:
    """The options that choose a provider, and set these of its fields."""
    if provider_id == _OWN_PROVIDER:
        table = {"name": "OpenAI", "wire_api": "responses", **table}
    settings = {f"model_providers.{provider_id}.{name}": value for name, value in table.items()}
    settings["model_provider"] = provider_id
    return tuple(f"--config={name}={json.dumps(value)}{_MARK}" for name, value in settings.items())
