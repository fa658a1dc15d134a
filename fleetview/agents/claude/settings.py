"""The settings that bear on what Claude Code pays with, and the order in which it applies them."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.toolkit.caches import FileCache, LruCache
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.listings import last_written
from fleetview.agents.toolkit.programs import Command
from fleetview.host.environment import main_checkout
from fleetview.host.processes import Process
from fleetview.host.tail import files_like, stamp_of

MANAGED_FOLDER = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")

_START_UP_SECONDS = 1.5  # the start of a process is known to about a second


class Settings(NamedTuple):
    """What one source of settings says, or several together."""

    variables: dict[str, str]  # they outrank the process's own, and may be secrets
    key_helper: str = ""  # a command that prints the key

    @classmethod
    def of(cls, document: JsonObject) -> "Settings":
        block = document.child("env")
        return cls({name: _as_variable(block, name) for name in block.names()}, document.text("apiKeyHelper"))


def merged(sources: Iterable[Settings]) -> Settings:
    """A later source outranks an earlier one."""
    variables = {}
    key_helper = ""
    for source in sources:
        variables.update(source.variables)
        key_helper = source.key_helper or key_helper
    return Settings(variables, key_helper)


class SettingsFinder:
    """Reads the sources of settings. Each method lists them from the weakest to the strongest."""

    def __init__(self) -> None:
        self._files = FileCache(lambda path: Settings.of(JsonObject.load(path)))
        self._named_files: LruCache[tuple[object, str], Settings] = LruCache()

    def of_folder(self, folder: Path) -> list[Settings]:
        """Those that every agent of a config folder gets, unless it is told otherwise."""
        return [self._files.of(f"{folder}/settings.json"), *self._managed()]

    def of_process(self, process: Process, command: Command, folder: Path) -> list[Settings]:
        project = process.cwd or "."
        repository = main_checkout(process.cwd) or project
        files = {
            "user": [f"{folder}/settings.json"],
            "project": [f"{project}/.claude/settings.json"],
            "local": [f"{project}/.claude/settings.local.json", f"{repository}/.claude/settings.local.json"],
        }
        sources: list[Settings] = []
        for name, paths in files.items():
            if _is_loaded(name, command):
                sources += map(self._files.of, paths)
        named = command.values("--settings")
        if named:
            sources.append(self._named(process, named[-1]))
        return sources + self._managed()

    def _named(self, process: Process, value: str) -> Settings:
        """The value of `--settings`. It is read once, and scripts often remove the file or use it again."""
        if value.lstrip().startswith("{"):
            return Settings.of(JsonObject.parse(value))
        remembered = self._named_files.get((process.id, value))
        if remembered is not None:
            return remembered
        # With `--worktree` it has left the folder that a relative path began in.
        for start in (process.cwd, process.environment.get("PWD", process.cwd)):
            path = Path(start, value)
            if not value.startswith(("/dev/", "/proc/")) and stamp_of(path):
                return self._named_files.put((process.id, value), self._as_at_start(path, process))
        raise AccountInDoubtError("the file that --settings names cannot be read")

    def _as_at_start(self, path: Path, process: Process) -> Settings:
        if (last_written(str(path)) or 0) > process.id.started_at + _START_UP_SECONDS:
            raise AccountInDoubtError("the file that --settings names has changed since it started")
        return self._files.of(path)

    def _managed(self) -> list[Settings]:
        if stamp_of(MANAGED_FOLDER) is None:
            return []
        paths = [MANAGED_FOLDER / "managed-settings.json", *files_like(MANAGED_FOLDER, "managed-settings.d/*.json")]
        return [self._files.of(path) for path in paths]


def _is_loaded(source: str, command: Command) -> bool:
    if command.has("--restricted"):
        return False
    chosen = command.values("--setting-sources")
    return not chosen or source in map(str.strip, chosen[-1].split(","))


def _as_variable(block: JsonObject, name: str) -> str:
    """People also write `1` and `true` without quotation marks."""
    if block.flag(name):
        return "true"
    return block.text(name) or str(block.count(name) or "")
