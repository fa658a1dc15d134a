"""Every test gets a temporary home, and may ask for a private tmux server."""

import logging
import os

import pytest

from tests.support.commands import Commands
from tests.support.simulated import Simulated
from tests.support.tmux import PrivateTmux

AGENT_VARIABLES = ("CLAUDE", "ANTHROPIC", "CODEX", "OPENAI", "GEMINI", "GOOGLE", "PI_", "OPENCODE", "CURSOR")
AGENT_VARIABLES += ("COPILOT", "GH_", "GITHUB_TOKEN", "QWEN")
# Where an administrator's settings for the CLIs are.
MACHINE_FOLDERS = ("claude.settings.MANAGED_FOLDER", "codex.config.SYSTEM_FOLDER", "gemini.account.SYSTEM_FOLDER")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith((*AGENT_VARIABLES, "XDG_", "TMUX", "NO_COLOR")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TMUX_TMPDIR", str(folder))
    monkeypatch.setenv("TZ", "UTC")
    for name in MACHINE_FOLDERS:
        monkeypatch.setattr(f"fleetview.agents.{name}", folder / "etc")
    monkeypatch.setattr(logging.getLogger("fleetview"), "handlers", [logging.NullHandler()])
    return folder


@pytest.fixture
def tmux(home):
    server = PrivateTmux()
    yield server
    server.close()


@pytest.fixture
def fleetview(tmux):
    commands = Commands(tmux)
    yield commands
    commands.close()


@pytest.fixture
def sim(tmux, home):
    return Simulated(tmux, home)
