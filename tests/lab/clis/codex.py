"""Codex, with a ChatGPT subscription or an API key. Each credential gets a daemon, and a copy of Codex for it."""

import base64
import json
from datetime import UTC, datetime

from tests.lab.clis.base import Cli, Launch, Setup, write_json
from tests.lab.model.keys import is_api_key

# A provider of its own, without compression, keeps Codex to plain JSON over HTTP.
_CONFIG = """\
model_provider = "lab"
chatgpt_base_url = "{url}/backend-api"
check_for_update_on_startup = false

[model_providers.lab]
name = "OpenAI"
base_url = "{url}/v1"
wire_api = "responses"
requires_openai_auth = true

[features]
enable_request_compression = false

[projects."{project}"]
trust_level = "trusted"
"""


def prepare(setup: Setup) -> Launch:
    write_json(setup.folder / "auth.json", _login(setup))
    (setup.folder / "config.toml").write_text(_CONFIG.format(url=setup.model_url, project=setup.project))
    variables = {"CODEX_HOME": str(setup.folder), "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{setup.model_url}/oauth/token"}
    return Launch(["codex"], variables)


def _login(setup: Setup) -> dict:
    if is_api_key(setup.credential):
        return {"auth_mode": "apikey", "OPENAI_API_KEY": setup.key}
    # A real login also has an "account_id", with which Codex refuses to start unless its backend has https.
    tokens = {"id_token": _identity(setup.credential), "access_token": setup.key, "refresh_token": setup.key}
    return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}


def _identity(credential: str) -> str:
    """An unsigned JWT, from which Codex reads the address and the plan."""
    plan = {"chatgpt_plan_type": "plus", "chatgpt_user_id": f"user-{credential}"}
    claims = {"email": f"{credential}@example.com", "https://api.openai.com/auth": plan}
    parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims, "lab")]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


CLI = Cli(
    "codex",
    packages={"0": "@openai/codex"},
    older_releases=("0.159.3", "0.128.0"),
    prepare=prepare,
    headless=("exec",),
    transcripts="sessions/**/*.jsonl",
)
