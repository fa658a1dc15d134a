import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from fleetview.core.credentials.health import Standing
from fleetview.core.model.errors import LedgerError
from fleetview.engine.dossier import Dossier
from fleetview.ledger import database
from fleetview.ledger.ledger import Ledger
from fleetview.ledger.migrations import MIGRATIONS

HERE = Path(__file__).parent
FORMATS = range(1, len(MIGRATIONS) + 1)


def restore(version, path, socket):
    """A file that a release wrote, with simulated agents. Its JSON twin is what `turns` then printed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(HERE / f"format-{version}.sqlite", path)
    with closing(sqlite3.connect(path)) as ledger, ledger:
        for table in ("leases", "seats", "turns", "events"):
            ledger.execute(f"UPDATE {table} SET socket = ? WHERE socket = 'SOCKET'", (socket,))


def comparable(turn, fields):
    return {name: datetime.fromisoformat(turn[name]) if name.endswith("_at") else turn[name] for name in fields}


@pytest.mark.parametrize("version", FORMATS)
def test_a_ledger_of_every_released_format_opens_whole(fleetview, version):
    socket = str(Path(fleetview.tmux.socket).resolve())
    restore(version, fleetview.ledger, socket)
    with closing(Ledger(fleetview.ledger)) as ledger:
        assert len(ledger.events.after(socket, 0)) == ledger.database.value("SELECT count(*) FROM events") > 10
        seats = {pane.name: database.decode(body, Dossier).agent for _, body, pane in ledger.seats.of_server(socket)}
        assert seats == {"api": "claude", "web": "codex", "docs": "claude"}
        assert ledger.turns.ordered_as("job-1").id == "t1"
        assert [len(standing.quarantines) for standing in ledger.standings().values()] == [1, 1, 0]

    *settled, _ = json.loads((HERE / f"format-{version}.json").read_text())
    *found, was_open = fleetview.json("turns")
    assert [comparable(now, then) for now, then in zip(found, settled, strict=True)] == [
        comparable(then, then) for then in settled
    ]
    assert (was_open["outcome"], "claude-c" in fleetview.quarantined()) == ("worker_exited", True)


def test_a_migration_runs_once_and_one_that_fails_changes_nothing(tmp_path, monkeypatch):
    restore(1, path := tmp_path / "ledger.sqlite", "socket")
    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, "DELETE FROM turns; DROP TABLE missing"))
    with pytest.raises(LedgerError, match="missing"):
        Ledger(path)
    monkeypatch.setattr(database, "MIGRATIONS", (*MIGRATIONS, "ALTER TABLE turns ADD COLUMN note"))
    for _ in range(2):
        with closing(Ledger(path)) as ledger:
            assert len(ledger.turns.of_server("socket")) == 5


def test_many_may_create_it_at_once(tmp_path):
    def fingerprint(_):
        with closing(Ledger(tmp_path / "a folder?#%/ledger.sqlite")) as ledger:
            return ledger.fingerprint("made-up")

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(fingerprint, range(8)))) == 1
    assert Ledger().fingerprint("made-up") != fingerprint(None)


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "ledger.sqlite")) as other:
        other.execute("CREATE TABLE recipes (name)")
    before = path.read_bytes()
    with pytest.raises(LedgerError, match="not a fleetview ledger"):
        Ledger(path)
    assert path.read_bytes() == before


def test_a_path_that_is_not_utf_8_is_stored():
    ledger, standing = Ledger(), Standing("latin", folder="/caf\udce9")
    ledger.save_standing(standing)
    assert ledger.standings() == {"latin": standing}
