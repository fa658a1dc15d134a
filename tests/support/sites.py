"""A machine for tests of several servers and hosts: a home, tmux servers in its own folder, and simulated agents."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support.simulated import Simulated
from tests.support.tmux import PrivateTmux
from tests.support.waiting import wait_for


class Site:
    """`tmux` is its default server, and `sim` starts agents there."""

    def __init__(self, home, tmux_tmpdir, environment):
        self.home = home
        self.environment = environment
        self._sockets = Path(tmux_tmpdir, f"tmux-{os.getuid()}")
        self._servers = []
        self.sim = self.add_server("default")
        self.tmux = self.sim.tmux

    def add_server(self, name):
        """Returns what starts agents on it."""
        self._servers.append(PrivateTmux(self._sockets / name))
        return Simulated(self._servers[-1], self.home)

    def configure(self, text):
        path = self.home / ".config/fleetview/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def run(self, *words):
        """The `fleetview` command, as its own user would run it there."""
        command = [sys.executable, "-m", "fleetview", *map(str, words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=60, check=False)

    def json(self, *words):
        done = self.run(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def quarantined(self):
        return [credential["name"] for credential in self.json("credentials") if credential["quarantined"]]

    def close(self):
        for server in self._servers:
            server.close()


class RemoteSite(Site):
    """One behind a real sshd, which is `ssh`, and a proxy."""

    def __init__(self, ssh):
        super().__init__(ssh.home, ssh.folder, ssh.environment)
        self.name = ssh.name
        self.ssh = ssh
        self.proxy = ssh.proxy
        ssh.set_environment(**self.sim.environment() | {"PATH": f"{self.sim.bin}:{ssh.environment['PATH']}"})

    @property
    def entry(self):
        """For the settings of the machine that connects to it."""
        return f'[[hosts]]\nname = "{self.name}"\nssh = "{self.name}"\n'


def view_when(fleet, is_so):
    """Poll until the view is so."""
    return wait_for(lambda: (view := fleet.poll()) and is_so(view) and view)


def states(view):
    return {str(source.id): source.state for source in view.sources}
