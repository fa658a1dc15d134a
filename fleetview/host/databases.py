"""Reading another program's SQLite database while it is in use, without writing a byte in its folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fleetview.host.failures import no_news, require_descriptors
from fleetview.host.tail import Stamp, head_of, stamp_of

_MAGIC = b"SQLite format 3\0"
_FORMAT_BYTE = 18
_WAL_FORMAT = b"\2"
_FILES_OF_A_DATABASE = 3  # itself, its log and its shared memory
_BUSY_SECONDS = 0.05


def is_database(path: str) -> bool:
    return head_of(path, len(_MAGIC)) == _MAGIC


def database_stamp(path: str) -> tuple[Stamp, Stamp]:
    """A commit changes the write-ahead log, and only a checkpoint changes the database."""
    return stamp_of(path), stamp_of(f"{path}-wal")


@contextmanager
def snapshot(path: str) -> Iterator[sqlite3.Connection]:
    """One read transaction.

    Raises `sqlite3.Error` if the database is missing, locked or corrupt, and `NoNewsError` if this process is short of
    file descriptors or memory.
    """
    if stamp_of(path) is None:
        raise sqlite3.OperationalError("no such file")
    if not Path(path).is_file():
        raise sqlite3.OperationalError("not a regular file")
    address = f"{Path(path).absolute().as_uri()}?{_options(path)}"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.execute("BEGIN")
            # SQLite opens the log at the first read. That happens here, where no caller can mistake its failure.
            database.execute("PRAGMA schema_version")
            yield database
    except MemoryError as error:
        raise no_news(path, error) from error
    except sqlite3.OperationalError:
        # "Unable to open database file" is all that SQLite says, whatever the reason.
        require_descriptors(path, _FILES_OF_A_DATABASE)
        raise


def _options(path: str) -> str:
    # Even with mode=ro, SQLite writes to the shared-memory file, and creates it and the log where they are missing.
    # With no log there is no writer, and the database alone is the whole truth.
    if stamp_of(f"{path}-wal") is None and head_of(path, _FORMAT_BYTE + 1)[_FORMAT_BYTE:] == _WAL_FORMAT:
        return "immutable=1"
    return "mode=ro&readonly_shm=1"
