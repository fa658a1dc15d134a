"""Opening the ledger's file: creating it, checking what it is, and upgrading it. A bad file is left as it is."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from fleetview.core.model.errors import LedgerError
from fleetview.ledger import database as connections
from fleetview.ledger.database import Database, newer_format
from fleetview.ledger.migrations import APPLICATION_ID, MIGRATIONS

_SIDE_FILES = ("-wal", "-shm")
_SMALLEST_DATABASE = 512  # bytes
_LONG_UPGRADE = 10_000_000  # bytes, from which an upgrade takes more than a second


def open_in_memory() -> Database:
    database = Database(":memory:", None)
    _upgrade(database)
    return _ready(database)


def open_for_writing(
    path: Path, seed: Path | None = None, on_long_upgrade: Callable[[], object] | None = None
) -> Database:
    """A ledger that does not exist yet starts as a copy of `seed`, if that does."""
    with _file_errors(path), ExitStack() as on_failure:
        if not path.exists():
            _create(path, seed)
        _require_whole_header(path)
        _restore_side_file_modes(path)
        database = on_failure.enter_context(closing(_connect(path, "mode=rw")))
        found = _format_of(database)
        if found < len(MIGRATIONS):
            # This lets `prune` give space back a little at a time. An old file takes it on with its `VACUUM`.
            with suppress(LedgerError):
                database.rows("PRAGMA auto_vacuum = INCREMENTAL")
        _use_write_ahead_log(database)
        database.rows("PRAGMA synchronous = NORMAL")
        database.rows("PRAGMA cache_size = -512")  # KiB; old turns are written once and seldom read
        if found < len(MIGRATIONS):
            if on_long_upgrade and path.stat().st_size > _LONG_UPGRADE:
                on_long_upgrade()
            # SQLite's own lock is waited for only briefly. This one lets every other process wait for the upgrade.
            with _locked(path.parent):
                _upgrade(database, with_backup=True)
        _ready(database)
        on_failure.pop_all()
        return database


def open_for_reading(path: Path) -> Database:
    """A file of an earlier format is upgraded in a temporary copy, which SQLite removes when it is closed."""
    with _file_errors(path), ExitStack() as on_failure:
        _require_whole_header(path)
        database = on_failure.enter_context(closing(_connect_read_only(path)))
        if _format_of(database) < len(MIGRATIONS):
            original = database
            database = on_failure.enter_context(closing(Database("", path)))
            original.copy_to(database)
            database.original = original
            _upgrade(database)
        _ready(database)
        on_failure.pop_all()
        return database


def backup_path(path: Path, found_format: int) -> Path:
    return path.with_name(f"{path.stem}.format-{found_format}{path.suffix}")


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LedgerError(f"the ledger {path} cannot be used: {error.strerror}") from error


def _require_whole_header(path: Path) -> None:
    """SQLite would take a file of one byte for a new database, and write over it."""
    if 0 < path.stat().st_size < _SMALLEST_DATABASE:
        raise LedgerError(f"the ledger {path} cannot be used: the file is cut short, or is not a database")


def _restore_side_file_modes(path: Path) -> None:
    """SQLite gives them the mode that the ledger had when they were made, which may have been read-only."""
    if not os.access(path, os.W_OK):
        return
    for ending in _SIDE_FILES:
        side_file = Path(f"{path}{ending}")
        if not os.access(side_file, os.W_OK):
            with suppress(FileNotFoundError):
                side_file.chmod(path.stat().st_mode)


def _connect(path: Path, options: str) -> Database:
    return Database(f"{path.absolute().as_uri()}?{options}", path)


def _connect_read_only(path: Path) -> Database:
    """Even a reader creates files beside the database, which a full disk or a read-only folder does not allow."""
    database = _connect(path, "mode=ro")
    try:
        database.value("PRAGMA user_version")
    except LedgerError:
        database.close()
        log = Path(f"{path}-wal")
        if log.exists() and log.stat().st_size:
            raise
        # With nothing in the log, the database alone is the whole truth.
        return _connect(path, "immutable=1")
    return database


def _ready(database: Database) -> Database:
    database.rows("PRAGMA foreign_keys = ON")
    database.format = len(MIGRATIONS)
    return database


def _create(path: Path, seed: Path | None) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(path.parent):
        if path.exists():
            return
        # These belong to a ledger that was moved or removed, and that another process may still have open.
        for ending in _SIDE_FILES:
            Path(f"{path}{ending}").unlink(missing_ok=True)
        if seed and seed.exists():
            _copy(seed, path)
        else:
            # SQLite gives its own files the mode of this one.
            path.touch(mode=0o600)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _copy(source: Path, target: Path) -> None:
    """The copy gets its name only once it is whole."""
    draft = target.with_name(f"{target.name}.draft")
    for leftover in (draft, Path(f"{draft}-journal")):
        leftover.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    try:
        with closing(_connect_read_only(source)) as original, closing(_connect(draft, "mode=rw")) as copy:
            original.copy_to(copy)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _format_of(database: Database) -> int:
    query = """SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)
        FROM pragma_user_version, pragma_application_id"""
    found, application, tables = database.rows(query)[0]
    if tables and application != APPLICATION_ID:
        raise LedgerError(f"{database.path} is a database, but not a fleetview ledger")
    if found > len(MIGRATIONS):
        raise newer_format(database.path, found)
    return int(found)


def _use_write_ahead_log(database: Database) -> None:
    """SQLite does not wait for this lock, and several processes may be creating the file at once."""
    deadline = time.monotonic() + connections.BUSY_TIMEOUT
    while True:
        try:
            database.rows("PRAGMA journal_mode = WAL")
            return
        except LedgerError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.02)


def _upgrade(database: Database, with_backup: bool = False) -> None:
    """It is one transaction, so a process that is killed in it leaves the file in its old format, whole."""
    with database.transaction():
        found = _format_of(database)  # another process may have upgraded it meanwhile
        is_outdated = 0 < found < len(MIGRATIONS)
        if is_outdated and with_backup and database.path:
            _copy(database.path, backup_path(database.path, found))
        for migrate in MIGRATIONS[found:]:
            migrate(database)
        database.run(f"PRAGMA application_id = {APPLICATION_ID}")
        database.run(f"PRAGMA user_version = {len(MIGRATIONS)}")
    if is_outdated and with_backup:
        with suppress(LedgerError):  # it only gives the old tables' space back
            database.rows("VACUUM")
            database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
