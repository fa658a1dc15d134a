"""Themes are files that give a colour to each meaning. What a file leaves out comes from the theme it is based on."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fleetview.core.model.errors import UsageError
from fleetview.settings.paths import settings_folder

MEANINGS = ("background", "surface", "selection", "border", "muted", "text", "accent")
TONES = ("working", "good", "warning", "bad")
_HUES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
TERMINAL = (*_HUES, *(f"bright_{hue}" for hue in _HUES))
_TABLES = {"colours": (*MEANINGS, *TONES), "terminal": TERMINAL}

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the themes inside the package; a checkout has them beside it.
_BUILT_IN = _PACKAGE / "themes" if (_PACKAGE / "themes").is_dir() else _PACKAGE.parent / "themes"


@dataclass(frozen=True, slots=True)
class Theme:
    name: str
    colours: Mapping[str, str]  # "#rrggbb" for every meaning, and for every name in TERMINAL


def theme_names() -> list[str]:
    return sorted(_files())


def load_theme(name: str) -> Theme:
    files = _files()
    if name.lower() not in files:
        raise UsageError(f"no theme is called {name!r}: expected one of {', '.join(sorted(files))}")
    return Theme(name.lower(), _colours(files[name.lower()]))


def _files() -> dict[str, Path]:
    return _files_in(_BUILT_IN) | _files_in(settings_folder() / "themes")


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in folder.glob("[!.]*") if path.suffix.lower() == ".toml"}


def _colours(path: Path) -> dict[str, str]:
    document, built_in = _read(path), _files_in(_BUILT_IN)
    namesake = path.stem if path.stem.lower() in built_in and path.parent != _BUILT_IN else "dark"
    base = built_in.get(str(document.pop("based_on", namesake)).lower())
    if base is None:
        raise UsageError(f"{path}: `based_on`: expected one of {', '.join(sorted(built_in))}")
    colours = {} if base == path else _colours(base)
    for table, entries in document.items():
        if table not in _TABLES or not isinstance(entries, dict):
            raise UsageError(f"{path}: `{table}`: expected `based_on`, or the tables [colours] and [terminal]")
        colours |= {key: _colour(path, table, key, value) for key, value in entries.items()}
    return colours


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: expected UTF-8 text") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}") from error


def _colour(path: Path, table: str, key: str, value: object) -> str:
    if key not in _TABLES[table]:
        raise UsageError(f"{path}: `{table}.{key}`: expected one of {', '.join(_TABLES[table])}")
    if not isinstance(value, str) or not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
        raise UsageError(f'{path}: `{table}.{key}`: expected a colour such as "#7aa2f7", not {value!r}')
    return (value if len(value) == 7 else "#" + "".join(digit * 2 for digit in value[1:])).lower()
