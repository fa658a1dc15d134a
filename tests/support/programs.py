"""Finds the servers that the tests need. Run as a script, it installs those that are missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CONDA_PREFIX = Path(__file__).resolve().parents[2] / ".venv/servers"
HINT = (
    "Run 'make servers', or 'sudo apt install openssh-server openssh-client postgresql', or 'brew install postgresql'."
)


def find_openssh(name):
    folders = [os.environ.get("PATH", os.defpath), "/usr/sbin", "/usr/local/sbin"]
    folders += [str(CONDA_PREFIX / "bin"), str(CONDA_PREFIX / "sbin")]
    return shutil.which(name, path=os.pathsep.join(folders))


def find_postgres():
    """The folder of the server's programs. A client's package has some of them, so each folder is checked."""
    for folder in _postgres_folders():
        if (folder / "postgres").exists() and (folder / "initdb").exists():
            return folder
    return None


def required(found, name):
    assert found, f"The tests need {name}, which is not installed. {HINT}"
    return found


def _postgres_folders():
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    yield from sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    if shutil.which("pg_config"):
        answer = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            yield Path(answer.stdout.strip())
    yield CONDA_PREFIX / "bin"


def _missing():
    """The name of each missing package in Debian, and in conda-forge."""
    missing = {}
    if not find_openssh("sshd"):
        missing["openssh-server"] = "openssh"
    if not find_openssh("ssh"):
        missing["openssh-client"] = "openssh"
    if not find_postgres():
        missing["postgresql"] = "postgresql"
    return missing


def _install(missing):
    if os.getuid() == 0 and shutil.which("apt-get"):
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["apt-get", "update", "-qq"], check=False)
        subprocess.run(["apt-get", "install", "-y", "-qq", *missing], env=environment, check=False)
    elif shutil.which("micromamba"):
        action = "install" if (CONDA_PREFIX / "conda-meta").exists() else "create"
        options = ["--yes", "--quiet", "--prefix", CONDA_PREFIX, "--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", action, *options, *sorted(set(missing.values()))], check=False)


def main():
    if missing := _missing():
        print(f"Installing what the tests need: {', '.join(missing)}", flush=True)
        _install(missing)
    if missing := _missing():
        names = " ".join(missing)
        sys.exit(
            f"The tests need these, and could not install them: {names}. Run 'sudo apt install {names}', "
            "or on macOS 'brew install postgresql', or put micromamba on the PATH."
        )


if __name__ == "__main__":
    main()
