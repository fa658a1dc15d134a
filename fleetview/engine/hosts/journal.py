"""The actions that clients have asked of this host, by their keys, so that a lost reply repeats nothing.

Each is a file, which is locked while the action runs. It is not in the ledger, because an interrupt needs none.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct

from fleetview.core.model.errors import FleetviewError
from fleetview.engine.hosts.wire.messages import Failure, to_bytes
from fleetview.settings.state_folder import state_folder

_KEPT_FOR = 86400.0
_NOT_DONE = "the link was lost before the request arrived, so nothing was done"
_CUT_SHORT = "the link was lost in the middle of this, and it was not repeated; look before you try again"


class _Entry(Struct, frozen=True):
    result: Any = None
    failure: Failure | None = None


def once(key: str, action: Callable[[], object]) -> Any:
    """What the action gives, or what it gave the first time."""
    with _locked(key) as file:
        entry = _read(file)
        if entry is None:
            _write(file, _Entry(failure=Failure.of(FleetviewError(_CUT_SHORT))))
            entry = _carry_out(action)
            with suppress(FleetviewError):  # it is done, and this caller is told so
                _write(file, entry)
    if entry.failure:
        raise entry.failure.kind(entry.failure.message)
    return entry.result


def outcome(key: str) -> Any:
    """It waits for an action that still runs. A request that arrives only later is refused."""

    def refuse() -> None:
        raise FleetviewError(_NOT_DONE)

    return once(key, refuse)


def prune(now: float) -> None:
    with suppress(OSError):
        for path in _folder().iterdir():
            if now - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


def _carry_out(action: Callable[[], object]) -> _Entry:
    try:
        return _Entry(action())
    except FleetviewError as error:
        return _Entry(failure=Failure.of(error))


def _folder() -> Path:
    return state_folder() / "requests"


@contextmanager
def _locked(key: str) -> Iterator[BinaryIO]:
    path = _folder() / hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]
    with _file_errors():
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "r+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _read(file: BinaryIO) -> _Entry | None:
    """The last entry that is whole. Entries are only ever added, so a crash cannot take the first away."""
    with _file_errors():
        lines = file.read().splitlines()
    for line in reversed(lines):
        with suppress(ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads(line.decode(errors="surrogatepass")), _Entry)
    return None


def _write(file: BinaryIO, entry: _Entry) -> None:
    with _file_errors():
        file.write(b"\n" + to_bytes(entry))


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FleetviewError(f"{_folder()} cannot be written, so nothing was done: {error.strerror}") from error
