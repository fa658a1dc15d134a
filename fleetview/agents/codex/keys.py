"""The options that make Codex use a key. Its interface ignores one in the environment, unless a provider names it."""

import json
from collections.abc import Sequence

from fleetview.agents.codex.config import BUILT_IN_PROVIDER, provider_in
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process

_OWN_PROVIDER = "openai-key"
_API_URL = "https://api.openai.com/v1"
# Each value ends in this comment, which Codex ignores. By it they are told from the user's own options later.
_MARK = " # fleetview"


def key_arguments(planned: Process, config: JsonObject, variable: str) -> tuple[str, ...]:
    """There are none for a provider other than OpenAI, which must never be sent a key that was not meant for it."""
    provider = provider_in(config)
    if not provider.uses_login:
        return ()
    table: dict[str, object] = {"env_key": variable, "requires_openai_auth": False}
    settings: dict[str, object] = {}
    provider_id = provider.id
    if provider_id == BUILT_IN_PROVIDER:
        # The provider that is built in cannot be changed, so one like it takes its place.
        provider_id = _OWN_PROVIDER
        settings["model_provider"] = provider_id
        table |= {"name": "OpenAI", "wire_api": "responses"}
    if "base_url" not in provider.table:
        table["base_url"] = config.text("openai_base_url") or planned.environment.get("OPENAI_BASE_URL") or _API_URL
    settings |= {f"model_providers.{provider_id}.{name}": value for name, value in table.items()}
    return tuple(f"--config={name}={json.dumps(value)}{_MARK}" for name, value in settings.items())


def without_key_arguments(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(word for word in words if not word.endswith(_MARK))
