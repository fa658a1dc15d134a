"""The SQLite file: opening it, migrating it, and transactions. A file that cannot be used is left exactly as it is."""

import json
import logging
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from fleetview.core.model.errors import LedgerError
from fleetview.ledger.migrations import APPLICATION_ID, MIGRATIONS

T = TypeVar("T")

BUSY_TIMEOUT = 2.0


def encode(value: object) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except UnicodeEncodeError:
        # A file's name may hold a lone surrogate. `json` escapes one, at ten times the cost.
        return json.dumps(msgspec.to_builtins(value))


def decode(body: str, kind: type[T]) -> T | None:
    """None for a damaged row, which must not stop the others."""
    try:
        return msgspec.convert(json.loads(body), kind)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        logging.getLogger(__name__).warning("skipped a damaged %s in the ledger: %s", kind.__name__, error)
        return None


def decode_all(rows: Iterable[tuple[str]], kind: type[T]) -> list[T]:
    return [value for (body,) in rows if (value := decode(body, kind)) is not None]


class Database:
    def __init__(self, path: Path | None, read_only: bool = False) -> None:
        """With no path, the database is in memory."""
        self.path = path
        try:
            self._connection = sqlite3.connect(
                self._address(read_only), timeout=BUSY_TIMEOUT, isolation_level=None, uri=True, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise self._failure(error) from error
        try:
            self._prepare(read_only)
        except LedgerError:
            self.close()
            raise

    def _address(self, read_only: bool) -> str:
        if self.path is None:
            return ":memory:"
        if not read_only and not self.path.exists():
            # SQLite gives its -wal and -shm files the mode of this one.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
        return f"{self.path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"

    def _prepare(self, read_only: bool) -> None:
        version = self._version()
        if read_only:
            if version < len(MIGRATIONS):
                raise LedgerError(f"the ledger {self.path} needs an upgrade, which --read-only forbids")
            return
        self._use_write_ahead_log()
        self.run("PRAGMA synchronous = NORMAL")
        self.run("PRAGMA foreign_keys = ON")
        self.run("PRAGMA cache_size = -512")  # KiB; old turns are written once and seldom read
        if version < len(MIGRATIONS):
            with self.transaction():
                for statement in ";".join(MIGRATIONS[self._version() :]).split(";"):
                    self.run(statement)
                self.run(f"PRAGMA application_id = {APPLICATION_ID}")
                self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        query = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        version, application, tables = self.rows(f"{query} FROM pragma_user_version, pragma_application_id")[0]
        if tables and application != APPLICATION_ID:
            raise LedgerError(f"{self.path} is a database, but not a fleetview ledger")
        if version > len(MIGRATIONS):
            raise LedgerError(f"the ledger {self.path} is from a newer release of fleetview (format {version})")
        return int(version)

    def _use_write_ahead_log(self) -> None:
        """SQLite does not wait for this lock, and several processes may be creating the file at once."""
        deadline = time.monotonic() + BUSY_TIMEOUT
        while time.monotonic() < deadline:
            with suppress(sqlite3.OperationalError):
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            time.sleep(0.02)
        self.run("PRAGMA journal_mode = WAL")

    def _failure(self, error: Exception) -> LedgerError:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        return LedgerError(f"the ledger {self.path or 'in memory'} cannot be used: {cause}")

    def rows(self, query: str, *values: object) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def run(self, statement: str, *values: object) -> int:
        """Returns the id of the row that was inserted."""
        try:
            return self._connection.execute(statement, values).lastrowid or 0
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def value(self, query: str, *values: object) -> Any:
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """The write lock is taken at once, so what is read inside cannot change before the commit."""
        self.run("BEGIN IMMEDIATE" if writes else "BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                self._connection.rollback()

    def is_locked(self) -> bool:
        """Asked without waiting."""
        self.run("PRAGMA busy_timeout = 0")
        try:
            with self.transaction():
                return False
        except LedgerError:
            return True
        finally:
            self.run(f"PRAGMA busy_timeout = {BUSY_TIMEOUT * 1000:.0f}")

    @property
    def foreign_writes(self) -> int:
        """A number that differs whenever another connection has committed."""
        return int(self.value("PRAGMA data_version"))

    @property
    def own_writes(self) -> int:
        return self._connection.total_changes

    def close(self) -> None:
        self._connection.close()
