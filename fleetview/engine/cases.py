"""Cases on disk: a screen, its title and a transcript, as a bug report or a test keeps them."""

import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fleetview.agents.base import TranscriptError, TranscriptRef
from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.screen import Screen
from fleetview.core.model.view import Explanation, Pane
from fleetview.core.text.redact import mask_key_like
from fleetview.engine.desk import Desk
from fleetview.engine.explaining import Case, explain_case
from fleetview.engine.kit import Kit
from fleetview.engine.looking import screen_of
from fleetview.host.capture import capture
from fleetview.host.mirror import plain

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
    return screen_of(rows, min(_WIDEST, 2 * max(len(plain(row)) for row in rows) + 1), title)


def explain_saved(kit: Kit, case: Case) -> Explanation:
    """A database may be saved as the SQL that rebuilds it."""
    if case.transcript is None or case.transcript.suffix.lower() != ".sql":
        return explain_case(kit, case)
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(path := Path(folder, "transcript.db"))) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # a stranger's script must not reach other files
            try:
                database.executescript("PRAGMA synchronous = OFF;" + read_text(case.transcript))
            except (sqlite3.Error, ValueError) as error:
                raise UsageError(f"{case.transcript}: {error}") from error
        return explain_case(kit, replace(case, transcript=path))


def save(desk: Desk, pane: Pane, folder: Path) -> list[Path]:
    """The labels are fleetview's present verdict. In a bug report, correct them."""
    files = _files(desk, pane)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError(f"{folder} is not empty")
        for name, text in files.items():
            (folder / name).write_text(mask_key_like(desk.kit.secrets.mask(text)), encoding="utf-8")
    except OSError as error:
        raise FleetviewError(f"{folder}: {error.strerror}") from error
    return [folder / name for name in files]


def _files(desk: Desk, pane: Pane) -> dict[str, str]:
    desk.dossier(pane)  # for the keys to mask
    found = capture(desk.kit.server, {pane.id: True}).get(pane.id)
    if found is None:
        raise FleetviewError(f"the pane of {pane.name} is gone")
    outcome = pane.turn.outcome if pane.turn else "none"
    files = {
        "screen.ansi": found.text + "\n",
        "screen.txt": "".join(plain(row).rstrip(" ") + "\n" for row in found.rows),
        "title.txt": found.title + "\n",
        "index.tsv": f"case\tagent\tstate\toutcome\n.\t{pane.agent}\t{pane.state}\t{outcome}\n",
    }
    try:
        excerpt = pane.transcript and desk.kit.agents[pane.agent].excerpt(
            TranscriptRef(pane.transcript, pane.session_id)
        )
    except TranscriptError as error:
        return files | {"transcript-error.txt": f"{error}\n"}
    return files | ({f"transcript{excerpt[0]}": excerpt[1]} if excerpt else {})
