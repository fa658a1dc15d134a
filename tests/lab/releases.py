"""The releases of the agent CLIs, each installed from npm into a folder of its own."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from msgspec import Struct

from tests.lab.clis import CLIS
from tests.lab.clis.base import Cli
from tests.lab.errors import LabError

_VERSION = re.compile(r"\d+\.\d+\.\d+[\w.-]*")


def cache_folder() -> Path:
    return Path(os.environ.get("FLEETVIEW_RELEASES") or Path.home() / ".cache/fleetview-releases").absolute()


class Release(Struct, frozen=True):
    """One version of one CLI."""

    cli: Cli
    version: str

    def __str__(self) -> str:
        return f"{self.cli.name}@{self.version}"

    @property
    def package(self) -> str:
        """Some CLIs have moved to another package."""
        begun = [name for first, name in self.cli.packages.items() if _numbers(first) <= _numbers(self.version)]
        return begun[-1]

    @property
    def keeps_limit_headers(self) -> bool:
        since = self.cli.drops_limit_headers_since
        return since is None or _numbers(self.version) < _numbers(since)

    @property
    def folder(self) -> Path:
        return cache_folder() / str(self)

    @property
    def programs(self) -> Path:
        return self.folder / "node_modules/.bin"

    def install(self) -> None:
        if self.folder.exists():
            return
        # An install that is cut short must not pass for a whole one.
        unfinished = cache_folder() / f"installing-{os.getpid()}"
        unfinished.mkdir(parents=True)
        try:
            _npm("install", "--no-audit", "--no-fund", "--prefix", str(unfinished), f"{self.package}@{self.version}")
            if not self.folder.exists():  # Another run may have been quicker.
                unfinished.rename(self.folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def cli_named(name: str) -> Cli:
    if name not in CLIS:
        raise LabError(f"unknown agent {name!r}: expected one of {', '.join(CLIS)}")
    return CLIS[name]


def published(cli: Cli, version: str) -> Release:
    """The release with this version, which may be `latest`."""
    if version == "latest":
        current_package = list(cli.packages.values())[-1]
        version = _npm("view", current_package, "version").strip()
    if not _VERSION.fullmatch(version):
        raise LabError(f"expected a release such as 2.1.191, and got {version!r}")
    return Release(cli, version)


def installed(name: str) -> Release:
    """The release that `AGENT@VERSION` names, or the newest installed one of `AGENT`."""
    agent, _, version = name.partition("@")
    cli = cli_named(agent)
    folders = cache_folder().glob(f"{agent}@{version or '*'}")
    versions = [folder.name.partition("@")[2] for folder in folders]
    if not versions:
        raise LabError(f"{name} is not installed: run `python -m tests.lab install {name}`")
    return Release(cli, max(versions, key=_numbers))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _npm(*arguments: str) -> str:
    if shutil.which("npm") is None:
        raise LabError("npm is not installed")
    result = subprocess.run(["npm", *arguments], capture_output=True, text=True)
    if result.returncode != 0:
        raise LabError(f"`npm {arguments[0]}` failed:\n{result.stderr.strip()}")
    return result.stdout
