import subprocess
import sys

import pytest

from fleetview.host.databases import database_stamp, snapshot

WRITER = """import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
for line in sys.stdin:
    database.execute("INSERT INTO t VALUES (1)")
    print(flush=True)
database.close()
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("writer_state", ["running", "closed", "killed"])
def test_a_read_sees_every_commit_and_changes_no_byte(tmp_path, writer_state):
    (folder := tmp_path / "a folder?#").mkdir()
    path, stamps = str(folder / "their.db"), set()
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        for _ in range(2):
            writer.stdin.write(b"\n")
            writer.stdin.flush()
            writer.stdout.readline()
            stamps.add(database_stamp(path))
        if writer_state == "killed":
            writer.kill()
        if writer_state != "running":
            writer.communicate()
        before = contents(folder)
        with snapshot(path) as database:
            assert database.execute("SELECT count(*) FROM t").fetchone() == (2,)
        assert contents(folder) == before
    assert len(stamps) == 2
