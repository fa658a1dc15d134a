"""Gemini CLI, with an API key."""

from tests.lab.clis.base import Cli, Launch, Setup, write_json

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},  # The default, "auto", first asks a model to pick a model.
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
}


def prepare(setup: Setup) -> Launch:
    write_json(setup.folder / ".gemini/trustedFolders.json", {str(setup.project): "TRUST_FOLDER"})
    write_json(setup.folder / ".gemini/settings.json", _SETTINGS)
    variables = {
        "GEMINI_CLI_HOME": str(setup.folder),
        "GEMINI_API_KEY": setup.key,
        "GOOGLE_GEMINI_BASE_URL": setup.model_url,
    }
    return Launch(["gemini"], variables)


CLI = Cli(
    "gemini",
    packages={"0": "@google/gemini-cli"},
    older_releases=("0.57.0", "0.42.0"),
    prepare=prepare,
    headless=("-p",),
    transcripts=".gemini/tmp/*/chats/**/*.json*",
)
