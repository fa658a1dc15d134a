"""GitHub Copilot CLI, offline, with a key of its own for the Anthropic API."""

from tests.lab.clis.base import Cli, Launch, Setup, write_json


def prepare(setup: Setup) -> Launch:
    config = setup.folder / "config.json"
    if not config.exists():
        write_json(config, {"trustedFolders": [str(setup.project)]})
    variables = {
        "COPILOT_HOME": str(setup.folder),
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": "claude-sonnet-4-5",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": setup.model_url,
        "COPILOT_PROVIDER_API_KEY": setup.key,
    }
    return Launch(["copilot"], variables)


CLI = Cli(
    "copilot",
    packages={"0": "@github/copilot"},
    older_releases=("1.0.81", "1.0.54"),
    prepare=prepare,
    headless=("-p",),
    transcripts="session-state/*/events.jsonl",
    drops_limit_headers_since="0",
)
