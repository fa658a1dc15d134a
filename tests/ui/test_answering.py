"""One key answers a question, but only the one that the operator has had in front of them."""

import random

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import State
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.view import Dialog
from fleetview.ui.answer_guard import AnswerGuard
from tests.ui import sample
from tests.ui.driving import Operator, key_event

SECOND = Dialog("d2", "Push to main?", ("Yes", "No"))
LONG = Dialog("d3", "\n".join(f"line {number}" for number in range(40)), ("Yes", "No"))


def block(operator, pane_id, dialog):
    operator.fleet.change(pane_id, state=State.NEEDS_INPUT, needs_operator=True, dialog=dialog)
    return operator.look()


@pytest.mark.parametrize("size", [(200, 50), (80, 24)])
@pytest.mark.parametrize("view", ["1", "w", "z", "v"])
@pytest.mark.parametrize(("key", "choice"), [("Y", "yes"), ("D", "no")])
def test_one_key_answers_the_question_that_is_shown(size, view, key, choice):
    operator = Operator(size=size).press(view)
    assert "1. Yes    2. Yes, and don't ask again    3. No" in operator.screen
    assert operator.wait(1).press(key).fleet.calls == [("answer", "%1", choice, "d1")]


def test_another_choice_goes_by_its_number_and_no_key_after_it_reaches_the_agent(operator):
    operator.wait(1).press("#", "7", "2", "2", "enter", "y")
    assert operator.fleet.calls == [("answer", "%1", "2", "d1")]


def test_a_question_is_answered_once_unless_the_answer_was_refused(operator):
    operator.fleet.refusal = FleetviewError("the screen has changed")
    assert "Could not answer docs: the screen has changed" in operator.wait(1).press("Y").screen
    operator.fleet.refusal = None
    assert operator.press("D").wait(1).press("Y").fleet.calls == [("answer", "%1", "no", "d1")]


def test_a_key_that_is_held_down_never_answers_the_next_question(operator):
    operator.wait(1).press("Y")
    block(operator, "%1", SECOND)
    for _ in range(6):
        operator.wait(0.5).press("Y")
    assert len(operator.fleet.calls) == 1
    assert operator.wait(1).press("Y").fleet.calls[1:] == [("answer", "%1", "yes", "d2")]


@pytest.mark.parametrize("keys", ["Y n Y", "Y n D", "Y n # 1", "Y n # y", "Y n : a p p r o v e enter"])
def test_keys_typed_ahead_never_answer_the_next_agent(operator, keys):
    block(operator, "%9", SECOND).wait(1).send(*map(key_event, keys.split()))
    assert operator.fleet.calls == [("answer", "%1", "yes", "d1")]
    assert "before" in operator.screen


def test_a_question_that_replaces_another_just_before_the_key_is_not_answered(operator):
    assert block(operator.wait(5), "%1", SECOND).press("Y").fleet.calls == []


def test_a_question_that_came_behind_a_dialog_has_not_been_seen(operator):
    block(operator.press("?"), "%1", SECOND).wait(5)
    assert operator.press("escape", "Y").fleet.calls == []


def test_the_dialog_answers_the_question_that_it_shows_and_not_a_later_one(operator):
    block(operator.press("#"), "%1", SECOND).wait(5)
    assert operator.press("1").fleet.calls == [("answer", "%1", "1", "d1")]


def test_a_question_that_does_not_fit_is_opened_and_not_answered():
    operator = block(Operator(size=(80, 24)), "%1", LONG).wait(1)
    assert "# read all" in operator.screen
    assert operator.press("Y", "y").fleet.calls == []
    assert "line 39" in operator.press("G").screen
    assert operator.wait(1).press("y").fleet.calls == [("answer", "%1", "yes", "d3")]


@pytest.mark.parametrize("choices", [4, 9])
def test_long_choices_are_cut_so_that_one_key_still_answers_on_a_small_terminal(choices):
    dialog = Dialog("d4", "word " * 40, ("Yes, and never ask again " * 5,) * choices)
    operator = block(Operator(size=(80, 24)), "%1", dialog).wait(1)
    assert f"{choices}. Yes" in operator.screen
    assert operator.press("Y").fleet.calls == [("answer", "%1", "yes", "d4")]


def test_marks_do_not_widen_an_answer(operator):
    block(operator, "%9", SECOND).press("*").wait(1)
    assert operator.press("Y").fleet.calls == [("answer", "%1", "yes", "d1")]


def test_the_palette_can_approve_what_has_been_read(operator):
    assert operator.wait(1).press(":").write("approve").press("enter").fleet.calls == [("answer", "%1", "yes", "d1")]


def test_a_read_only_console_shows_the_question_and_no_keys_for_it():
    screen = Operator(read_only=True).screen
    assert "docs asks" in screen
    assert "Y approve" not in screen


def test_an_agent_with_no_question_is_not_answered(operator):
    assert "web asks nothing" in operator.select("web").wait(1).press("Y").screen
    assert operator.fleet.calls == []


@pytest.mark.parametrize("seed", range(50))
def test_a_held_key_answers_at_most_once_whenever_questions_come(seed):
    chance = random.Random(seed)
    guard = AnswerGuard()
    presses = [2.0, 2.0 + chance.uniform(0.2, 0.66)]
    while presses[-1] < 8:
        presses.append(presses[-1] + chance.uniform(0.02, 0.1))
    questions = [0.0, *(chance.uniform(2.01, 8) for _ in range(4))]
    answered = []
    pane = None
    for at, is_press in sorted([*((at, True) for at in presses), *((at, False) for at in questions)]):
        if is_press:
            guard.note_input("Y", at)
            if guard.is_reply_to(pane):
                answered.append(at)
        else:
            pane = replace(sample.PANES[0], dialog=Dialog(str(at), "?"))
            guard.clock = lambda at=at: at
            guard.note_drawn(pane)
    assert answered == [2.0]
