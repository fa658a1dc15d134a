"""Changes in the console: the rows, the diff, unfolded edits, and the pager."""

import os
import random
import sys

import pytest
from msgspec.structs import replace

from fleetview.core.changes.hunks import change_of, hunk
from fleetview.core.model.changes import ChangeCount, ChangeSet, FileChange, FileStatus, Overlap
from fleetview.core.model.enums import Outcome
from fleetview.core.model.ids import Ref
from fleetview.core.model.view import Message, MessageKind
from fleetview.ui.actions.changes import show_diff_of_turn
from fleetview.ui.format.diffs import DiffRows
from fleetview.ui.format.messages import message_lines
from fleetview.ui.lines.colours import Depth, Painter
from fleetview.ui.lines.text import text_of, width_of
from fleetview.ui.pager import pager_command
from fleetview.ui.themes import load_theme, theme_names
from tests.support.repository import Repository
from tests.support.scripted import Scripted
from tests.support.tmux import PrivateTmux
from tests.support.waiting import wait_for
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.fake_fleet import FakeFleet

EDIT = change_of("a.py", FileStatus.MODIFIED, hunk([" def f():", "-    return 1", "+    return 2"], 7, 7))
LONG = change_of("b.txt", FileStatus.ADDED, hunk([f"+row {number}" for number in range(500)], 0, 1))
PICTURE = FileChange("[bold]\x1b[2J.png", FileStatus.ADDED, remark="binary")
CHANGES = ChangeSet((EDIT, LONG, PICTURE), "/code", "since 0123abcd", ("A note.",))


def operator_with_changes(**options):
    operator = Operator(**options)
    pane = operator.state.pane
    operator.fleet.change_sets = {pane.worker or pane.id: CHANGES, "t7": ChangeSet((LONG,))}
    return operator


def test_a_row_shows_its_counts_and_the_warning():
    shared = (Overlap("a.py", ("web",)),)
    pane = replace(sample.VIEW.panes[0], changes=ChangeCount(3, 48, 6), overlaps=shared, incident=None)
    text = Operator(FakeFleet(replace(sample.VIEW, panes=(pane,)))).screen
    assert "3f +48 -6" in text
    assert "⚠ web is also changing a.py" in text
    assert "CHANGES" not in Operator().screen


@pytest.mark.parametrize("size", [(200, 50), (80, 24), (44, 14)], ids=str)
def test_the_diff_scrolls_and_goes_from_file_to_file(size):
    operator = operator_with_changes(size=size, read_only=True, ascii=True).press("d")
    assert "3 files  +501 -1" in operator.screen
    assert "8 +     return 2" in operator.screen
    assert operator.screen.isascii()
    assert "return 2" not in operator.press("n").screen
    assert "+ row 0 " in operator.screen
    assert "+ row 0 " not in operator.press("pagedown").screen
    assert "binary" in operator.press("G").screen
    assert r"\033[2J.png" in operator.screen
    assert "Changes of" not in operator.press("escape").screen


def test_a_turn_has_a_diff_of_its_own():
    operator = operator_with_changes()
    operator._call(lambda: show_diff_of_turn(operator.controller.context, Ref("t7"))).press("k")
    assert "Changes of turn t7" in operator.screen
    assert "1 file  +500" in operator.screen


def test_the_list_of_workers_leads_to_the_diff_of_one_that_has_ended():
    operator = Operator(FakeFleet(sample.RECOVERING))
    operator.fleet.change_sets = {
        worker.id: CHANGES for worker in operator.fleet.workers() if worker.state != "running"
    }
    assert "3 files  +501 -1" in operator.press("W", "d").screen


def test_an_edit_unfolds_to_its_diff():
    message = Message(MessageKind.TOOL, "/code/a.py", None, "Edit", "It is done.", Outcome.COMPLETED, (EDIT,))
    folded, unfolded = (
        [text_of(line).rstrip() for line in message_lines(message, "claude", 60, is_unfolded, 0)]
        for is_unfolded in (False, True)
    )
    assert folded == ["  ▸ Edit /code/a.py +1 -1"]
    assert unfolded == [*folded, "    │  7   def f():", "    │  8 -     return 1", "    │  8 +     return 2"]


@pytest.mark.parametrize("theme", theme_names())
def test_every_theme_sets_added_removed_and_keywords_apart(theme):
    painter = Painter(load_theme(theme), Depth.FULL)
    lines = [painter.paint(line) for line in DiffRows([EDIT], 60, has_headings=False).lines(0, 3)]
    assert len({line[-1].ink.background for line in lines}) == 3
    colours = {span.text.strip(): span.ink.foreground for span in lines[2]}
    assert colours["return"] != colours["2"]


def test_any_line_is_shown_whole_and_as_text():
    chance = random.Random(4)
    for _ in range(100):
        text = "".join(chance.choices(["a", "漢", "'", "#", "[b]", "\x1b", "\r", "\x0c", "\u202e"], k=40)) + "."
        width = chance.randint(12, 50)
        rows = DiffRows([change_of("a.py", FileStatus.MODIFIED, hunk([f"+{text}"]))], width, has_headings=False)
        lines = rows.lines(0, len(rows))
        assert {width_of(line) for line in lines} == {width}
        shown = "".join(text_of(line)[3:].rstrip() for line in lines)
        assert (len(shown), shown.isprintable()) == (len(text), True)


def test_the_pager_is_the_users_and_never_the_repositorys(home, monkeypatch):
    monkeypatch.delenv("GIT_PAGER", raising=False)
    monkeypatch.setenv("PAGER", "most")
    repository = Repository(home / "project")
    repository.git("config", "pager.diff", "of-the-repository")
    monkeypatch.chdir(repository.folder)
    monkeypatch.setenv("GIT_DIR", str(repository.folder / ".git"))
    assert pager_command(()) == "most"
    repository.git("config", "--global", "core.pager", "delta")
    repository.git("config", "--global", "pager.diff", "true")
    assert pager_command(()) == "delta"
    monkeypatch.setenv("GIT_PAGER", "bat -p")
    assert (pager_command(()), pager_command(("my tool", "-x"))) == ("bat -p", "'my tool' -x")


def test_in_a_terminal_the_pager_gets_the_diff_and_the_console_comes_back(tmux, fleetview, home):
    tmux.folder = home / "project"
    Repository(tmux.folder, {"a.txt": "one\n"}).write({"a.txt": "two\x1b[2J\n"})
    Scripted(tmux, "api")
    fleetview.configure(f'[console]\npager = ["sh", "-c", "cat > {home}/paged; echo Paging; read _ </dev/tty; exit 3"]')
    terminal = PrivateTmux()
    try:
        environment = [f"HOME={home}", f"PATH={os.environ['PATH']}"]
        pane = terminal.spawn("env", *environment, sys.executable, "-m", "fleetview", "-S", tmux.socket)
        terminal.wait_to_show(pane, "1f  +1 -1")
        terminal("send-keys", "-t", pane, "|")
        terminal.wait_to_show(pane, "Paging")
        assert (home / "paged").read_text().endswith("-one\n+two␛[2J\n")
        terminal("send-keys", "-t", pane, "Enter")
        if "Press Enter" in wait_for(lambda: (text := terminal.show(pane)) and "fleetview" in text and text):
            terminal("send-keys", "-t", pane, "Enter")
        terminal.wait_to_show(pane, "has ended with status 3")
    finally:
        terminal.close()
