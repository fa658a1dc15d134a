"""A lab: a home folder, a tmux server and a stand-in model, in a network namespace that has only loopback."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tests.lab.clis.base import Launch, Setup
from tests.lab.errors import LabError
from tests.lab.releases import Release

REPOSITORY = Path(__file__).resolve().parents[2]

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
_NEEDED_PROGRAMS = ("git", "ip", "node", "nsenter", "tmux", "unshare")
_PANE_VARIABLE = "LAB_PANE"  # It marks all that a pane has started, even a daemon that has left its process tree.
_SECONDS_BEFORE_ENTER = 0.7  # An Enter that follows at once counts as part of a paste.


class Lab:
    """All of a lab's state is in its folder, so any process can take it up."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.home = self.folder / "home"
        self.project = self.folder / "project"
        self.socket = self.folder / "tmux.sock"

    def environment(self) -> dict[str, str]:
        """Nothing of the caller's environment reaches the lab, except its choice of Node and tmux."""
        return {
            "HOME": str(self.home),
            "PATH": f"{self.folder}/bin:{_SYSTEM_PATH}",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "SHELL": "/bin/bash",
            "TMUX_TMPDIR": str(self.folder),
        }

    def inside(self, command: Sequence[str]) -> list[str]:
        """The command that runs another in the lab's network namespace."""
        as_user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        return ["nsenter", "--target", str(self._model_pid()), "--net", *as_user, *command]

    def up(self) -> None:
        if self.home.exists():
            raise LabError(f"{self.folder} holds a lab already")
        for name in ("bin", "failing", "home", "project"):
            (self.folder / name).mkdir(parents=True)
        for name in _NEEDED_PROGRAMS:
            program = shutil.which(name) or shutil.which(name, path=_SYSTEM_PATH)
            if program is None:
                raise LabError(f"the lab needs Linux and the program {name}")
            (self.folder / "bin" / name).symlink_to(program)
        (self.project / "README.md").write_text("# Demo project\n")
        subprocess.run(["git", "init", "-q", self.project], env=self.environment(), check=True)
        self._start_model()
        self._start_tmux()

    def _start_model(self) -> None:
        as_user = [] if os.geteuid() == 0 else ["--map-root-user"]
        script = 'ip link set lo up; exec "$0" -m tests.lab.model.server "$1"'
        log_file = self.folder / "model.log"
        with log_file.open("w") as log:
            model = subprocess.Popen(
                ["unshare", "--net", *as_user, "sh", "-ec", script, sys.executable, self.folder],
                cwd=REPOSITORY,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        (self.folder / "model.pid").write_text(str(model.pid))
        while not (self.folder / "port").exists():
            if model.poll() is not None:
                raise LabError(f"the stand-in model did not start:\n{log_file.read_text()}")
            time.sleep(0.05)

    def _start_tmux(self) -> None:
        options = ["set", "-s", "exit-empty", "off", ";", "set", "-g", "remain-on-exit", "on"]
        command = ["tmux", "-u", "-S", str(self.socket), "-f", "/dev/null", "start-server", ";", *options]
        subprocess.run(self.inside(command), cwd=self.project, env=self.environment(), check=True)

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(self.socket), "-N", *arguments]
        result = subprocess.run(command, env=self.environment(), capture_output=True, text=True)
        if result.returncode != 0:
            raise LabError(f"tmux {arguments[0]}: {result.stderr.strip()}")
        return result.stdout

    def config_folder(self, release: Release, credential: str) -> Path:
        return self.home / f".{release.cli.name}-{credential}"

    def prepare(self, release: Release, credential: str) -> Launch:
        """Write a CLI's settings and its made-up login."""
        folder = self.config_folder(release, credential)
        folder.mkdir(exist_ok=True)
        model_url = f"http://127.0.0.1:{(self.folder / 'port').read_text()}"
        launch = release.cli.prepare(Setup(folder, self.home, self.project, credential, model_url))
        path = f"{release.programs}:{self.environment()['PATH']}"
        return Launch(launch.arguments, launch.variables | {"PATH": path})

    def start(
        self, release: Release, name: str, credential: str, extra: Sequence[str] = (), size: str = "120x40"
    ) -> str:
        """Start a CLI in a tmux session of this name, and return its pane's id."""
        launch = self.prepare(release, credential)
        width, _, height = size.partition("x")
        options = ["-d", "-P", "-F", "#{pane_id}", "-s", name, "-x", width, "-y", height, "-c", str(self.project)]
        for variable, value in (launch.variables | {_PANE_VARIABLE: name}).items():
            options += ["-e", f"{variable}={value}"]
        # tmux gives a new pane its client's PATH, whatever -e says.
        command = ["env", f"PATH={launch.variables['PATH']}", *launch.arguments, *extra]
        return self.tmux("new-session", *options, "--", *command).strip()

    def say(self, name: str, prompt: str) -> None:
        self.tmux("send-keys", "-t", f"={name}:", "-l", "--", prompt)
        time.sleep(_SECONDS_BEFORE_ENTER)
        self.tmux("send-keys", "-t", f"={name}:", "Enter")

    def screen(self, name: str, *options: str) -> str:
        return self.tmux("capture-pane", "-p", *options, "-t", f"={name}:")

    def has_exited(self, name: str) -> bool:
        return self.tmux("display-message", "-p", "-t", f"={name}:", "#{pane_dead}").strip() == "1"

    def fail(self, credential: str, failure: str, seconds: int | None = None) -> None:
        """Make every request of a credential fail, for some seconds or until the failure `off`."""
        order = self.folder / "failing" / credential
        if failure == "off":
            order.unlink(missing_ok=True)
            return
        end = int(time.time()) + seconds if seconds else 0
        order.write_text(f"{failure} {end}")

    def kill(self, name: str) -> None:
        """Kill a pane's agent, with any daemon that it started. The pane stays."""
        mark = f"{_PANE_VARIABLE}={name}".encode()
        marked = []
        for pid in self._pids():
            with suppress(OSError):
                if mark in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    marked.append(pid)
        _kill(marked)

    def reboot(self) -> None:
        """As a power cut: tmux, agents and daemons die at once, files stay, and an empty tmux server starts."""
        self._kill_all_but_the_model()
        self._start_tmux()

    def down(self) -> None:
        self._kill_all_but_the_model()
        _kill([self._model_pid()])

    def _kill_all_but_the_model(self) -> None:
        # A process may start another just before it dies.
        while True:
            others = [pid for pid in self._pids() if pid != self._model_pid()]
            if not others:
                return
            _kill(others)
            time.sleep(0.1)

    def _model_pid(self) -> int:
        """The process that holds the namespace. Its command line shows that the pid has not been reused."""
        with suppress(OSError):
            pid = int((self.folder / "model.pid").read_text())
            if os.fsencode(self.folder) in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                return pid
        raise LabError(f"no lab is running in {self.folder}")

    def _pids(self) -> list[int]:
        """The lab's own processes: those in its network namespace, which not even a daemon leaves."""
        namespace = Path(f"/proc/{self._model_pid()}/ns/net").readlink()
        if namespace == Path("/proc/self/ns/net").readlink():
            raise LabError("run this from outside the lab")
        pids = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").readlink() == namespace:
                    pids.append(int(process.name))
        return pids


def _kill(pids: list[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
