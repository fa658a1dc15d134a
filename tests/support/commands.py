import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from click.testing import CliRunner

from fleetview.cli.main import fleetview
from tests.support.waiting import wait_for


class Commands:
    """The `fleetview` command, on one private tmux server. Unless that `is_named`, it must be the default one."""

    def __init__(self, tmux, is_named=True):
        self.tmux = tmux
        self._server = ["-S", tmux.socket] if is_named else []
        self._started = []

    def __call__(self, *words, stdin=None):
        return CliRunner().invoke(fleetview, [*self._server, *map(str, words)], stdin, catch_exceptions=False)

    def json(self, *words):
        result = self(*words, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def panes(self):
        return {pane["name"]: pane for pane in self.json("status")["panes"]}

    def until(self, name, **expected):
        """Look again and again until a pane has these fields, and return it. `outcome` is its turn's."""
        seen = {}

        def matches():
            seen.update(pane := self.panes().get(name, {}), outcome=(pane.get("turn") or {}).get("outcome"))
            return pane if pane and all(seen[key] == value for key, value in expected.items()) else None

        try:
            return wait_for(matches)
        except AssertionError:
            raise AssertionError(f"expected {expected}, and the last look gave {seen}") from None

    def quarantined(self):
        return [credential["name"] for credential in self.json("credentials") if credential["quarantined"]]

    def configure(self, text):
        path = Path.home() / ".config/fleetview/config.toml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    @property
    def ledger(self):
        return Path.home() / ".local/state/fleetview/ledger.sqlite"

    def argv(self, *words):
        return [sys.executable, "-m", "fleetview", *self._server, *map(str, words)]

    def start(self, *words, env=None, **options):
        """In a process of its own."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True}
        self._started.append(subprocess.Popen(self.argv(*words), env={**os.environ, **(env or {})}, **pipes | options))
        return self._started[-1]

    def watch(self, *words, before=(), **options):
        """A running `watch`, whose `events` grows."""
        process = self.start(*before, "watch", "--json", *words, **options)
        process.events = []
        threading.Thread(target=lambda: process.events.extend(map(json.loads, process.stdout)), daemon=True).start()
        return process

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
