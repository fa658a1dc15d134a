"""Every test gets a temporary home, and may ask for a private tmux server, hosts behind sshd, and a database."""

import logging
import os

import pytest

from tests.support.commands import Commands
from tests.support.postgres import PrivatePostgres
from tests.support.simulated import Simulated
from tests.support.sshd import SshHosts
from tests.support.tmux import PrivateTmux

AGENT_VARIABLES = ("CLAUDE", "ANTHROPIC", "CODEX", "OPENAI", "GEMINI", "GOOGLE", "PI_", "OPENCODE", "CURSOR")
AGENT_VARIABLES += ("COPILOT", "GH_", "GITHUB_TOKEN", "QWEN")
# Where an administrator's settings for the CLIs are.
MACHINE_FOLDERS = ("claude.settings.MANAGED_FOLDER", "codex.config.SYSTEM_FOLDER", "gemini.account.SYSTEM_FOLDER")


@pytest.fixture(autouse=True)
def home(tmp_path, tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        if name.startswith((*AGENT_VARIABLES, "XDG_", "TMUX", "NO_COLOR", "PG", "SSH_")):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TMUX_TMPDIR", str(folder))
    monkeypatch.setenv("PGPASSFILE", str(folder / ".pgpass"))
    # To look up a model's prices takes a second, which only one test need spend.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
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


@pytest.fixture
def ssh_hosts(home, monkeypatch):
    hosts = SshHosts()
    monkeypatch.setenv("PATH", str(hosts.bin), prepend=os.pathsep)
    yield hosts
    hosts.close()


@pytest.fixture(scope="session")
def postgres():
    with pytest.MonkeyPatch.context() as patch:
        # This starts before `home` has removed libpq's variables.
        for name in [name for name in os.environ if name.startswith("PG")]:
            patch.delenv(name)
        server = PrivatePostgres()
    yield server
    server.close()


@pytest.fixture
def database(postgres, home):
    made = postgres.new_database()
    yield made
    made.drop()
