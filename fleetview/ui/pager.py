"""Handing a diff to the user's pager or diff tool, on this machine. No repository has a say in which that is."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fleetview.core.changes.patches import patch_of
from fleetview.core.model.changes import ChangeSet
from fleetview.core.text.format import one_line, printable
from fleetview.host.clock import Clock
from fleetview.host.git.running import GitError
from fleetview.host.git.settings import read_settings

_FILE = "{file}"
_NOT_FOUND = 127  # the status of a shell
_GIT_TIMEOUT = 2.0
_TOO_QUICK_TO_READ = 1.0
_NO_COMMAND = ("", "true", "false", "yes", "no", "on", "off", "1", "0")  # `pager.diff` can also be a switch
_COLOURS = (("diff --git ", "1"), ("--- a/", "1"), ("+++ b/", "1"), ("@@ ", "36"), ("+", "32"), ("-", "31"))


def pager_command(setting: Sequence[str]) -> str:
    """A shell command. After the setting, the order is git's own."""
    if setting:
        return shlex.join(setting)
    configured = {}
    with suppress(GitError):
        configured = read_settings(("pager.diff", "core.pager"), None, Clock().deadline(_GIT_TIMEOUT))
    choices = (os.environ.get("GIT_PAGER"), configured.get("pager.diff"), configured.get("core.pager"))
    for choice in (*choices, os.environ.get("PAGER")):
        if choice and choice.strip().lower() not in _NO_COMMAND:
            return choice
    return "less" if shutil.which("less") else "more"


def page(changes: ChangeSet, setting: Sequence[str]) -> str:
    """Call it while the console has let go of the terminal. Returns what went wrong, if anything did."""
    command = pager_command(setting)
    patch = printable(patch_of(changes.files))
    environment = dict(os.environ)
    program = one_line(Path(setting[0] if setting else command.split()[0]).name)
    if program == "less":
        patch = _coloured(patch)
        environment["LESS"] = f"{environment.get('LESS', '')} -R"
    began = time.monotonic()
    # Ctrl-C is the pager's. Unlike ignoring the signal, a handler is not inherited.
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = _run(setting or ("/bin/sh", "-c", command), patch, environment)
        if status == _NOT_FOUND:
            return f"Could not run {program}: it is not found"
        if time.monotonic() - began < _TOO_QUICK_TO_READ:
            _wait_for_enter()
    except OSError as error:
        return f"Could not run {program}: {error.strerror}"
    finally:
        signal.signal(signal.SIGINT, handler)
    return f"{program} has ended with status {status}" if status > 0 else ""


def _run(words: Sequence[str], patch: str, environment: dict[str, str]) -> int:
    """It runs in an empty folder, because some tools read the settings of the repository that they are in."""
    with tempfile.TemporaryDirectory(prefix="fleetview-diff-") as folder:
        file = Path(folder, "changes.diff")
        file.write_text(patch, encoding="utf-8")
        command = [str(file) if word == _FILE else word for word in words]
        with file.open("rb") as diff:
            stdin = None if _FILE in words else diff
            return subprocess.run(command, stdin=stdin, cwd=folder, env=environment, check=False).returncode


def _coloured(patch: str) -> str:
    lines = []
    for line in patch.split("\n"):
        code = next((code for start, code in _COLOURS if line.startswith(start)), None)
        lines.append(f"\x1b[{code}m{line}\x1b[m" if code else line)
    return "\n".join(lines)


def _wait_for_enter() -> None:
    """The console would draw over what a tool has printed before anyone had read it."""
    with suppress(OSError):
        os.write(2, b"\nPress Enter to return to fleetview. ")
        os.read(0, 1024)
