"""Claude Code, with a subscription or an API key."""

import json
import uuid

from tests.lab.clis.base import FAR_FUTURE, Cli, Launch, Setup, write_json
from tests.lab.model.keys import is_api_key


def prepare(setup: Setup) -> Launch:
    scratch = setup.home / "tmp"
    scratch.mkdir(mode=0o700, exist_ok=True)
    variables = {
        "CLAUDE_CONFIG_DIR": str(setup.folder),
        "ANTHROPIC_BASE_URL": setup.model_url,
        **dict.fromkeys(("TMPDIR", "CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(scratch)),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "5",  # It then gives up after about 15 s, and not after minutes.
    }
    state_file = setup.folder / ".claude.json"
    state = json.loads(state_file.read_text()) if state_file.exists() else {}
    state |= {"hasCompletedOnboarding": True, "theme": "dark"}
    state.setdefault("projects", {})[str(setup.project)] = {"hasTrustDialogAccepted": True}
    if is_api_key(setup.credential):
        variables["ANTHROPIC_API_KEY"] = setup.key
        state["customApiKeyResponses"] = {"approved": [setup.key[-20:]], "rejected": []}
    else:
        write_json(setup.folder / ".credentials.json", {"claudeAiOauth": _login(setup.key)})
        state["oauthAccount"] = _account(setup.credential)
    write_json(state_file, state)
    return Launch(["claude", "--permission-mode", "default"], variables)


def _login(token: str) -> dict:
    return {
        "accessToken": token,
        "refreshToken": token,
        "expiresAt": FAR_FUTURE,
        "scopes": ["user:inference", "user:profile"],
        "subscriptionType": "max",
    }


def _account(credential: str) -> dict[str, str]:
    return {
        "accountUuid": str(uuid.uuid5(uuid.NAMESPACE_DNS, credential)),
        "organizationUuid": str(uuid.uuid5(uuid.NAMESPACE_OID, credential)),
        "emailAddress": f"{credential}@example.com",
    }


CLI = Cli(
    "claude",
    packages={"0": "@anthropic-ai/claude-code"},
    older_releases=("2.1.242", "2.1.98"),
    prepare=prepare,
    headless=("-p",),
    transcripts="projects/**/*.jsonl",
)
