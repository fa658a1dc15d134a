"""Which choice a word means, and when a dialog is another one."""

import pytest

from fleetview.core.choosing import choose
from fleetview.core.model.enums import Activity
from fleetview.core.model.errors import UsageError
from fleetview.core.model.parsed_screen import Menu, MenuKind, ParsedScreen
from fleetview.core.model.records import ToolCall
from tests.core.scene import Scene, pane_of

APPROVAL = ("Yes, and don't ask again (p)", "Yes, proceed (y)", "No, and tell it why (esc)", "Type something.")


@pytest.mark.parametrize(
    ("word", "index"), [("yes", 1), (" YES ", 1), ("no", 2), ("1", 0), ("yes, AND don’t", 0), ("Yes, proceed", 1)]
)
def test_a_word_means_one_choice(word, index):
    assert choose(word, APPROVAL) == index


@pytest.mark.parametrize("word", ["0", "5", "-1", "", "y", "maybe", "²", "9" * 5000])
def test_any_other_word_lists_the_choices(word):
    with pytest.raises(UsageError, match=r"The choices: 1\. Yes, and don't ask again \(p\); 2\. "):
        choose(word, APPROVAL)


def test_a_choice_that_asks_for_text_is_refused():
    with pytest.raises(UsageError, match="asks for text"):
        choose("4", APPROVAL)


@pytest.mark.parametrize(
    "label",
    [
        "Yes, and don't ask again",
        "Yes, allow all edits during this session (shift+tab)",
        "Yes, auto-accept edits",
        "Yes, and switch to auto mode",
        "Yes, clear context",
        "Yes, allow reading from src/",
        "Yes, allow…",
        "Allow always",
        "Always allow",
        "Allow for this session",
        "Run Everything (shift+tab)",
        "Yesterday's build",
    ],
)
def test_yes_never_means_more_than_this_once(label):
    with pytest.raises(UsageError, match="plainly means yes"):
        choose("yes", (label, "No"))


@pytest.mark.parametrize("label", ["No, and don't ask again", "Deny always", "No limit", "Node", "Skip until tomorrow"])
def test_no_never_means_more_than_this_once(label):
    with pytest.raises(UsageError, match="plainly means no"):
        choose("no", ("Yes", label))


def asking(text, labels=("Yes", "No"), progress=0):
    menu = Menu(MenuKind.LIST, labels, 0)
    return ParsedScreen(Activity.DIALOG, "Proceed?", in_turn=True, dialog_text=text, menu=menu, progress=progress)


def dialog_id(scene):
    return pane_of(scene).dialog.id


@pytest.mark.parametrize(
    ("second", "size", "is_another"),
    [
        (asking("rm -r ./b1 src · Proceed?"), (80, 24), False),
        (asking("rm -r /b1 src · Proceed?"), (80, 24), True),
        (asking("rm -r ./b2 src · Proceed?"), (80, 24), True),
        (asking("rm -r ./b1 src · Proceed?", progress=1), (80, 24), True),
        (asking("rm -r ./b1 src · Proceed?", ("Left", "Right")), (80, 24), True),
        (asking("rm -r\n./b1 src · Proceed?", progress=1), (10, 24), False),
        (asking("rm -r ./… · Proceed?"), (10, 24), False),
        (asking("rm -r ./\nProceed?"), (8, 24), False),
        (asking("Proceed?"), (80, 4), False),
        (asking("rm -r ./b1 · Proceed?"), (60, 24), True),
    ],
)
def test_a_dialog_keeps_its_id_only_while_it_asks_the_same(second, size, is_another):
    scene = Scene().look(asking("rm -r ./b1 src · Proceed?"), size=(80, 24))
    before = dialog_id(scene)
    assert (dialog_id(scene.look(second, after=10, size=size)) != before) is is_another


@pytest.mark.parametrize(("between", "is_another"), [(Activity.BUSY, True), (Activity.UNKNOWN, False)])
def test_a_screen_that_is_being_drawn_again_ends_no_dialog(between, is_another):
    scene = Scene().look(asking("ls"))
    before = dialog_id(scene)
    scene.look(ParsedScreen(between), after=1).look(asking("ls"), after=1)
    assert (dialog_id(scene) != before) is is_another


def test_a_transcript_that_is_behind_the_screen_makes_no_further_dialog():
    scene = Scene()
    scene.read(scene.prompt("go"), ToolCall("c1", scene.now, "Bash", "ls")).look(asking("ls"))
    first = dialog_id(scene)
    second = dialog_id(scene.look(asking("pwd")))
    assert first != second == dialog_id(scene.read(ToolCall("c2", scene.now, "Bash", "pwd")))


def test_the_question_is_about_the_call_on_the_screen():
    scene = Scene()
    calls = ToolCall("c1", scene.now, "Bash", "rm -r src"), ToolCall("c2", scene.now, "Bash", "ls")
    scene.read(scene.prompt("go"), *calls).look(asking("rm -r src · Proceed?"))
    assert pane_of(scene).dialog.question == "rm -r src · Proceed?"


def test_the_output_of_one_call_does_not_replace_the_dialog_of_the_next():
    scene = Scene()
    calls = ToolCall("c1", scene.now, "Bash", "make"), ToolCall("c2", scene.now, "Bash", "ls")
    scene.read(scene.prompt("go"), *calls).look(asking("make"))
    second = dialog_id(scene.look(asking("ls")))
    assert dialog_id(scene.look(asking("ls", progress=1), after=5)) == second


def test_a_question_may_go_out_of_view_but_one_that_comes_into_view_is_news():
    hidden = ParsedScreen(Activity.DIALOG, "Action Required", hides_question=True, progress=1)
    scene = Scene()
    ids = [dialog_id(scene.look(parsed, after=5)) for parsed in (hidden, asking("ls"), hidden, asking("ls"))]
    assert ids[0] != ids[1] == ids[2] == ids[3]


def test_a_dialog_outlasts_the_blank_screen_of_a_resize_only_for_a_moment():
    scene = Scene().look(asking("ls"), size=(80, 24))
    before = pane_of(scene).dialog
    blank = pane_of(scene.look(ParsedScreen(), after=5, size=(60, 24)))
    assert (blank.state, blank.dialog) == ("needs_input", before)
    assert pane_of(scene.look(after=5)).dialog is None
