"""The stored format is pinned. If this fails, users' ledgers may no longer open whole: see `ledger/schema.py`."""

import dataclasses
import inspect
import json
import types
import typing
from collections.abc import Mapping
from enum import Enum
from itertools import count

import msgspec
import pytest

from fleetview.core.model.changes import FileChange, FileStatus
from fleetview.core.model.checkpoint import Checkpoint
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.enums import Cause, Outcome, State, Witness
from fleetview.core.model.fact import AccountLoad, Fact, FactKind
from fleetview.core.model.order import Order, OrderKind, OrderState, Stage
from fleetview.core.model.records import Ending
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.view import Credential, EventType, Pane
from fleetview.core.model.worker import Worker, WorkerState
from fleetview.ledger import codec, schema
from fleetview.ledger.carry_claims import CarryClaim
from fleetview.ledger.failure_screens import FailureScreen
from fleetview.ledger.leases import Lease
from fleetview.ledger.migrations import MIGRATIONS
from fleetview.ledger.opening import open_in_memory
from tests.ledger.released import HERE

STORED_ENUMS = (Cause, Ending, EventType, Outcome, Phase, State, Witness, WorkerState, OrderKind, OrderState, Stage)
STORED_ENUMS += (FactKind, FileStatus)
SHAPES = {
    Turn: schema.StoredTurn,
    Pane: schema.StoredPane,
    Checkpoint: schema.StoredCheckpoint,
    CredentialState: schema.StoredCredentialState,
    Credential: schema.StoredCredential,
    FailureScreen: schema.StoredFailureScreen,
    Lease: schema.StoredLease,
    Fact: schema.StoredFact,
    AccountLoad: schema.StoredAccountLoad,
    CarryClaim: schema.StoredCarryClaim,
    Worker: schema.StoredWorker,
    Order: schema.StoredOrder,
}
# These have a column of their own, or are worked out when a row is read.
NOT_IN_THE_SHAPE = {
    Turn: {"usage", "revision", "host", "server"},
    Pane: {
        "turn",
        "acknowledged",
        "incident",
        "host",
        "server",
        "stale_since",
        "planned",
        "waiting_prompts",
        "is_queue_held",
        "writing",
        "overlaps",
        "changes",
    },
    FileChange: {"hunks", "remark"},
    Credential: {"host", "load", "is_beside_room"},
    Worker: {"host", "server"},
    Order: {"revision", "is_held", "host", "server"},
}


def describe_format():
    """One line for each stored name. `python -m tests.ledger.test_format` prints it."""
    database = open_in_memory()
    lines = []
    for (table,) in database.rows("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name"):
        columns = database.rows("SELECT name, type FROM pragma_table_info(?)", table)
        lines += [f"table {table}.{name} {kind}".strip() for name, kind in columns]
    for name, shape in inspect.getmembers(schema, inspect.isclass):
        if issubclass(shape, schema.Stored):
            lines += [
                f"json {name}.{field.encode_name}: {describe_field(field)}" for field in msgspec.structs.fields(shape)
            ]
    for enum in STORED_ENUMS:
        lines += [f"value {enum.__name__}: {member.value}" for member in enum]
    return lines


def describe_field(field):
    kind = field.type.__name__ if type(field.type) is type else str(field.type)
    kind = kind.replace("fleetview.ledger.schema.", "").replace("<class '", "").replace("'>", "")
    if field.required:
        return kind
    default = field.default_factory() if field.default is msgspec.NODEFAULT else field.default
    return f"{kind} = {codec.to_json(default)}"


def test_the_format_is_as_it_was_pinned():
    assert describe_format() == (HERE / f"format-{len(MIGRATIONS)}.txt").read_text().splitlines()


def filled(kind, numbers):
    """A value of this type in which nothing has its default, and no two texts or numbers are alike."""
    origin = typing.get_origin(kind)
    arguments = [argument for argument in typing.get_args(kind) if argument is not Ellipsis]
    if origin in (types.UnionType, typing.Union):
        return filled(arguments[0], numbers)
    if origin is tuple:
        return tuple(filled(argument, numbers) for argument in arguments)
    if origin in (dict, Mapping):
        return {filled(str, numbers): filled(arguments[1], numbers)}
    if dataclasses.is_dataclass(kind) or issubclass(kind, msgspec.Struct):
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else msgspec.structs.fields(kind)
        names = [field.name for field in fields if field.name not in NOT_IN_THE_SHAPE.get(kind, ())]
        hints = typing.get_type_hints(kind)
        defaults = {field.name: field.default for field in fields}
        return kind(
            **{name: not defaults[name] if hints[name] is bool else filled(hints[name], numbers) for name in names}
        )
    if isinstance(kind, type) and issubclass(kind, Enum):
        return list(kind)[-1]
    number = next(numbers)
    return {bool: True, int: number, float: number + 0.5}.get(kind, f"text {number}")


@pytest.mark.parametrize("kind", SHAPES, ids=lambda kind: kind.__name__)
def test_every_field_of_the_engines_objects_is_stored_and_comes_back(kind):
    """A field that was added or renamed on one side only would otherwise be reset without a word."""
    value = filled(kind, count(1))
    decoded = codec.decode(codec.encode(value, SHAPES[kind]), SHAPES[kind], kind)
    assert msgspec.to_builtins(decoded) == msgspec.to_builtins(value)


@pytest.mark.parametrize("kind", SHAPES, ids=lambda kind: kind.__name__)
def test_every_stored_field_has_a_place_in_the_engine(kind):
    def missing(stored, path):
        if isinstance(stored, tuple):
            return [name for item in stored for name in missing(item, path)]
        if not isinstance(stored, schema.Stored):
            return []
        written = json.loads(codec.to_json(stored))
        found = [f"{path}.{name}" for name in stored.__struct_fields__ if name not in written]
        return found + [name for field in stored.__struct_fields__ for name in missing(getattr(stored, field), field)]

    assert missing(msgspec.convert(filled(kind, count(1)), SHAPES[kind], from_attributes=True), kind.__name__) == []


if __name__ == "__main__":
    print("\n".join(describe_format()))
