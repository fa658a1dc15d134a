"""Qwen Code, with a key for the Anthropic API."""

from tests.lab.clis.base import Cli, Launch, Setup, write_json

_SETTINGS = {
    "security": {"auth": {"selectedType": "anthropic"}},
    "general": {"enableAutoUpdate": False},
    "tools": {"approvalMode": "default"},  # Auto mode would ask the model whether a call is safe.
    # These run agents of their own after a turn, whose requests would pass for the turn's.
    "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
    "permissions": {"allow": ["Agent"]},
    "privacy": {"usageStatisticsEnabled": False},
}


def prepare(setup: Setup) -> Launch:
    write_json(setup.folder / "settings.json", _SETTINGS)
    variables = {
        "QWEN_HOME": str(setup.folder),
        "ANTHROPIC_BASE_URL": setup.model_url,
        "ANTHROPIC_MODEL": "claude-sonnet-4-5",
        "ANTHROPIC_API_KEY": setup.key,
    }
    return Launch(["qwen"], variables)


CLI = Cli(
    "qwen",
    packages={"0": "@qwen-code/qwen-code"},
    older_releases=("0.23.0", "0.21.2"),
    prepare=prepare,
    headless=("--yolo", "-p"),  # It would have no shell tool otherwise.
    transcripts="projects/**/*.jsonl",
    drops_limit_headers_since="0",
)
