import os
import shutil
import signal
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from tests.support.waiting import wait_for


class PrivateTmux:
    """A real tmux server on a socket of its own."""

    def __init__(self, socket=None):
        # A socket's path may be about 100 bytes long, which pytest's own folders exceed.
        self.folder = Path(tempfile.mkdtemp(prefix="fv-", dir="/tmp"))
        self.socket = str(socket or self.folder / "tmux.sock")
        Path(self.socket).parent.mkdir(mode=0o700, exist_ok=True)
        self._numbers = count()
        self.start()

    def start(self):
        options = ["set", "-s", "exit-empty", "off", ";", "set", "-g", "remain-on-exit", "on"]
        self("-f", "/dev/null", "start-server", ";", *options, ";", "set", "-g", "default-shell", "/bin/sh")

    def __call__(self, *words):
        command = ["tmux", "-u", "-S", self.socket, *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=30).stdout.rstrip("\n")

    def spawn(self, *argv, name=None, size=(120, 40), env=None, cwd=None):
        """Run a program in a new session, and return its pane's id."""
        flags = [word for key, value in (env or {}).items() for word in ("-e", f"{key}={value}")]
        flags += ["-s", name or f"s{next(self._numbers)}", "-x", size[0], "-y", size[1], "-c", cwd or self.folder]
        # tmux 3.2a ignores -x and -y.
        is_another_size = f"#{{!=:#{{window_width}}x#{{window_height}},{size[0]}x{size[1]}}}"
        resize = [";", "if", "-F", is_another_size, f"resize-window -x {size[0]} -y {size[1]}"]
        return self("new-session", "-d", "-P", "-F", "#{pane_id}", *flags, "--", *argv, *resize)

    def show(self, pane):
        return self("capture-pane", "-p", "-t", pane)

    def wait_to_show(self, pane, text):
        wait_for(lambda: text in self.show(pane))

    def kill(self, pane):
        """Not through `run-shell`, which never returns if tmux misses its child's exit while a pane is closing."""
        os.kill(int(self("display", "-p", "-t", pane, "#{pane_pid}")), signal.SIGKILL)
        wait_for(lambda: self("display", "-p", "-t", pane, "#{pane_dead}") == "1")

    def stop(self):
        subprocess.run(["tmux", "-S", self.socket, "kill-server"], capture_output=True, timeout=30, check=False)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)
