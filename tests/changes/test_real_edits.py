"""What the real CLIs recorded of one turn's edits.

Each edited `parse.py`, failed at a second edit, wrote `new.txt`, and did more where it has the tools. The expected
counts are what became of the files, and None where the transcript does not say.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fleetview.agents.registry import load_agents
from fleetview.core.conversation import ConversationBuilder
from tests.support.repository import Repository
from tests.support.scripted import Scripted
from tests.support.waiting import wait_for

FIXTURES = Path(__file__).parent / "fixtures"
COMMON = {"parse.py": ("modified", 1, 0), "new.txt": ("added", 2, 0)}
CHILD = {"child.txt": ("added", 1, 0)}
NOTES = {"notes.md": ("modified", 1, 1)}
NOTES_WRITTEN_WHOLE = {"notes.md": ("modified", 2, None)}
PATCH = COMMON | {"gone.txt": ("deleted", 0, 1), "notes2.md": ("renamed", 1, 1)}
OTHER_PATCHES = {"direct.txt": ("added", 1, 0), "shell.txt": ("added", 1, 0)}
BY_SHELL = {"flush.txt": ("added", 1, 0)}
EXPECTED = {
    "claude": COMMON | NOTES | CHILD | BY_SHELL | {"n.ipynb": ("modified", 2, 1), "gone.txt": ("modified", 1, 1)},
    "claude-1.0": COMMON | CHILD | {"parse.py": ("modified", 2, 1), "gone.txt": ("modified", 1, 1)},
    "codex": PATCH | OTHER_PATCHES | CHILD | BY_SHELL,
    "codex-0.80": PATCH | OTHER_PATCHES | {"gone.txt": ("deleted", 0, None)},
    "copilot": COMMON | CHILD,
    "copilot-patch": PATCH,
    "gemini": COMMON | NOTES | CHILD,
    "opencode": COMMON | NOTES_WRITTEN_WHOLE | CHILD,
    "opencode-patch": PATCH,
    "opencode-2": COMMON | NOTES_WRITTEN_WHOLE | CHILD,
    "opencode-2-patch": PATCH,
    "pi": COMMON | NOTES_WRITTEN_WHOLE,
    "qwen": COMMON | NOTES | CHILD,
}


def transcript_of(case, home, project):
    """A copy, as if the turn had run in this project."""
    folder = shutil.copytree(FIXTURES / case, home / case)
    for file in folder.rglob("*.*l"):
        file.write_text(file.read_text().replace("/home/dev/project", str(project)))
    if (folder / "talk.sql").exists():
        with closing(sqlite3.connect(folder / "talk.db")) as database:
            database.executescript((folder / "talk.sql").read_text())
        return folder / "talk.db"
    return next(folder.rglob("talk.jsonl"), None) or min(folder.rglob("*.jsonl"))


@pytest.mark.parametrize("case", EXPECTED)
def test_a_turn_lists_what_its_calls_and_its_subagents_wrote(tmux, fleetview, home, case):
    tmux.folder = home / "project"
    Repository(tmux.folder).commit({"parse.py": "", "notes.md": "", "gone.txt": ""}, at=1e9)
    pane = Scripted(tmux, "api", agent=case.partition("-")[0], bound=False)
    tmux("set", "-p", "-t", pane.id, "@fleetview-transcript", transcript_of(case, home, tmux.folder))
    (turn,) = wait_for(lambda: fleetview.json("turns"))
    files = {file["path"]: file for file in fleetview.json("changes", turn["id"], "--diff")}
    assert {path: (file["status"], file["added"], file["removed"]) for path, file in files.items()} == EXPECTED[case]
    assert "\n+    flush(rows)\n     return rows\n" in files["parse.py"]["diff"]
    assert files["new.txt"]["diff"].endswith("@@ -0,0 +1,2 @@\n+one\n+two\n")


@pytest.mark.parametrize("case", EXPECTED)
def test_in_the_formatted_view_an_edit_is_with_its_own_call(home, case):
    agent = load_agents()[case.partition("-")[0]]
    page = agent.page(agent.bind_file(str(transcript_of(case, home, "/project"))), None)
    messages = ConversationBuilder(page.records, "/project").messages
    (call,) = [message for message in messages if any(edit.path == "parse.py" for edit in message.edits)]
    assert call.label.lower() in ("edit", "multiedit", "replace", "apply_patch", "patch", "exec")
    assert call.outcome == "completed"
