"""All that fleetview has written to its state folder, in a form in which a test can look for a secret."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from fleetview.ledger.packing import unpack


def stored_text():
    """The files as they are, and whatever is packed in the ledger."""
    folder = Path.home() / ".local/state/fleetview"
    texts = [file.read_text(errors="replace") for file in folder.rglob("*") if file.is_file()]
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as ledger:
        firsts = ledger.execute("SELECT turn, packed, min(id) FROM turn_versions GROUP BY turn")
        first_versions = {turn: unpack(packed) for turn, packed, _ in firsts}
        for (table,) in ledger.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'").fetchall():
            rows = ledger.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in rows.description]
            for row in rows:
                turn = dict(zip(names, row, strict=True)).get("turn")
                for value in row:
                    texts += _unpacked(value, "", first_versions.get(turn, ""))
    return "\n".join(texts)


def _unpacked(value, *likes):
    texts = []
    for like in likes:
        with suppress(ValueError):
            texts.append(unpack(value, like))
    return texts
