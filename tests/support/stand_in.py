"""A program under an agent's name, in a pane. It prints what it is given, and runs each typed line of Python."""

import os
import shlex
import sys
from pathlib import Path

from tests.support.waiting import wait_for

SOURCE = """import os, sys
print(os.environ.get("SCREEN", ""), "\\033]2;0\\007", sep="", end="", flush=True)
os.system("stty -echo")
for count, line in enumerate(sys.stdin, 1):
    exec(line)
    print(f"\\033]2;{count}\\007", end="", flush=True)
"""


def install(name):
    """The words that run it."""
    script = Path.home() / "stand-ins" / name
    script.parent.mkdir(exist_ok=True)
    script.write_text(SOURCE)
    return [sys.executable, "-S", str(script)]


def shell_script(name, *words):
    """A script that runs a command and waits for it."""
    script = Path.home() / name
    script.write_text(f"#!/bin/sh\n{shlex.join(words)}\nexit\n")
    script.chmod(0o755)
    return os.fspath(script)


class StandIn:
    def __init__(self, tmux, program, *arguments, name="api", rows=(), env=None, cwd=None):
        self.tmux = tmux
        self._lines = 0
        environment = {"SCREEN": "\n".join(rows), **(env or {})}
        self.id = tmux.spawn(*install(program), *arguments, name=name, env=environment, cwd=cwd or Path.home())
        self.pid = int(tmux("display", "-p", "-t", self.id, "#{pane_pid}"))
        self._wait()

    def do(self, python):
        self.tmux("send-keys", "-t", self.id, "-l", python + "\r")
        self._lines += 1
        self._wait()

    def _wait(self):
        wait_for(lambda: self.tmux("display", "-p", "-t", self.id, "#{pane_title}") == str(self._lines))
