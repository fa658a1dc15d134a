"""Loads an agent's screen rules: its own, the wordings that all agents share, and the user's changes to both."""

import re
import tomllib
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import msgspec

from fleetview.core.model.errors import UsageError
from fleetview.core.screen.patterns import Shape, Words
from fleetview.core.screen.rules import Frame, Layout, Mark, Region, Rule, Rulebook

Table = dict[str, Any]
Entry = TypeVar("Entry", bound=Frame | Mark | Rule)
Part = TypeVar("Part", bound=msgspec.Struct)

_PACKAGE = Path(__file__).parent
_SHARED_WORDINGS = _PACKAGE / "wordings.toml"
_LAYOUT_GROUPS = ("overlay", "model")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    layout: Table = {}
    frame: list[Table] = []
    mark: list[Table] = []
    rule: list[Table] = []


def load_rulebook(agent: str, user_folder: Path | None = None) -> Rulebook:
    """The packaged rules, changed by `user_folder/AGENT.toml` if there is one."""
    packaged = _packaged(agent)
    users = sorted(user_folder.glob("*")) if user_folder else []
    path = next((path for path in users if path.name.lower() == f"{agent}.toml"), None)
    if path is None:
        return packaged
    rulebook = _apply(path, packaged, check=True)
    _check_marks(path, rulebook)
    return rulebook


@cache
def _packaged(agent: str) -> Rulebook:
    path = _PACKAGE / agent / "rules.toml"
    if not path.is_file():
        known = ", ".join(sorted(found.parent.name for found in _PACKAGE.glob("*/rules.toml")))
        raise UsageError(f"there are no screen rules for {agent!r}: expected one of {known}")
    return _apply(path, msgspec.structs.replace(_shared(), agent=agent))


@cache
def _shared() -> Rulebook:
    return _apply(_SHARED_WORDINGS, Rulebook(""))


def _apply(path: Path, base: Rulebook, *, check: bool = False) -> Rulebook:
    """Compiling is the slow part of loading, so only a user's patterns are checked here. Tests check the others."""
    changes = _convert(_read(path), _File, str(path), check)
    layout = _convert(msgspec.structs.asdict(base.layout) | changes.layout, Layout, f"{path}: layout", check)
    return Rulebook(
        base.agent,
        layout,
        _merge(base.frames, changes.frame, Frame, f"{path}: frame", check),
        _merge(base.marks, changes.mark, Mark, f"{path}: mark", check),
        _merge(base.rules, changes.rule, Rule, f"{path}: rule", check),
    )


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{path}: expected a readable TOML file in UTF-8: {error}") from error


def _merge(
    base: tuple[Entry, ...], tables: list[Table], kind: type[Entry], where: str, check: bool
) -> tuple[Entry, ...]:
    """New entries go first, so that they win. A known id keeps its place, and the keys that are not given."""
    known: dict[str, Entry] = {entry.id: entry for entry in base}
    added: dict[str, Entry] = {}
    for number, table in enumerate(tables, 1):
        name, enabled = table.get("id"), table.pop("enabled", True)
        if not isinstance(name, str):
            raise UsageError(f"{where} {number}: id: expected a name in quotes")
        if not isinstance(enabled, bool):
            raise UsageError(f"{where} {name!r}: enabled: expected true or false")
        if name in added:
            raise UsageError(f"{where} {name!r}: id: expected each id once")
        if name in known and not enabled:
            del known[name]
        elif name in known:
            known[name] = _convert(msgspec.structs.asdict(known[name]) | table, kind, f"{where} {name!r}", check)
        elif enabled:
            added[name] = _convert(table, kind, f"{where} {name!r}", check)
        elif len(table) == 1:
            raise UsageError(f"{where} {name!r}: id: expected one of {', '.join(known)}")
    return (*added.values(), *known.values())


def _convert(table: Table, kind: type[Part], where: str, check: bool) -> Part:
    try:
        part = msgspec.convert(table, kind, dec_hook=_compiled_pattern if check else _pattern)
    except msgspec.ValidationError as error:
        raise UsageError(f"{where}: {_explain(error, kind)}") from error
    if check and (problem := _problem(part)):
        raise UsageError(f"{where}: {problem}")
    return part


def _pattern(kind: type[Shape | Words], source: object) -> Shape | Words:
    if isinstance(source, kind):
        return source
    if not isinstance(source, str):
        raise TypeError("expected a regular expression in quotes")
    return kind(source)


def _compiled_pattern(kind: type[Shape | Words], source: object) -> Shape | Words:
    pattern = _pattern(kind, source)
    try:
        _ = pattern.regex if isinstance(source, str) else None
    except (re.error, OverflowError) as error:
        raise ValueError(f"expected a regular expression: {getattr(error, 'msg', error)}") from error
    return pattern


def _explain(error: msgspec.ValidationError, kind: type[msgspec.Struct]) -> str:
    message, _, place = str(error).partition(" - at `$.")
    key = re.split(r"\W", place)[0]
    if "unknown field" in message:
        return f"{message}: expected one of {', '.join(kind.__struct_fields__)}"
    hint = get_type_hints(kind).get(key)
    for choices in (hint, *get_args(hint)):
        if isinstance(choices, type) and issubclass(choices, StrEnum) and "enum" in message:
            message += f": expected one of {', '.join(choices)}"
    return f"{key}: {message}" if key else message


def _problem(part: msgspec.Struct) -> str | None:
    if isinstance(part, Rule) and not (part.activity or part.cause or part.ending or part.recovers):
        return "expected one of the keys activity, cause, ending and recovers"
    if isinstance(part, Mark) and part.shape.regex.groups:
        return "shape: expected no capturing group: write (?:…)"
    if isinstance(part, Layout):
        for key in _LAYOUT_GROUPS:
            if (shape := getattr(part, key)) and key not in shape.regex.groupindex:
                return f"{key}: expected a group (?P<{key}>…)"
    return None


def _check_marks(path: Path, rulebook: Rulebook) -> None:
    names = ["top", *Region, *(mark.id for mark in (*rulebook.marks, *_packaged(rulebook.agent).marks))]
    for mark in rulebook.marks:
        if unknown := [name for name in mark.after if name not in names]:
            raise UsageError(
                f"{path}: mark {mark.id!r}: after: expected top, a region or a mark's id, not {unknown[0]!r}"
            )
