"""The room that the ledger takes on its disk."""

from contextlib import suppress
from pathlib import Path

from fleetview.ledger.database import Database

_INCREMENTAL = 2  # a value of `auto_vacuum`
_PAGES_AT_ONCE = 2000


def size_of(path: Path) -> int:
    """In bytes, with its write-ahead log."""
    size = 0
    for file in (path, Path(f"{path}-wal")):
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size


def give_back_pages(database: Database) -> bool:
    """Shorten the file by some of its free pages. Use it outside a transaction. Returns whether any are left."""
    if database.value("PRAGMA auto_vacuum") != _INCREMENTAL:
        # Its upgrade was cut short before it could change that.
        database.rows("PRAGMA auto_vacuum = INCREMENTAL")
        database.rows("VACUUM")
        return False
    database.rows(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    return bool(database.value("PRAGMA freelist_count"))


def empty_log(database: Database) -> None:
    """The file itself shrinks only now. If someone is in the middle of reading it, that is left for later."""
    database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
