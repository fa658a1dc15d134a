"""Cases on disk: a screen, its title and a transcript, as a bug report or a test keeps them."""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.screen import Screen
from fleetview.host.mirror import plain
from fleetview.host.screens import coloured_screen

_WIDEST = 10_000  # tmux's own limit


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: expected UTF-8 text") from error


def load_screen(path: Path, title: str) -> Screen:
    text = read_text(path)
    rows = tuple(text.removesuffix("\n").split("\n"))
    if "\x1b[" not in text:
        return Screen(tuple(row.rstrip(" ") for row in rows), title)
    # The pane's width was not saved, and any character may take two cells.
    width = 2 * max(len(plain(row)) for row in rows) + 1
    return coloured_screen(rows, min(_WIDEST, width), title)


@contextmanager
def as_cli_wrote_it(transcript: Path | None) -> Iterator[Path | None]:
    """A database may be saved as the SQL that rebuilds it. Any other transcript is used as it is."""
    if transcript is None or transcript.suffix.lower() != ".sql":
        yield transcript
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "transcript.db")
        with closing(sqlite3.connect(path)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # a stranger's script must not reach other files
            try:
                database.executescript("PRAGMA synchronous = OFF;" + read_text(transcript))
                _index_ids(database)
            except (sqlite3.Error, ValueError) as error:
                raise UsageError(f"{transcript}: {error}") from error
        yield path


def _index_ids(database: sqlite3.Connection) -> None:
    """A dump has no indexes, and without them each look-up of a message's parts would read every part."""
    query = """SELECT printf('CREATE INDEX IF NOT EXISTS "%w by %w" ON "%w" ("%w")', t.name, c.name, t.name, c.name)
               FROM sqlite_schema AS t JOIN pragma_table_info(t.name) AS c
               WHERE t.type = 'table' AND t.rootpage AND (c.name = 'id' OR c.name GLOB '*_id')"""
    for (statement,) in database.execute(query).fetchall():
        database.execute(statement)


def write_case(files: Mapping[str, str], folder: Path) -> list[Path]:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty")
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise FleetviewError(f"{folder}: {error.strerror}") from error
    return [folder / name for name in files]
