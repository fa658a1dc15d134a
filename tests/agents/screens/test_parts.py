import re
from itertools import pairwise
from pathlib import Path

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.model.parsed_screen import ScreenPart
from fleetview.core.screen.reader import read_screen, screen_parts
from tests.agents.screens.cases import CASES, screen_of


def test_the_annotated_screen_in_the_manual_is_true():
    manual = (Path(__file__).parents[3] / "docs/rules.md").read_text(encoding="utf-8")
    lines = re.search(r"```text\n(.*?)\n```", manual, re.DOTALL)[1].split("\n")
    shown = {int(line.split()[0]): line[25:] for line in lines}  # as in `explain --blocks`, no blank row is among them
    screen = screen_of("\n".join(shown.get(number, "") for number in range(1, max(shown) + 1)))
    rulebook = load_rulebook("claude")
    found = [
        [str(row + 1), part.region, part.rule_id]
        for part in screen_parts(screen, rulebook)
        for row in range(part.first_row, part.last_row + 1)
        if screen.rows[row].strip()
    ]
    assert found == [line[:25].split() for line in lines]
    parsed = read_screen(screen, rulebook)
    assert (parsed.activity, parsed.fault.cause) == ("ready", "spent")


def test_a_part_includes_all_rows_of_its_marker_and_rows_count_from_the_top_of_a_tall_screen():
    rows = [*[""] * 400, "❯ later", "  and more", "  ⎿  Queued", "─" * 20, " Do you want to proceed?", " ❯ 1. Yes"]
    assert screen_parts(screen_of("\n".join(rows)), load_rulebook("claude")) == (
        ScreenPart(400, 402, "chrome", "queued-prompt"),
        ScreenPart(403, 403, "frame", "dialog"),
        ScreenPart(404, 405, "dialog", "dialog"),
    )


def test_the_parts_of_every_labelled_screen_follow_one_another():
    for case in CASES:
        parts = screen_parts(case.screen, load_rulebook(case.agent))
        assert all(0 <= part.first_row <= part.last_row < len(case.screen.rows) for part in parts), case.name
        assert all(above.last_row + 1 == below.first_row for above, below in pairwise(parts)), case.name
