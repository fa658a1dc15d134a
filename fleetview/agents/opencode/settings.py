"""The key that opencode's settings give a provider, from whichever of its many files ranks highest."""

import re
from collections.abc import Iterator
from pathlib import Path

from fleetview.agents.opencode.runner import Runner
from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process
from fleetview.host.tail import head_of, stamp_of

_FILE_NAMES = ("opencode.jsonc", "opencode.json")
_LARGEST_FILE = 1 << 20
_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_EMPTY_DOCUMENT = re.compile(r"\s*(\{\s*\}\s*)?")
_PLACEHOLDER = re.compile(r"\{(?P<kind>env|file):(?P<name>[^}]+)\}")
_KEY_HEADERS = {"authorization", "x-api-key", "api-key", "x-goog-api-key"}


class AccountInDoubtError(Exception):
    """Something may choose the key, and fleetview cannot tell what it chooses."""


def configured_key(runner: Runner, project: Path, provider: str) -> str:
    """Empty if the settings have none. Raises `AccountInDoubtError`."""
    for folder, text in _documents(runner, project):
        settings = _parse(text)
        # opencode 2 has a form of its own, and still reads the first.
        new_form = settings.child("providers", provider)
        old_form = settings.child("provider", provider, "options")
        headers = [*new_form.child("headers").names(), *old_form.child("headers").names()]
        if any(header.lower() in _KEY_HEADERS for header in headers):
            raise AccountInDoubtError
        key = new_form.text("settings", "apiKey") or old_form.text("apiKey")
        if key:
            return _filled_in(key, runner.process, folder)
    return ""


def configured_endpoint(runner: Runner, project: Path, provider: str) -> str:
    """Empty if the settings have none. Raises `AccountInDoubtError`."""
    for folder, text in _documents(runner, project):
        settings = _parse(text)
        new_form = settings.text("providers", provider, "settings", "baseURL")
        endpoint = new_form or settings.text("provider", provider, "options", "baseURL")
        if endpoint:
            return _filled_in(endpoint, runner.process, folder)
    return ""


def _documents(runner: Runner, project: Path) -> Iterator[tuple[Path, str]]:
    """Each text of settings with its folder, the highest in rank first."""
    process = runner.process
    yield project, process.environment.get("OPENCODE_CONFIG_CONTENT", "")
    files = _files_of_v2(process, project) if runner.is_server else _files_of_v1(process, project)
    for file in files:
        yield file.parent, head_of(file, _LARGEST_FILE).decode("utf-8-sig", "replace")


def _files_of_v1(process: Process, project: Path) -> list[Path]:
    folders = list(_up_to_the_repository(project)) if _reads_project(process) else []
    homes = [process.home] if process.home else []
    hidden = [folder / ".opencode" for folder in (*homes, *reversed(folders))]
    return [
        *_files_in([*_named_by(process, "OPENCODE_CONFIG_DIR"), *hidden, *folders]),
        *_named_by(process, "OPENCODE_CONFIG"),
        *_files_in(_users_folder(process), (*_FILE_NAMES, "config.json")),
    ]


def _files_of_v2(process: Process, project: Path) -> list[Path]:
    folders = [project, *project.parents] if _reads_project(process) else []
    hidden = [folder / ".opencode" for folder in folders]
    return [
        *_files_in([*hidden, *folders]),
        *_named_by(process, "OPENCODE_CONFIG"),
        *_files_in(_named_by(process, "OPENCODE_CONFIG_DIR") or _users_folder(process)),
    ]


def _files_in(folders: list[Path], names: tuple[str, ...] = _FILE_NAMES) -> list[Path]:
    return [folder / name for folder in folders for name in names]


def _named_by(process: Process, variable: str) -> list[Path]:
    named = process.environment.get(variable)
    return [Path(process.cwd, named)] if named else []


def _users_folder(process: Process) -> list[Path]:
    config_home = folder_of(process, "XDG_CONFIG_HOME", ".config")
    return [config_home / "opencode"] if config_home else []


def _reads_project(process: Process) -> bool:
    return process.environment.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() not in ("1", "true")


def _up_to_the_repository(project: Path) -> Iterator[Path]:
    for folder in (project, *project.parents):
        yield folder
        if stamp_of(folder / ".git"):
            return


def _parse(text: str) -> JsonObject:
    """Either kind of file may have comments, and a comma after a last item."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "", text)
    settings = JsonObject.parse(text)
    if not settings and not _EMPTY_DOCUMENT.fullmatch(text):
        raise AccountInDoubtError
    return settings


def _filled_in(key: str, process: Process, folder: Path) -> str:
    """`{env:NAME}` stands for a variable's value, and `{file:PATH}` for a file's text."""

    def value_of(placeholder: re.Match[str]) -> str:
        name = placeholder["name"]
        if placeholder["kind"] == "env":
            return process.environment.get(name, "")
        file = process.home / name[2:] if name.startswith("~/") and process.home else folder / name
        text = head_of(file, _LARGEST_FILE).decode(errors="replace").strip()
        if not text:
            raise AccountInDoubtError
        return text

    return _PLACEHOLDER.sub(value_of, key)
