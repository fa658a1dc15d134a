"""The difference between two structs, field by field, and between two lists of them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from fleetview.host.channel import NonsenseError

S = TypeVar("S", bound=Struct)
Patch = dict[str, Any]

_MOST_ROWS = 20_000


def patch_between(old: Struct, new: Struct) -> Patch:
    """A field that holds the same thing before and after, such as one turn, gets a patch of its own."""
    patch = {}
    for name in new.__struct_fields__:
        before = getattr(old, name)
        after = getattr(new, name)
        if before is after or before == after:
            continue
        is_same_thing = isinstance(after, Struct) and getattr(before, "id", None) == getattr(after, "id", "")
        patch[name] = patch_between(before, after) if is_same_thing else msgspec.to_builtins(after)
    return patch


def patched(old: S, patch: Patch, blank: S | None = None) -> S:
    """A later release may send a field or a value that is unknown here. Such a value becomes that of `blank`."""
    types = _field_types(type(old))
    changes = {}
    for name, value in patch.items():
        if name not in types:
            continue
        before = getattr(old, name)
        try:
            is_patch = isinstance(before, Struct) and isinstance(value, dict)
            changes[name] = patched(before, value) if is_patch else msgspec.convert(value, types[name])
        except msgspec.ValidationError:
            if blank is None:
                raise
            changes[name] = getattr(blank, name)
    return replace(old, **changes)


@cache
def _field_types(kind: type[Struct]) -> dict[str, Any]:
    return {each.name: each.type for each in msgspec.structs.fields(kind)}


class TableChange(Struct, frozen=True, omit_defaults=True):
    """How a list of rows has changed."""

    keys: tuple[str, ...] | None = None  # of all rows in order, if that has changed
    patches: dict[str, Patch] = field(default_factory=dict)


class Table(Generic[S]):
    """One kind of row. A new row is sent as a patch of the blank one."""

    def __init__(self, blank: S, key: Callable[[S], str]) -> None:
        self._blank = blank
        self._key = key

    def change_between(self, old: Sequence[S], new: Sequence[S]) -> TableChange | None:
        if old is new:
            return None
        known = {self._key(row): row for row in old}
        patches = {}
        for row in new:
            before = known.get(self._key(row), self._blank)
            if before is not row and before != row:
                patches[self._key(row)] = patch_between(before, row)
        keys = tuple(map(self._key, new))
        has_same_keys = keys == tuple(known)
        if has_same_keys and not patches:
            return None
        return TableChange(None if has_same_keys else keys, patches)

    def changed(self, old: tuple[S, ...], change: TableChange | None) -> tuple[S, ...]:
        if change is None:
            return old
        known = {self._key(row): row for row in old}
        keys = dict.fromkeys(known if change.keys is None else change.keys)
        if len(keys) > _MOST_ROWS:
            raise NonsenseError(f"it has sent a list of more than {_MOST_ROWS:,} rows")
        rows = []
        for key in keys:
            row = known.get(key, self._blank)
            if key in change.patches:
                row = patched(row, change.patches[key], self._blank)
            if self._key(row) != key:
                raise NonsenseError("it has sent a change to a row that it never sent")
            rows.append(row)
        return tuple(rows)
