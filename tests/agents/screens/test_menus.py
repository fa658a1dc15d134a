"""The choices of dialogs: on the saved screens, and in lists that are drawn at many widths."""

import random
import re
import textwrap

import pytest

from fleetview.agents.rulebooks import load_rulebook
from fleetview.core.screen.reader import read_screen
from fleetview.core.screen.sameness import has_same_words
from tests.agents.screens.cases import CASES, screen_of

SAVED = {(case.agent, case.name): case.screen for case in CASES}
LABELS = {
    ("claude", "trust-folder"): ("No, exit", "Yes, I trust this folder"),
    ("claude", "narrow-question-dialog"): ("Local disk", "Object store", "Type something.", "Chat about this"),
    ("claude", "question-tool"): ("Memory", "Disk", "Type something else"),
    ("claude", "limit-at-80x30-in-2-0-76"): (
        "Stop and wait for limit to reset",
        "Switch to extra usage",
        "Upgrade your plan",
    ),
    ("codex", "permission-narrow"): (
        "Yes, proceed (y)",
        "Yes, and don't ask again for commands that start with `rm -rf build` (p)",
        "No, and tell Codex what to do differently (esc)",
    ),
    ("copilot", "trust"): ("Yes", "Yes, and remember this folder for future sessions", "No (Esc)"),
    ("copilot", "question"): ("Old", "New", "Other (type your answer)"),
    ("cursor", "approval"): ("Run (once) (y)", "Skip (esc or n)"),
    ("gemini", "permission"): ("Allow once", "Allow for this session", "No, suggest changes (esc)"),
    ("generic", "question"): ("Yes", "No"),
    ("opencode", "permission"): ("Allow once", "Allow always", "Reject"),
    ("opencode", "v2-mini-permission"): ("Allow once", "Always allow", "Reject"),
    ("pi", "question-of-an-extension"): ("Yes", "No"),
    ("qwen", "question"): ("Old", "New", "Type something..."),
    # Enter would not choose a row of these, or their rows have no lasting numbers.
    ("claude", "menu-with-tabs"): None,
    ("codex", "status-line-picker"): None,
    ("codex", "theme-picker"): None,
    ("codex", "sign-in-with-one-key"): None,
    ("pi", "tree-selector"): None,
}
WORDS = ["run", "the", "tests", "in", "this", "folder", "without", "asking", "first", "Claude", "`make`", "again"]


def read(agent, rows):
    return read_screen(screen_of("\n".join(rows)), load_rulebook(agent))


def drawn(labels, cursor, width=60, is_numbered=True, command=("make",)):
    rows = ["─" * width, " Bash command", "", *(f"   {row}" for row in command), "", " Do you want to proceed?"]
    for index, label in enumerate(labels):
        lead = f" {'❯' if index == cursor else ' '} " + (f"{index + 1}. " if is_numbered else "")
        rows += textwrap.wrap(label, width - 1, initial_indent=lead, subsequent_indent=" " * len(lead))
    return [*rows, "", " Esc to cancel"]


@pytest.mark.parametrize(("agent", "name"), LABELS)
def test_the_labels_of_a_saved_screen(agent, name):
    menu = read_screen(SAVED[agent, name], load_rulebook(agent)).menu
    assert (menu and menu.labels) == LABELS[agent, name]


@pytest.mark.parametrize("is_numbered", [True, False])
def test_neither_the_width_nor_the_cursor_changes_a_dialog(is_numbered):
    chance = random.Random(1)
    for _ in range(200):
        words = WORDS if is_numbered else [word.lower() for word in WORDS]
        labels = tuple(" ".join(["Do", *chance.choices(words, k=chance.randrange(12))]) for _ in range(4))
        cursor = chance.randrange(4)
        parsed = read("claude", drawn(labels, cursor, chance.randrange(30, 120), is_numbered))
        assert (parsed.menu.labels, parsed.menu.cursor) == (labels, cursor)
        assert has_same_words(parsed.dialog_text, "Bash command make Do you want to proceed?", is_resized=False)


def test_a_command_that_imitates_a_menu_is_part_of_the_question():
    parsed = read("claude", drawn(["Yes", "No"], 0, command=["cat <<E", "> 1. No", "  2. Yes", "E", "rm -r src"]))
    assert parsed.menu.labels == ("Yes", "No")
    assert "rm -r src" in parsed.dialog_text


def test_a_list_whose_beginning_is_out_of_view_has_no_choices():
    assert read("claude", ["─" * 60, " Pick one", " ❯ 3. Three", "   4. Four", "", " Esc to cancel"]).menu is None


@pytest.mark.parametrize("labels", [("Allow once", "Always allow", "Reject"), ("Confirm", "Cancel")])
def test_a_buttons_colour_is_its_cursor(labels):
    for cursor in range(len(labels)):
        buttons = [
            f"␛[48;5;{216 if index == cursor else 234}m {label} ␛[48;5;234m" for index, label in enumerate(labels)
        ]
        row = f"  ┃␛[48;5;234m  {' '.join(buttons)}{' ' * 20}⇆ select  enter confirm␛[0m"
        menu = read("opencode", ["  ┃", "  ┃  △ Permission required", "  ┃", row, "  ┃"]).menu
        assert (menu.labels, menu.cursor) == (labels, cursor)


def test_a_dialog_without_its_top_keeps_its_command_wherever_the_cursor_is():
    for cursor in range(3):
        parsed = read("claude", drawn(["Yes", "Always", "No"], cursor)[1:])
        assert (parsed.dialog_text, parsed.menu.cursor) == ("Bash command · make · Do you want to proceed?", cursor)


@pytest.mark.parametrize(
    ("body", "hides_question"),
    [("This will always allow the following patterns", True), ("$ echo this will always allow", False)],
)
def test_a_preview_of_a_choice_is_no_new_question(body, hides_question):
    rows = ["", "  △ Permission required", "", f"  {body}", "", "   Allow once   Always allow   Reject", ""]
    assert read("opencode", [f"  ┃{row}" for row in rows]).hides_question is hides_question


def test_a_numbers_colour_is_its_cursor():
    for cursor in range(3):
        rows = ["", "  Which store?", ""]
        for index, label in enumerate(["Memory", "Disk", "Type your own answer"]):
            rows.append(f"  ␛[38;5;{216 if index == cursor else 8}m{index + 1}. {label}␛[0m")
        rows += ["", "  ↑↓ select  enter submit  esc dismiss", ""]
        assert read("opencode", [f"  ┃{row}" for row in rows]).menu.cursor == cursor


def test_a_dialog_whose_top_is_under_the_tabs():
    inside = ["Do you want to run this command?", "", "❯ 1. Yes", "  2. No", "", "↑/↓ to navigate · enter to select"]
    rows = [" [Current]  Sessions   Issues", "", *(f"│ {row:<56} │" for row in inside), f"╰{'─' * 58}╯"]
    assert read("copilot", rows).menu.labels == ("Yes", "No")


def with_cursor_moved(screen):
    """The screen's rows with the cursor on each other choice of a numbered list."""
    numbered = re.compile(r"([ │]*)([❯›●→ ])( \d\. .*)")
    found = {number: match for number, row in enumerate(screen.rows) if (match := numbered.fullmatch(row))}
    cursors = [number for number, match in found.items() if match[2] != " "]
    for number, match in found.items():
        if cursors and number > cursors[-1]:
            old = found[cursors[-1]]
            rows = list(screen.rows)
            rows[cursors[-1]] = f"{old[1]} {old[3]}"
            rows[number] = f"{match[1]}{old[2]}{match[3]}"
            yield rows


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot", "gemini", "qwen"])
def test_no_saved_dialog_changes_when_its_cursor_moves_however_much_is_out_of_view(agent):
    compared = 0
    for case in CASES:
        if case.agent != agent or case.expected.get("activity") != "dialog":
            continue
        for top in range(len(case.screen.rows)):
            screen = screen_of("\n".join(case.screen.rows[top:]))
            before = read_screen(screen, load_rulebook(agent))
            for rows in with_cursor_moved(screen) if before.menu else ():
                after = read(agent, rows)
                assert after.menu, (case.name, top)
                assert (after.asks, after.menu.labels) == (before.asks, before.menu.labels), (case.name, top)
                compared += 1
    assert compared > 20
