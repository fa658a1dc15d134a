"""ccusage, as a second opinion on the same files."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from tests.lab.lab import Lab
from tests.lab.releases import cache_folder

_RELEASE = "ccusage@20.0.24"
# The variable that names each CLI's files, and where those are in its config folder.
_FOLDERS = {
    "claude": ("CLAUDE_CONFIG_DIR", ""),
    "codex": ("CODEX_HOME", ""),
    "pi": ("PI_AGENT_DIR", "sessions"),
    "opencode": ("OPENCODE_DATA_DIR", "opencode"),
    "gemini": ("GEMINI_DATA_DIR", ".gemini/tmp"),
    "copilot": ("COPILOT_HOME", ""),
    "qwen": ("QWEN_DATA_DIR", ""),
}


def totals_by_ccusage(lab: Lab, agent: str, config_folders: Sequence[Path]) -> tuple[int, int, int, int]:
    """Input, output, cache reads and cache writes."""
    if agent == "copilot" and len(config_folders) > 1:  # its variable takes only one
        of_each = [totals_by_ccusage(lab, agent, [folder]) for folder in config_folders]
        return tuple(map(sum, zip(*of_each, strict=True)))
    variable, within = _FOLDERS[agent]
    environment = lab.environment() | {variable: ",".join(str(folder / within) for folder in config_folders)}
    command = lab.inside(["node", str(_installed()), agent, "daily", "--json", "--offline"])
    result = subprocess.run(command, env=environment, capture_output=True, check=True)
    totals = json.loads(result.stdout)["totals"] or {}
    kinds = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens")
    return tuple(totals.get(kind, 0) for kind in kinds)


def _installed() -> Path:
    folder = cache_folder() / _RELEASE
    program = folder / "node_modules/ccusage/src/cli.js"
    if not program.exists():
        subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, _RELEASE], check=True)
    return program
