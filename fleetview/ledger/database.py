"""One connection to the SQLite file: statements and transactions, with every failure as a `LedgerError`."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fleetview.core.model.errors import FleetviewError, LedgerError

BUSY_TIMEOUT = 2.0
LISTED = "(SELECT value FROM json_each(?))"  # follows `IN`, and its parameter is a JSON array


class RefusedWriteError(FleetviewError):
    """One write would have broken a rule of the ledger. The ledger itself is sound."""


class Database:
    """It belongs to one thread at a time."""

    def __init__(self, address: str, path: Path | None) -> None:
        """`address` is what SQLite opens. `path` is the file that messages name, or None for a database in memory."""
        self.path = path
        self.format: int | None = None  # once this is set, a transaction on a file of another format fails
        self.original: Database | None = None  # where this is a temporary copy
        with self._explained():
            self._connection = sqlite3.connect(
                address, timeout=BUSY_TIMEOUT, isolation_level=None, uri=True, check_same_thread=False
            )

    def close(self) -> None:
        self._connection.close()
        if self.original:
            self.original.close()

    def _failure(self, cause: sqlite3.Error) -> FleetviewError:
        if isinstance(cause, sqlite3.IntegrityError):
            return RefusedWriteError(f"the ledger refused a write: {cause}")
        # SQLite reports only an I/O error where there is no room for the files that it keeps beside the database.
        words = f"{cause} (the disk is full)" if self._is_disk_full() else str(cause)
        return LedgerError(f"the ledger {self.path or 'in memory'} cannot be used: {words}")

    def _is_disk_full(self) -> bool:
        try:
            return self.path is not None and os.statvfs(self.path.parent).f_bavail == 0
        except OSError:
            return False

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def _execute(self, statement: str, values: tuple[object, ...]) -> sqlite3.Cursor:
        try:
            return self._connection.execute(statement, values)
        except UnicodeEncodeError:
            return self._connection.execute(statement, [_storable(value) for value in values])

    def rows(self, query: str, *values: object) -> list[Any]:
        return [_readable(row) for row in self.packed_rows(query, *values)]

    def packed_rows(self, query: str, *values: object) -> list[Any]:
        """As `rows`, but a blob stays bytes."""
        try:
            return self._execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def each_row(self, query: str, *values: object) -> Iterator[Any]:
        """For more rows than should be in memory at once."""
        return map(_readable, self.each_packed_row(query, *values))

    def each_packed_row(self, query: str, *values: object) -> Iterator[Any]:
        with self._explained():
            yield from self._execute(query, values)

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.packed_rows(query, *values)
        return _readable(rows[0])[0] if rows else None

    def _write(self, statement: str, values: tuple[object, ...]) -> sqlite3.Cursor:
        try:
            if self._connection.in_transaction:
                return self._execute(statement, values)
            with self.transaction():
                return self._execute(statement, values)
        except sqlite3.Error as error:
            raise self._failure(error) from error

    def run(self, statement: str, *values: object) -> int:
        """Write, in a transaction of its own if none is open. Returns the number of rows that were changed."""
        return self._write(statement, values).rowcount

    def insert(self, table: str, **columns: object) -> int:
        """Returns the id of the new row."""
        placeholders = ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders})"
        return self._write(statement, tuple(columns.values())).lastrowid or 0

    def run_script(self, script: str) -> None:
        """Unlike SQLite's `executescript`, this stays inside the open transaction."""
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                self.run(statement)
                statement = ""

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """The write lock is taken at once, so what is read inside cannot change before the commit."""
        self.rows("BEGIN IMMEDIATE" if writes else "BEGIN")
        try:
            self._require_known_format()
            yield
            self.rows("COMMIT")
        finally:
            with suppress(sqlite3.Error):
                self._connection.rollback()

    def _require_known_format(self) -> None:
        """Another release may upgrade the file while this process has it open."""
        if self.format is None:
            return
        found = self.value("PRAGMA user_version")
        if found != self.format:
            raise newer_format(self.path, found)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of a transaction that is undone by itself if it fails."""
        self.rows("SAVEPOINT part")
        try:
            yield
        except Exception:
            # After some failures, such as a full disk, SQLite has already rolled the whole transaction back.
            if self._connection.in_transaction:
                self.rows("ROLLBACK TO part")
                self.rows("RELEASE part")
            raise
        self.rows("RELEASE part")

    def is_locked(self) -> bool:
        """Asked without waiting."""
        self.rows("PRAGMA busy_timeout = 0")
        try:
            self._connection.execute("BEGIN IMMEDIATE")
            self._connection.rollback()
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        finally:
            self.rows(f"PRAGMA busy_timeout = {BUSY_TIMEOUT * 1000:.0f}")
        return False

    def copy_to(self, other: "Database") -> None:
        with self._explained():
            self._connection.backup(other._connection)

    def add_function(self, name: str, arguments: int, function: Callable[..., bool]) -> None:
        self._connection.create_function(name, arguments, function, deterministic=True)

    @property
    def foreign_writes(self) -> int:
        """A number that differs whenever another connection has committed."""
        return int(self.value("PRAGMA data_version"))

    @property
    def write_count(self) -> tuple[int, int]:
        """Differs whenever any connection has written, this one included."""
        return self.foreign_writes, self._connection.total_changes


def newer_format(path: Path | None, found: int) -> LedgerError:
    return LedgerError(f"the ledger {path} is from a newer release of fleetview (format {found})")


# A file's name, or a transcript, can hold a lone surrogate, which SQLite's text cannot. Such a text is kept as a blob.


def _storable(value: object) -> object:
    if not isinstance(value, str):
        return value
    try:
        value.encode()
    except UnicodeEncodeError:
        return value.encode(errors="surrogatepass")
    return value


def _readable(row: tuple[object, ...]) -> tuple[object, ...]:
    if bytes not in map(type, row):
        return row
    return tuple(value.decode(errors="surrogatepass") if isinstance(value, bytes) else value for value in row)
