"""One module for each agent CLI that the lab can run."""

from tests.lab.clis import claude, codex, copilot, gemini, opencode, pi, qwen

CLIS = {module.CLI.name: module.CLI for module in (claude, codex, pi, opencode, gemini, copilot, qwen)}
