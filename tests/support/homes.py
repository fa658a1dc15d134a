"""A second home on this machine, which stands for a host: its own settings, ledger, tmux server and agents."""

import json
import os
import subprocess

from tests.support.commands import Commands
from tests.support.simulated import Simulated
from tests.support.tmux import PrivateTmux


class Home:
    """Each of its commands is a process."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.tmux = PrivateTmux()
        self.sim = Simulated(self.tmux, folder)
        self._commands = Commands(self.tmux)
        self._environment = {"HOME": str(folder), "TMUX_TMPDIR": str(folder)}

    def __call__(self, *words):
        environment = os.environ | self._environment
        command = self._commands.argv(*words)
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=False)

    def json(self, *words):
        result = self(*words, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def configure(self, text):
        path = self.folder / ".config/fleetview/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def start_daemon(self):
        daemon = self._commands.start("daemon", env=self._environment)
        assert any("watching" in line for line in daemon.stderr)
        return daemon

    def close(self):
        self._commands.close()
        self.tmux.close()
