"""opencode, with a key for the Anthropic API. A credential is a data folder, which holds the conversations too."""

from tests.lab.clis.base import Cli, Launch, Setup, write_json


def prepare(setup: Setup) -> Launch:
    write_json(setup.folder / "opencode/auth.json", {"anthropic": {"type": "api", "key": setup.key}})
    settings = {
        "model": "anthropic/claude-sonnet-4-5",
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": f"{setup.model_url}/v1"}}},
        "permission": {"bash": {"*": "allow", "rm *": "ask"}},  # By default, no command asks.
        "autoupdate": False,
    }
    write_json(setup.home / ".config/opencode/opencode.json", settings)
    variables = {"XDG_DATA_HOME": str(setup.folder), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
    return Launch(["opencode"], variables)


CLI = Cli(
    "opencode",
    packages={"0": "opencode-ai", "2": "@opencode/cli"},
    older_releases=("1.19.5", "1.17.11"),
    prepare=prepare,
    headless=("run",),
    transcripts="opencode/opencode*.db*",
)
