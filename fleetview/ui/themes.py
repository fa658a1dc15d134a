"""Themes are files that give a colour to each meaning. What a file leaves out comes from the theme it is based on."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from fleetview.core.model.errors import UsageError
from fleetview.settings.paths import settings_folder

MEANINGS = (
    "background",
    "surface",
    "selection",
    "border",
    "muted",
    "text",
    "accent",
    "working",
    "good",
    "warning",
    "bad",
)
TINTS = {"added": "good", "removed": "bad"}
"""Backgrounds that no theme names. Each is the theme's background, with a little of another of its colours."""

_HUES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
TERMINAL_COLOURS = (*_HUES, *(f"bright_{hue}" for hue in _HUES))
_KEYS_BY_TABLE = {"colours": MEANINGS, "terminal": TERMINAL_COLOURS}
_DEFAULT_BASE = "dark"

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the themes inside the package, and a checkout has them beside it.
_BUILT_IN = _PACKAGE / "themes" if (_PACKAGE / "themes").is_dir() else _PACKAGE.parent / "themes"


class Theme(Struct, frozen=True):
    """A "#rrggbb" for every name in MEANINGS and in TERMINAL_COLOURS."""

    name: str
    colours: Mapping[str, str]


def theme_names() -> list[str]:
    return sorted(_theme_files())


def load_theme(name: str) -> Theme:
    files = _theme_files()
    if name.lower() not in files:
        raise UsageError(f"no theme is called {name!r}: expected one of {', '.join(sorted(files))}")
    return Theme(name.lower(), _load_colours(files[name.lower()]))


def _theme_files() -> dict[str, Path]:
    """A user's theme hides the built-in one of the same name."""
    return _files_in(_BUILT_IN) | _files_in(settings_folder() / "themes")


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in folder.glob("[!.]*") if path.suffix.lower() == ".toml"}


def _load_colours(path: Path) -> dict[str, str]:
    document = _read_toml(path)
    base = _base_of(path, document.pop("based_on", None))
    colours = {} if base == path else _load_colours(base)
    for table, entries in document.items():
        if table not in _KEYS_BY_TABLE or not isinstance(entries, dict):
            raise UsageError(f"{path}: `{table}`: expected `based_on`, or the tables [colours] and [terminal]")
        for key, value in entries.items():
            colours[key] = _parse_colour(path, table, key, value)
    return colours


def _base_of(path: Path, based_on: object) -> Path:
    built_in = _files_in(_BUILT_IN)
    if based_on is None:
        amends_built_in = path.stem.lower() in built_in and path.parent != _BUILT_IN
        based_on = path.stem if amends_built_in else _DEFAULT_BASE
    base = built_in.get(str(based_on).lower())
    if base is None:
        raise UsageError(f"{path}: `based_on`: expected one of {', '.join(sorted(built_in))}")
    return base


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: expected UTF-8 text") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from error


def _parse_colour(path: Path, table: str, key: str, value: object) -> str:
    if key not in _KEYS_BY_TABLE[table]:
        raise UsageError(f"{path}: `{table}.{key}`: expected one of {', '.join(_KEYS_BY_TABLE[table])}")
    if not isinstance(value, str) or not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
        raise UsageError(f'{path}: `{table}.{key}`: expected a colour such as "#7aa2f7", not {value!r}')
    digits = value.removeprefix("#").lower()
    if len(digits) == 3:
        digits = "".join(digit * 2 for digit in digits)
    return f"#{digits}"
