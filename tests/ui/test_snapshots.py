"""The main views as text. After a deliberate change, run with UPDATE_GOLDENS=1 and read the diff."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from fleetview.core.model.errors import FleetviewError, UsageError
from fleetview.core.model.screen import CellStyle, Span
from fleetview.settings.schema import Settings
from fleetview.ui.lines.colours import Painter
from fleetview.ui.snapshot import draw_snapshot
from fleetview.ui.snapshot.glyphs import CELL_WIDTH, outline
from fleetview.ui.snapshot.image import to_png, to_svg
from fleetview.ui.snapshot.views import VIEWS
from fleetview.ui.themes import load_theme
from tests.ui import sample
from tests.ui.fake_fleet import FakeFleet

GOLDENS = Path(__file__).parent / "goldens"


def painted(text):
    return [Painter(load_theme("dark")).paint((Span(text, CellStyle()),))], load_theme("dark")


@pytest.mark.parametrize("size", [(200, 50), (80, 24)], ids=["200x50", "80x24"])
@pytest.mark.parametrize(
    "view", ["console", "wall", "stacked", "transcript", "explain", "help", "settle", "typing", "usage"]
)
def test_golden(view, size, tmp_path):
    golden = GOLDENS / "{}-{}x{}.txt".format(view, *size)
    path = golden if os.environ.get("UPDATE_GOLDENS") else tmp_path / golden.name
    draw_snapshot(
        FakeFleet().open, Settings(), path, size=size, view=view, pane="%10" if view == "transcript" else None
    )
    assert path.read_text() == golden.read_text()


@pytest.mark.parametrize("view", ["fleet", "queue", "restart", "recover", "restore", "start"])
def test_golden_of_a_fleet_in_recovery(view, tmp_path):
    golden = GOLDENS / f"recovering-{view}-80x24.txt"
    path = golden if os.environ.get("UPDATE_GOLDENS") else tmp_path / golden.name
    draw_snapshot(FakeFleet(sample.RECOVERING).open, Settings(), path, size=(80, 24), view=view)
    assert path.read_text() == golden.read_text()


def test_the_view_carry_over_is_the_restart(tmp_path):
    draw_snapshot(FakeFleet().open, Settings(), tmp_path / "a.txt", view="carry-over")
    assert "Restart 3 agents?" in (tmp_path / "a.txt").read_text()


def test_every_view_is_its_own_changes_nothing_and_has_all_its_glyphs(tmp_path):
    fleet, drawn = FakeFleet(sample.RECOVERING), set()
    for view in VIEWS:
        draw_snapshot(fleet.open, Settings(), tmp_path / "a.TXT", view=view)
        drawn.add((tmp_path / "a.TXT").read_text())
    assert (len(drawn), fleet.calls, fleet.open_count) == (len(VIEWS), [], 0)
    agents_glyphs = "⏺⎿⏵⏸✻✽✶⠋⣿▐▛╭⚠✋💭⬝世界あ한"
    missing = outline("\U0010fffd", 1, False, False)
    assert [char for char in {*"".join(drawn), *agents_glyphs} if outline(char, 1, False, False) == missing] == ["\n"]


def test_each_glyph_has_its_own_column_and_nothing_is_fetched():
    svg = to_svg(*painted("a世⚠️e\u0301b"))
    uses = ElementTree.fromstring(svg).findall(".//{*}use")
    assert [int(use.get("x")) // CELL_WIDTH for use in uses] == [0, 1, 3, 5, 6]
    assert svg.count("http") == 1


def test_a_png_has_its_letters():
    assert len({to_png(*painted(text)) for text in ("ab", "ba", "世", "界", "  ")}) == 5


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("a.gif", {}, UsageError, ".svg, .png or .txt"),
        ("a.txt", {"view": "wal"}, UsageError, "expected one of console, wall"),
        ("a.txt", {"size": (5, 5)}, UsageError, "from 40x12"),
        ("a.txt", {"pane": "%99"}, UsageError, "%99"),
        ("a.txt", {"view": "settle", "pane": "%11"}, UsageError, "no open turn"),
        ("missing/a.txt", {}, FleetviewError, "No such file"),
    ],
)
def test_bad_requests(tmp_path, name, options, error, message):
    with pytest.raises(error, match=message):
        draw_snapshot(FakeFleet().open, Settings(), tmp_path / name, **options)
