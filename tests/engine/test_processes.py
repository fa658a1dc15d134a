"""Screens and transcripts of the real CLIs, model-labelled, that only a process can decide."""

import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from fleetview.diagnose.score import labelled_cases
from tests.support.scripted import DISPLAY, Scripted

CASES = {path.name: (path, row) for path, row in labelled_cases(Path(__file__).parent / "cases")}


def cases(*processes):
    return pytest.mark.parametrize("name", [name for name, (_, row) in CASES.items() if row["process"] in processes])


def as_of_now(text):
    now = datetime.now(UTC)
    milliseconds = int(now.timestamp() * 1000)
    text = re.sub(r"\b1482(\d{6}|\d{9})\b", lambda old: str(milliseconds)[: len(old[0])], text)
    text = re.sub(r"015936\w\w-\w{4}", f"{milliseconds >> 16:08x}-{milliseconds & 0xFFFF:04x}", text)  # in a UUID
    return re.sub(r"2016-12-25T[\d:.]+Z", now.isoformat(), text)


@cases("killed", "new")
def test_an_agent_that_was_killed_or_is_newer_than_its_conversation(tmux, fleetview, name):
    folder, row = CASES[name]
    saved = next(folder.glob("transcript.*"), None)
    pane = Scripted(
        tmux, "api", (folder / "screen.txt").read_text().splitlines(), agent=row["agent"], bound=bool(saved)
    )
    if saved and saved.suffix == ".sql":
        with closing(sqlite3.connect(pane.transcript)) as database:
            database.executescript(saved.read_text())
    elif saved:
        pane.transcript.write_text(saved.read_text() if row["process"] == "new" else as_of_now(saved.read_text()))
    if row["process"] == "killed":
        pane.kill()
    fleetview.until("api", state=row["state"], outcome=row["outcome"])
    assert fleetview.quarantined() == []


@cases("killed, server lives", "server killed")
def test_codex_and_its_daemon(tmux, fleetview, home, tmp_path, name):
    folder, row = CASES[name]
    rollout = home / f".codex/sessions/{datetime.now(UTC):%Y/%m/%d}/rollout-one.jsonl"
    rollout.parent.mkdir(parents=True)
    rollout.touch()
    (codex := tmp_path / "codex").write_text(f"import sys\nif 'app-server' in sys.argv: input()\n{DISPLAY.read_text()}")
    with (
        rollout.open() as held,
        subprocess.Popen([sys.executable, codex, "app-server"], stdin=-1, stdout=held) as daemon,
    ):
        (home / ".codex/app-server-daemon").mkdir()
        (home / ".codex/app-server-daemon/daemon.pid").write_text(f'{{"pid": {daemon.pid}}}')
        pane = tmux.spawn(sys.executable, codex, folder / "screen.txt", tmp_path / "typed", name="api", cwd=tmp_path)
        rows = re.sub(r'"cwd":"[^"]*"', f'"cwd":"{tmp_path}"', as_of_now((folder / "transcript.jsonl").read_text()))
        running, mark, end = rows.rpartition('{"timestamp') if row["outcome"] == "completed" else (rows, "", "")
        rollout.write_text(running)
        fleetview.until("api", outcome="open", transcript=str(rollout.resolve()))
        daemon.kill() if row["process"] == "server killed" else tmux.kill(pane)
        fleetview.until("api", state="dead")
        rollout.write_text(running + mark + end)
        fleetview.until("api", state=row["state"], outcome=row["outcome"])
        daemon.kill()
