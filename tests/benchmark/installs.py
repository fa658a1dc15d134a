"""The programs that are measured, each installed from a wheel into a virtual environment of its own."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmark.fleet import ROOT

_FOLDER = ROOT / ".venv/bench"


class NotInstalledError(Exception):
    """Its text says why."""


def install_present() -> Path:
    """The checkout as it is now, so it is built anew for each run. Returns the program."""
    _install(_FOLDER / "present", str(ROOT))
    return _FOLDER / "present/bin/fleetview"


def install_commit(name: str) -> Path:
    commit = _run(f"git does not have the commit {name}", "git", "rev-parse", "--verify", f"{name}^{{commit}}")
    program = _FOLDER / commit / "bin/fleetview"
    if not program.exists():
        with TemporaryDirectory() as folder:
            archive = f"{folder}/fleetview.tar.gz"
            _run("git could not export it", "git", "archive", "--prefix=fleetview/", "--output", archive, commit)
            _install(_FOLDER / commit, archive)
    return program


def install_peer(name: str, version: str) -> Path:
    environment = _FOLDER / f"{name}-{version}"
    program = environment / "bin" / name
    if not program.exists():
        _install(environment, f"{name}=={version}")
    return program


def _install(environment: Path, requirement: str) -> None:
    """pip builds a wheel of a folder or an archive, and compiles the bytecode of all that it installs."""
    pip = environment / "bin/pip"
    if not pip.exists():
        _run("no virtual environment could be made", sys.executable, "-m", "venv", str(environment))
    _run("pip failed, perhaps for lack of a network", str(pip), "install", "--quiet", "--retries", "1", requirement)


def _run(failure: str, *command: str) -> str:
    try:
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    except OSError as error:
        raise NotInstalledError(f"{failure} ({error})") from error
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise NotInstalledError(f"{failure} ({last_line})")
    return done.stdout.strip()
