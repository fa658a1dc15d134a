"""Turns, limits and errors that only the screen shows."""

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.observation import ProcessStatus, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending
from fleetview.core.model.turn_state import TurnPointers, TurnState
from fleetview.core.model.values import Fault
from tests.core.scene import LIMIT, OVERLOADED, TEMPLATE, Scene, busy, ready


@pytest.fixture
def scene():
    return Scene(TranscriptStatus.NONE)


def test_an_old_answer_is_no_turn_and_an_unknown_screen_is_not_idle(scene):
    assert (scene.hold(5, ready("hi", reply="Hello.")).outcomes, scene.state) == ([], "idle")
    assert scene.look(ParsedScreen()).state == "unknown"


def test_work_opens_a_turn_that_its_reply_completes_once_the_screen_is_still(scene):
    scene.look(busy("fix it")).look(ready("fix it", reply="Half"), after=1)
    scene.look(ready("fix it", reply="Half of it", progress=1), after=0.9).look(after=0.9)
    assert scene.outcomes == ["open"]
    scene.hold(2, ready("fix it", reply="All of it.", progress=2))
    assert (scene.outcomes, scene.turn.answer, scene.turn.source) == (["completed"], "All of it.", "screen")


def test_work_that_leaves_no_reply_is_empty(scene):
    assert scene.look(busy("fix it")).hold(2, ready("fix it")).outcomes == ["empty_result"]


def test_a_turn_that_fits_between_two_looks_counts_and_so_does_a_repeat(scene):
    scene.look(ready("one", reply="1")).hold(2, ready("one", "two", reply="2", ending=Ending.FINISHED))
    scene.hold(2, ready("one", "two", "two", reply="2 again", ending=Ending.FINISHED))
    assert [turn.answer for turn in scene.turns] == ["2", "2 again"]


def test_scrolling_back_and_forth_makes_no_turn(scene):
    scene.look(ready("one", "two", reply="2"))
    scene.hold(2, ready("one", reply="1", ending=Ending.FINISHED)).hold(2, ready("one", "two", reply="2"))
    assert scene.outcomes == []


def test_a_transcript_that_may_yet_be_bound_gets_the_grace_period_and_adopts_the_turn():
    scene = Scene(TranscriptStatus.AWAITED).look(busy("fix it"))
    prompt = scene.prompt("fix it")
    assert scene.hold(29, ready("fix it", reply="Scraped")).outcomes == ["open"]
    scene.look(transcript=TranscriptStatus.BOUND).read(prompt, *scene.says("**Recorded**"), scene.stop())
    assert (scene.outcomes, scene.turn.answer, scene.turn.source) == (["completed"], "**Recorded**", "transcript")


def test_a_limit_needs_a_second_look_and_then_carries_the_panes_text(scene):
    scene.look(ready("fix it", fault=LIMIT), rows=("╭──╮", "> fix it", LIMIT.text))
    assert (scene.state, scene.outcomes) == ("exhausted", [])
    scene.look(after=0.3, is_fresh=False)
    assert scene.outcomes == []
    scene.look(after=0.3, is_fresh=True)
    assert (scene.outcomes, scene.turn.partial) == (["backend_exhausted"], f"╭──╮\n> fix it\n{LIMIT.text}")


def test_a_limit_that_flashes_by_is_no_turn(scene):
    assert scene.look(ready("fix it", fault=LIMIT)).hold(5, ready("fix it")).outcomes == []


def test_one_notice_fails_one_turn_however_it_is_redrawn(scene):
    scene.hold(1, ready("fix it", fault=LIMIT)).hold(1, ParsedScreen()).hold(1, ready("fix it", "/status"))
    scene.hold(1, ParsedScreen(Activity.DIALOG, fault=Fault(Cause.SPENT, "Stop and wait for limit to reset")))
    assert scene.hold(1, ready("earlier", "fix it", fault=LIMIT)).outcomes == ["backend_exhausted"]


def test_the_same_notice_under_a_new_prompt_is_a_new_failure(scene):
    scene.hold(1, ready("fix it", fault=LIMIT)).hold(1, ready("fix it", "try again", fault=LIMIT))
    assert scene.outcomes == ["backend_exhausted"] * 2
    assert scene.turn.settled_at > scene.turns[0].settled_at


def test_a_notice_that_a_resumed_conversation_draws_again_is_history(scene):
    scene.look(ready(), is_resumed=True).hold(2, ready("fix it", fault=LIMIT))
    assert (scene.outcomes, scene.state) == ([], "idle")
    assert scene.hold(2, ready("fix it", "go on", fault=LIMIT)).outcomes == ["backend_exhausted"]


def test_no_second_turn_opens_for_work_that_an_operator_has_settled(scene):
    scene.look(busy("fix it"))
    scene.force()
    assert scene.hold(5).outcomes == ["failed"]
    assert scene.look(ready("fix it")).look(busy("fix it")).outcomes == ["failed", "open"]


@pytest.fixture
def answered():
    scene = Scene()
    scene.lose_screen()
    return scene.read(scene.prompt(), *scene.says(f"It prints:\n{LIMIT.text} for the day"), scene.stop())


def test_a_notice_does_not_count_when_the_transcript_has_an_answer_after_it(answered):
    answered.hold(2, ready("fix it", fault=Fault(Cause.SPENT, "Credit balance is too low")))
    assert (answered.outcomes, answered.state) == (["completed"], "idle")


def test_a_notice_does_not_count_when_the_model_wrote_it(answered):
    answered.look(ready("fix it")).hold(
        2, ready("fix it", fault=Fault(Cause.SPENT, f"It prints: {LIMIT.text} for the day"))
    )
    assert answered.outcomes == ["completed"]


def test_a_prompt_that_is_refused_without_a_record_is_an_error(answered):
    answered.look(ready("fix it")).hold(2, ready("fix it", "next", fault=OVERLOADED))
    assert (answered.outcomes, answered.turn.prompt) == (["completed", "backend_error"], "next")


def test_a_recorded_failure_and_its_notice_are_one_turn():
    scene = Scene().look(ready())
    scene.read(scene.prompt("a long paste"), scene.stop(fault=LIMIT)).hold(3, ready("[Pasted text #1]", fault=LIMIT))
    assert scene.outcomes == ["backend_exhausted"]


def test_an_interrupted_turn_is_not_completed_by_what_it_had_said(scene):
    scene.look(busy("fix it")).hold(0.4, ready("fix it", reply="Half", ending=Ending.INTERRUPTED))
    assert (scene.outcomes, scene.turn.answer, scene.turn.partial) == (["interrupted"], None, "Half")


@pytest.mark.parametrize("before", [(), ("fix it",)])
def test_a_prompt_that_comes_into_view_is_no_new_turn(scene, before):
    scene.hold(1, ready(*before, fault=LIMIT)).look(ready("fix it", "fix it", fault=LIMIT), size=(200, 90))
    assert scene.hold(1).outcomes == ["backend_exhausted"]


def test_a_limit_after_an_error_is_news_even_with_no_new_prompt(scene):
    scene.hold(1, ready("fix it", fault=OVERLOADED)).hold(1, ready("fix it", fault=LIMIT))
    assert scene.outcomes == ["backend_error", "backend_exhausted"]


def test_prompts_that_differ_in_one_character_are_two_turns(scene):
    one, two = (f"Fix the failing test in tests/test_parser_{number}.py" for number in (1, 2))
    scene.look(ready()).hold(2, ready(one, reply="1")).hold(2, ready(one, two, reply="2"))
    assert [turn.answer for turn in scene.turns] == ["1", "2"]


def test_a_limit_that_is_drawn_just_before_the_agent_exits_is_its_last_word(scene):
    scene.look(busy("fix it")).look(ready("fix it", fault=LIMIT), process=ProcessStatus.GONE)
    assert (scene.hold(1).outcomes, scene.state) == (["backend_exhausted"], "dead")


@pytest.mark.parametrize("fault", [LIMIT, OVERLOADED])
@pytest.mark.parametrize("transcript", [TranscriptStatus.BOUND, TranscriptStatus.NONE])
def test_an_old_notice_that_a_rewind_brings_back_is_history(transcript, fault):
    scene = Scene(transcript).look(ready())
    if transcript is TranscriptStatus.BOUND:
        scene.read(scene.prompt("first"), scene.stop(fault=fault)).read(
            scene.prompt("second"), *scene.says("2"), scene.stop()
        )
    else:
        scene.hold(1, ready("first", fault=fault))
    scene.hold(2, ready("first", "second", reply="2")).hold(3, ready("first", fault=fault))
    assert (scene.outcomes[1:], scene.state) == (["completed"], "idle")
    assert len(scene.hold(3, ready("second", "third", fault=fault)).outcomes) == 3


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"earlier_reply": "1"}, ["1", "2"]), ({}, [None, "2"]), ({"joins": True}, ["2"])],
    ids=["queued", "cut short", "steered"],
)
def test_a_turn_never_gets_the_answer_to_a_later_prompt(scene, fields, expected):
    scene.look(busy("one")).hold(2, ready("one", "two", reply="2", **fields))
    assert [turn.answer for turn in scene.turns] == expected


def test_a_turn_that_runs_in_another_panes_name_is_not_opened_again():
    scene = Scene(TranscriptStatus.AWAITED)
    foreign = replace(TEMPLATE, id="t9", key="known")
    scene.turn_state = TurnState(pointers=TurnPointers(latest="t9"), foreign_turn=foreign)
    assert (scene.hold(2, busy("fix it")).outcomes, scene.state) == ([], "working")


@pytest.mark.parametrize("above", [("first",), ()])
def test_a_prompt_that_is_taken_back_under_an_old_limit_was_interrupted(above):
    scene = Scene().look(ready())
    scene.read(scene.prompt("first"), scene.stop(fault=LIMIT)).hold(1, ready(*above, fault=LIMIT))
    scene.read(scene.prompt("retry")).look(busy(*above, "retry")).hold(5, ready(*above, fault=LIMIT, draft="retry"))
    assert (scene.hold(5, ready(*above, fault=LIMIT)).outcomes, scene.state) == (
        ["backend_exhausted", "interrupted"],
        "idle",
    )


def test_a_headless_run_that_leaves_nothing_is_no_success(scene):
    assert scene.hold(1, ParsedScreen()).look(headless=True).outcomes == []
    assert scene.look(process=ProcessStatus.GONE).hold(1).outcomes == ["worker_exited"]


def test_any_other_program_is_working_while_its_screen_changes_and_never_idle_for_silence(scene):
    assert scene.look(ParsedScreen(), is_generic=True).state == "unknown"
    assert [scene.look(ParsedScreen(progress=1), after=1).state, scene.hold(6).state] == ["working", "unknown"]
