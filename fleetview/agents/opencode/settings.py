"""The key that opencode's settings give a provider, from whichever of its many files ranks highest."""

import re
from collections.abc import Iterator
from pathlib import Path

from fleetview.agents.toolkit.accounts import folder_of
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.processes import Process
from fleetview.host.tail import head_of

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


def configured_key(runner: Process, project: Path, provider: str) -> str:
    """Empty if the settings have none. Raises `AccountInDoubtError`."""
    keys = []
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
            keys.append(_filled_in(key, runner, folder))
    return keys[0] if keys else ""


def _documents(runner: Process, project: Path) -> Iterator[tuple[Path, str]]:
    """Each text of settings with its folder, the highest in rank first."""
    yield project, runner.environment.get("OPENCODE_CONFIG_CONTENT", "")
    for file in _files(runner, project):
        yield file.parent, head_of(file, _LARGEST_FILE).decode("utf-8-sig", "replace")


def _files(runner: Process, project: Path) -> Iterator[Path]:
    environment = runner.environment
    is_project_off = environment.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() in ("1", "true")
    project_folders = [] if is_project_off else list(_up_to_the_repository(project))
    folders = [*(folder / ".opencode" for folder in project_folders), *project_folders]
    if environment.get("OPENCODE_CONFIG_DIR"):
        folders.insert(0, Path(runner.cwd, environment["OPENCODE_CONFIG_DIR"]))
    yield from (folder / name for folder in folders for name in _FILE_NAMES)
    if environment.get("OPENCODE_CONFIG"):
        yield Path(runner.cwd, environment["OPENCODE_CONFIG"])
    config_home = folder_of(runner, "XDG_CONFIG_HOME", ".config")
    if config_home:
        yield from (config_home / "opencode" / name for name in (*_FILE_NAMES, "config.json"))


def _up_to_the_repository(project: Path) -> Iterator[Path]:
    for folder in (project, *project.parents):
        yield folder
        if (folder / ".git").exists():
            return


def _parse(text: str) -> JsonObject:
    """Either kind of file may have comments, and a comma after a last item."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "", text)
    settings = JsonObject.parse(text)
    if not settings and not _EMPTY_DOCUMENT.fullmatch(text):
        raise AccountInDoubtError
    return settings


def _filled_in(key: str, runner: Process, folder: Path) -> str:
    """`{env:NAME}` stands for a variable's value, and `{file:PATH}` for a file's text."""

    def value_of(placeholder: re.Match[str]) -> str:
        name = placeholder["name"]
        if placeholder["kind"] == "env":
            return runner.environment.get(name, "")
        file = runner.home / name[2:] if name.startswith("~/") and runner.home else folder / name
        text = head_of(file, _LARGEST_FILE).decode(errors="replace").strip()
        if not text:
            raise AccountInDoubtError
        return text

    return _PLACEHOLDER.sub(value_of, key)
