"""Reads a rule file, and merges its entries into those of the files before it. No pattern is compiled here."""

import re
import tomllib
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args, get_type_hints

import msgspec

from fleetview.core.model.errors import UsageError
from fleetview.core.screen.fragments import FRAGMENT_NAME
from fleetview.core.screen.patterns import Pattern
from fleetview.core.screen.rules import Frame, Layout, Mark, Rule, Rulebook
from fleetview.host.failures import is_shortage, no_news

Table = dict[str, Any]
Entry = TypeVar("Entry", bound=Frame | Mark | Rule)
Part = TypeVar("Part", bound=msgspec.Struct)


class WrittenRules(NamedTuple):
    """Rules whose shapes still refer to fragments, since a later file may change those."""

    rulebook: Rulebook
    fragments: dict[str, str]


class _File(msgspec.Struct, forbid_unknown_fields=True):
    layout: Table = {}
    frame: list[Table] = []
    mark: list[Table] = []
    rule: list[Table] = []
    fragments: Table = {}


def merge_file(path: Path, base: WrittenRules) -> WrittenRules:
    """Raises `UsageError`, with the file and the key, if the file has the wrong form."""
    changes = _convert(_read(path), _File, str(path))
    known = base.rulebook
    rulebook = Rulebook(
        known.agent,
        _convert(msgspec.structs.asdict(known.layout) | changes.layout, Layout, f"{path}: layout"),
        _merge_entries(known.frames, changes.frame, Frame, f"{path}: frame"),
        _merge_entries(known.marks, changes.mark, Mark, f"{path}: mark"),
        _merge_entries(known.rules, changes.rule, Rule, f"{path}: rule"),
    )
    for name, source in changes.fragments.items():
        if not FRAGMENT_NAME.fullmatch(name):
            raise UsageError(f"{path}: fragments: {name!r}: expected a name of letters, digits, - and _")
        if not isinstance(source, str):
            raise UsageError(f"{path}: fragments: {name}: expected a regular expression in quotes")
    return WrittenRules(rulebook, base.fragments | changes.fragments)


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        if isinstance(error, OSError) and is_shortage(error):
            raise no_news(path, error) from error
        raise UsageError(f"{path}: expected a readable TOML file in UTF-8: {error}") from error


def _merge_entries(base: tuple[Entry, ...], tables: list[Table], kind: type[Entry], where: str) -> tuple[Entry, ...]:
    """New entries go first, so that they win. A known id keeps its place, and the keys that are not given."""
    known: dict[str, Entry] = {entry.id: entry for entry in base}
    added: dict[str, Entry] = {}
    for number, table in enumerate(tables, 1):
        name = table.get("id")
        if not isinstance(name, str):
            raise UsageError(f"{where} {number}: id: expected a name in quotes")
        place = f"{where} {name!r}"
        enabled = table.pop("enabled", True)
        if not isinstance(enabled, bool):
            raise UsageError(f"{place}: enabled: expected true or false")
        if name in added:
            raise UsageError(f"{place}: id: expected each id once")
        if name in known and not enabled:
            del known[name]
        elif name in known:
            known[name] = _convert(msgspec.structs.asdict(known[name]) | table, kind, place)
        elif enabled:
            added[name] = _convert(table, kind, place)
        elif table.keys() == {"id"}:
            # It was meant to switch a packaged entry off, and the id is misspelt.
            raise UsageError(f"{place}: id: expected one of {', '.join(known)}")
    return (*added.values(), *known.values())


def _convert(table: Table, kind: type[Part], where: str) -> Part:
    try:
        return msgspec.convert(table, kind, dec_hook=_to_pattern)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where}: {_explain(error, kind)}") from error


def _to_pattern(kind: type[Pattern], source: object) -> Pattern:
    if isinstance(source, kind):
        return source
    if not isinstance(source, str):
        raise TypeError("expected a regular expression in quotes")
    return kind(source)


def _explain(error: msgspec.ValidationError, kind: type[msgspec.Struct]) -> str:
    """msgspec's message, with the key in front and the allowed values behind."""
    message, _, place = str(error).partition(" - at `$.")
    key = re.split(r"\W", place)[0]
    if "unknown field" in message:
        return f"{message}: expected one of {', '.join(kind.__struct_fields__)}"
    hint = get_type_hints(kind).get(key)
    for choices in (hint, *get_args(hint)):
        if isinstance(choices, type) and issubclass(choices, StrEnum) and "enum" in message:
            message += f": expected one of {', '.join(choices)}"
    return f"{key}: {message}" if key else message
