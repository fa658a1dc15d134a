"""Which screen is a sent turn's receipt, and which reply on a screen is a turn's own."""

import pytest

from fleetview.core.model.inputs import AbandonPrompt, Reloaded
from fleetview.core.model.observation import TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from tests.core.scene import LIMIT, OVERLOADED, Scene, busy, ready

EARLIER = ready("earlier", reply="Old answer.")


@pytest.fixture
def scene():
    return Scene(TranscriptStatus.NONE).look(EARLIER)


@pytest.mark.parametrize("between", [ParsedScreen(progress=1), ready("earlier", progress=1), busy("earlier")])
def test_a_sent_turn_never_gets_the_reply_that_was_there_before(scene, between):
    scene.send("fix it")
    scene.look(between, after=0.1).hold(2, busy("earlier", "fix it", earlier_reply="Old answer.", progress=2))
    scene.hold(2, ready("earlier", "fix it", reply="Fixed.", progress=3))
    assert [(turn.answer, turn.source) for turn in scene.turns] == [("Fixed.", "screen")]


def test_a_flicker_is_no_receipt(scene):
    scene.send("fix it")
    scene.look(ParsedScreen(progress=1), after=0.1).hold(40, EARLIER)
    assert (scene.outcomes, scene.turn.diagnostics) == (["backend_error"], ("PROMPT_NOT_TAKEN",))


@pytest.mark.parametrize("prompts", [(), ("earlier", "[Pasted text]")])
def test_a_sent_prompt_that_has_scrolled_away_or_is_drawn_in_other_words_gets_its_reply(scene, prompts):
    scene.send("fix it")
    scene.look(after=0.1).hold(2, ready(*prompts, reply="Fixed.", progress=1))
    assert (scene.turn.answer, scene.turn.diagnostics) == ("Fixed.", ())


def test_a_prompt_that_stood_there_before_the_sent_one_is_no_receipt(scene):
    scene.look(ready("unseen", reply="Not yours.", progress=1)).send("fix it")
    assert scene.hold(40).outcomes == ["backend_error"]


def test_a_sent_prompt_that_meets_the_same_limit_again_has_a_notice_of_its_own(scene):
    scene.hold(1, ready("earlier", "first", fault=LIMIT)).look(after=5).send("fix it")
    seen_at = scene.now + 5
    scene.look(ready("first", "fix it", fault=LIMIT), after=5).hold(1)
    assert (scene.outcomes, scene.turn.settled_at) == (["backend_exhausted"] * 2, seen_at)


def test_a_limit_is_confirmed_although_the_last_turn_ended_in_the_future(scene):
    scene.look(busy("fix it")).hold(2, ready("fix it", reply="Fixed.")).look(after=-3600)
    assert scene.hold(1, ready("fix it", "next", fault=LIMIT)).outcomes == ["completed", "backend_exhausted"]


def test_a_repeated_prompt_whose_first_copy_has_scrolled_away_gets_its_reply(scene):
    scene.send("earlier")
    assert scene.look(after=0.1).hold(2, ready("earlier", reply="Again.", progress=1)).turn.answer == "Again."


def test_any_change_is_the_receipt_of_a_program_whose_screen_is_unknown(scene):
    scene.send("fix it")
    assert scene.look(ParsedScreen(progress=1), after=0.1, is_generic=True).turn.phase == "running"


def test_a_sent_turn_does_not_get_the_reply_to_a_prompt_below_its_own(scene):
    scene.send("fix it")
    scene.look(after=0.1).hold(40, ready("earlier", "fix it", "later", reply="Not yours.", progress=1))
    assert (scene.outcomes, scene.turn.diagnostics[0]) == (["empty_result"], "ANOTHER_PROMPT_SHOWN")


@pytest.mark.parametrize(("joins", "answer"), [(False, None), (True, "Done.")])
def test_a_turn_whose_prompt_has_scrolled_away_gets_the_reply_to_another_only_if_that_steered_it(scene, joins, answer):
    scene.look(busy("fix it")).look(busy("later", joins=joins)).hold(40, ready("later", reply="Done."))
    assert [turn.answer for turn in scene.turns] == [answer]


def test_scrolling_up_and_down_during_a_turn_gives_it_its_own_reply(scene):
    below = busy("earlier", "fix it", earlier_reply="Old answer.")
    scene.look(below).look(busy("earlier")).look(below).hold(2, ready("earlier", "fix it", reply="Fixed."))
    assert [turn.answer for turn in scene.turns] == ["Fixed."]


def test_a_turn_that_opened_with_no_prompt_in_view_takes_the_first_that_shows(scene):
    turn = scene.look(busy()).look(busy("fix it")).turn
    assert (turn.prompt, turn.source, turn.diagnostics) == ("fix it", "screen", ())


def test_a_bound_agent_gets_a_moment_to_record_a_prompt_before_an_error_counts_as_refusal():
    scene = Scene().look(ready())
    scene.send("fix it")
    assert scene.hold(2.5, ready("fix it", fault=OVERLOADED)).outcomes == ["open"]
    assert (scene.hold(1).outcomes, scene.turn.diagnostics) == (["backend_error"], ("PROMPT_NOT_TAKEN",))


def test_a_prompt_that_is_answered_with_a_limit_was_taken(scene):
    scene.send("fix it")
    scene.hold(1, ready("earlier", "fix it", fault=LIMIT))
    assert (scene.outcomes, scene.turn.diagnostics, scene.turn.source) == (["backend_exhausted"], (), "screen")


def test_a_sent_turn_gets_a_whole_grace_period_however_long_the_pane_was_idle():
    scene = Scene().hold(100, ready())
    scene.send("fix it")
    assert scene.hold(29).outcomes == ["open"]
    assert "no sign of taking the prompt" in scene.hold(1).turn.error


def test_a_prompt_that_could_not_be_typed_fails_its_turn(scene):
    turn = scene.send("fix it")
    scene.step(AbandonPrompt(scene.now + 1, turn.id))
    assert (scene.outcomes, scene.turn.diagnostics) == (["backend_error"], ("PROMPT_NOT_TAKEN",))
    assert scene.turn.settled_at == scene.now + 1


def test_a_turn_that_another_process_has_sent_becomes_the_latest_and_counts_as_progress(scene):
    scene.look(busy("fix it")).hold(2, ready("fix it", reply="Fixed.")).look(after=1000)
    watchers_state = scene.turn_state
    sent = scene.send("next")
    scene.turn_state = watchers_state
    scene.step(Reloaded(tuple(scene.turns)))
    assert (scene.turn_state.latest, scene.state) == (sent, "working")
