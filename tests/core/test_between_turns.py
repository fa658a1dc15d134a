"""What a pane shows of changes that no turn records: another model, a cleared conversation, work in the background."""

import pytest

from fleetview.core.model.records import Note, Step, Text
from fleetview.core.status.remarks import remarks
from tests.core.scene import LIMIT, OVERLOADED, Scene, busy, pane_of, ready

PROMPT = "drop the old tables of the shop"
ANSWER = "The old tables have all been dropped."


def answered(model="claude-opus-5-6"):
    scene = Scene()
    scene.read(scene.prompt(PROMPT), Step("m", scene.now, model, 10), Text("m", scene.now, ANSWER), scene.stop())
    return scene.look(ready("hello", PROMPT, reply=ANSWER))


@pytest.mark.parametrize(
    "screen",
    [ready(is_empty=True), ready("hello", reply="Hi!"), ready(draft=PROMPT)],
    ids=["cleared", "rewound", "rewound-in-a-small-pane"],
)
def test_an_answer_that_was_undone_is_not_shown(screen):
    scene = answered()
    assert (pane_of(scene).reason, pane_of(scene).unread) == (ANSWER, True)
    pane = pane_of(scene.look(screen))
    assert (pane.state, pane.reason, pane.unread) == ("idle", "cleared or rewound since its last turn", False)
    assert (pane.is_undone, pane.turn.answer) == (True, ANSWER)


@pytest.mark.parametrize(
    "screen",
    [
        ready(),
        ready("hello", reply="Hi!", may_be_scrolled=True),
        ready("[Pasted text #1]", reply=ANSWER),
        ready(PROMPT, reply="a table"),
        ready(reply=ANSWER, draft=PROMPT),
    ],
    ids=["nothing-in-view", "scrolled", "a-pasted-prompt", "an-answer-drawn-otherwise", "a-recalled-prompt"],
)
def test_an_answer_that_is_only_hard_to_see_stays(screen):
    assert pane_of(answered().look(screen)).reason == ANSWER


@pytest.mark.parametrize(("fault", "state"), [(OVERLOADED, "idle"), (LIMIT, "exhausted")])
def test_a_new_conversation_leaves_an_error_behind_but_not_a_limit(fault, state):
    scene = Scene().look(session_id="old")
    assert scene.read(scene.prompt(PROMPT), scene.stop(fault=fault)).state != "idle"
    assert scene.look(session_id="new").state == state


@pytest.mark.parametrize(
    ("recorded", "on_screen", "shown"),
    [
        ("claude-opus-5-6", "Sonnet 5.6", "Sonnet 5.6"),
        ("gpt-5", "gpt-5-mini", "gpt-5-mini"),
        ("claude-opus-5-6", "Opus 5.6", "claude-opus-5-6"),
        ("claude-sonnet-4-5-20250929", "Claude Sonnet 4.5 (latest)", "claude-sonnet-4-5-20250929"),
        ("gpt-6.3-astra", "GPT-6.3-Astra", "gpt-6.3-astra"),
    ],
)
def test_a_newly_chosen_model_shows_before_it_has_answered(recorded, on_screen, shown):
    assert pane_of(answered(recorded).look(ready(PROMPT, reply=ANSWER, next_model=on_screen))).model == shown


def test_a_recorded_choice_of_model_needs_no_screen():
    scene = answered()
    assert pane_of(scene.read(Note(scene.now, "Model set to Haiku 5.5", "Haiku 5.5"))).model == "Haiku 5.5"


def test_a_fork_keeps_its_last_answer():
    scene = Scene().look(session_id="old")
    scene.read(scene.prompt(PROMPT), *scene.says(ANSWER), scene.stop())
    assert pane_of(scene.look(ready(PROMPT, reply=ANSWER), session_id="new")).reason == ANSWER


def test_background_work_shows_once_the_turn_is_over_and_queued_prompts_before():
    scene = answered().look(ready(PROMPT, reply=ANSWER, background="1 shell"))
    assert (pane_of(scene).background, remarks(pane_of(scene))) == ("1 shell", ["1 shell still running"])
    scene.read(scene.prompt("next")).look(busy("next", background="1 shell", queued=("docs", "tests")))
    assert (pane_of(scene).queued, remarks(pane_of(scene))) == (("docs", "tests"), ["2 queued"])
