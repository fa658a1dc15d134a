"""Transcripts that are read again, that have lost rows, that are bound late, or whose clock was set back."""

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome
from fleetview.core.model.inputs import Reloaded
from fleetview.core.model.observation import TranscriptStatus
from fleetview.core.model.records import AutoResume, Gap, Step, SubagentUpdate, Text
from fleetview.core.model.values import Subagent
from tests.core.scene import LIMIT, START, Scene, busy, ready

BOUND = TranscriptStatus.BOUND


@pytest.fixture
def scene():
    return Scene().look(ready())


def delegation(scene):
    return SubagentUpdate(scene.now, Subagent("child", awaited=True))


def report(scene, **fields):
    ended = SubagentUpdate(scene.now, Subagent("child", outcome=Outcome.COMPLETED))
    return ended, AutoResume("notice", scene.now, "it has ended", "child", **fields)


def test_a_subagents_report_that_is_read_again_is_no_turn_and_ends_none(scene):
    records = [scene.prompt(), delegation(scene), *scene.says("Waiting."), scene.stop()]
    records += [*report(scene), *scene.says("Done."), scene.stop(), scene.prompt("next")]
    scene.read(*records).read(*records)
    assert [(turn.outcome, turn.answer) for turn in scene.turns] == [("completed", "Done."), ("open", None)]


def test_a_report_that_comes_after_its_parent_has_settled_is_a_turn_of_its_own(scene):
    scene.read(scene.prompt(), SubagentUpdate(scene.now, Subagent("child")), *scene.says("Started."), scene.stop())
    scene.look(after=5).read(*report(scene), *scene.says("Done."), scene.stop())
    assert [(turn.prompt, turn.answer) for turn in scene.turns] == [("fix it", "Started."), ("it has ended", "Done.")]


def test_a_report_that_another_turn_absorbs_completes_its_parent(scene):
    scene.read(scene.prompt(), delegation(scene), *scene.says("Started."), scene.stop(), scene.prompt("next"))
    scene.read(*report(scene, absorbed=True))
    assert [(turn.outcome, turn.answer) for turn in scene.turns] == [("completed", "Started."), ("open", None)]


def test_a_limit_that_only_the_screen_has_is_not_counted_again_after_a_rereading(scene):
    records = [scene.prompt("first"), scene.stop()]
    scene.read(*records).look(after=5).hold(2, ready("first", "second", fault=LIMIT))
    scene.read(*records).hold(2)
    assert scene.outcomes == ["empty_result", "backend_exhausted"]


def test_a_turn_that_a_report_has_woken_can_meet_a_limit_that_only_the_screen_has(scene):
    scene.read(scene.prompt("first"), delegation(scene), *scene.says("Waiting."), scene.stop())
    scene.read(scene.prompt("second"), *scene.says("Done."), scene.stop(), *report(scene))
    scene.hold(5, ready("first", "second", fault=LIMIT))
    assert (scene.outcomes, scene.state) == (["backend_exhausted", "completed"], "exhausted")


def test_output_before_a_limit_is_never_work_that_resumed_although_the_clock_was_set_back(scene):
    records = [scene.prompt(), Text("early", scene.now + 50, "Looking."), scene.stop(fault=LIMIT)]
    assert scene.read(*records).read(*records).outcomes == ["backend_exhausted"]
    scene.look(after=60).read(*scene.says("Resumed."), scene.stop())
    assert (scene.outcomes, scene.turn.prompt) == (["backend_exhausted", "completed"], "fix it")


def test_an_open_turn_that_is_read_again_is_counted_once(scene):
    records = [scene.prompt(), *scene.says("Looking."), scene.prompt("and this", steering=True)]
    turn = scene.read(*records).read(*records).turn
    assert (turn.steps, turn.tokens, turn.steers) == (1, 10, 1)


def test_a_turn_stays_after_the_one_before_it_when_the_clock_is_set_back(scene):
    scene.read(scene.prompt(), *scene.says("One."))
    scene.look(after=10).read(scene.stop())
    scene.look(after=-100).read(scene.prompt("second")).look(after=1).read(scene.prompt("third"))
    first, second, third = scene.turns
    assert first.clock_offset == 0
    assert second.clock_offset == pytest.approx(100.001, abs=1e-4)
    assert third.started_at + third.clock_offset > second.started_at + second.clock_offset


def test_a_dead_agent_claims_no_turn_of_the_process_that_took_its_transcript_over(scene):
    scene.read(scene.prompt())
    scene.taken_over_at = START + 5
    scene.look(after=5).read(scene.prompt("next"), *scene.says("Done."), scene.stop())
    assert [(turn.outcome, turn.source, turn.late_answer) for turn in scene.turns] == [
        ("worker_exited", "process", None)
    ]


def test_a_turn_from_before_the_process_lost_its_worker_when_a_later_one_opens(scene):
    scene.read(replace(scene.prompt("old"), at=START - 500), scene.prompt("new"))
    assert scene.outcomes == ["worker_exited", "open"]


# Lost rows


def test_output_after_lost_rows_is_not_the_earlier_turns(scene):
    scene.read(scene.prompt(), Gap("gap"), *scene.says("Done."), scene.stop())
    assert [(turn.prompt, turn.outcome, turn.diagnostics) for turn in scene.turns] == [
        ("fix it", "interrupted", ("TRANSCRIPT_GAP",)),
        ("", "completed", ("TRANSCRIPT_GAP",)),
    ]


def test_an_end_after_lost_rows_does_not_make_earlier_text_the_answer(scene):
    scene.read(scene.prompt(), *scene.says("Looking."), Gap("gap"), scene.stop())
    assert (scene.outcomes, scene.turn.diagnostics) == (["empty_result"], ("TRANSCRIPT_GAP", "EMPTY_RESULT"))


@pytest.mark.parametrize("proof", ["its tool's result", "its step"])
def test_a_turn_goes_on_after_lost_rows_that_it_is_proven_to_have_outlived(scene, proof):
    step = Step("step", scene.now)
    call, result = scene.uses_tool()
    scene.read(scene.prompt(), step, call, Gap("gap"), step if proof == "its step" else result)
    assert scene.read(*scene.says("Done."), scene.stop()).outcomes == ["completed"]


@pytest.mark.parametrize(
    ("truncations", "on_screen", "turns"),
    [([True], "fix it", 1), ([True], "other", 2), ([False], "fix it", 2), ([True, False, True], "fix it", 2)],
)
def test_a_turn_outlives_an_emptied_file_while_its_prompt_is_the_screens_last(scene, truncations, on_screen, turns):
    gaps = [Gap("gap", truncated=truncated) for truncated in truncations]
    scene.read(scene.prompt()).look(busy(on_screen), records=[*gaps, *scene.says("Done."), scene.stop()])
    assert len(scene.turns) == turns


def test_lost_rows_that_a_turn_outlived_open_no_turn_when_they_are_read_again(scene):
    call, result = scene.uses_tool()
    records = [scene.prompt(), call, Gap("gap"), result, *scene.says("Done."), scene.stop(), scene.prompt("next")]
    assert scene.read(*records).read(*records).outcomes == ["completed", "open"]


def test_a_gap_that_opened_a_turn_keeps_it_when_it_is_read_again_behind_another(scene):
    records = [Gap("first"), *scene.says("Done."), scene.stop(), Gap("second")]
    assert scene.read(*records).read(*records).outcomes == ["completed"]


def test_a_subagent_that_starts_after_lost_rows_brings_the_earlier_turn_no_answer(scene):
    scene.read(scene.prompt(), Gap("gap"), scene.uses_tool()[1], delegation(scene), *scene.says("Wait."), scene.stop())
    scene.read(*report(scene), *scene.says("Done."), scene.stop())
    assert [(turn.prompt, turn.answer) for turn in scene.turns] == [("fix it", None), ("", "Done.")]


@pytest.mark.parametrize("was_overtaken", [False, True])
def test_a_sent_turn_takes_the_output_of_a_lost_prompt_unless_another_prompt_came_between(scene, was_overtaken):
    scene.send("mine")
    scene.look(after=1)
    if was_overtaken:
        scene.read(scene.prompt("other"))
    scene.read(Gap("gap"), *scene.says("Done."), scene.stop())
    assert scene.turns[0].answer == (None if was_overtaken else "Done.")


# Adoption


def test_a_turn_that_was_first_seen_long_after_its_prompt_is_adopted():
    scene = Scene(TranscriptStatus.AWAITED)
    prompt = scene.prompt()
    scene.look(busy("fix it"), after=300).look(records=[prompt], transcript=BOUND)
    assert [(turn.key, turn.started_at, turn.source) for turn in scene.turns] == [
        (f"claude:p1:{START}", START, "transcript")
    ]


def test_a_turn_from_the_screen_takes_no_output_from_before_it_whose_prompt_was_lost():
    scene = Scene(TranscriptStatus.AWAITED)
    earlier = [Gap("gap"), *scene.says("Earlier."), scene.stop()]
    scene.look(busy("fix it"), after=10).look(records=earlier, transcript=BOUND)
    assert (scene.turns[0].prompt, scene.turns[0].outcome) == ("fix it", "open")


@pytest.mark.parametrize(
    ("text", "seconds", "turns"), [("fix it", -1, 1), ("other", -1, 2), ("fix it", -200, 2), ("fix it", 100, 2)]
)
def test_a_settled_turn_is_adopted_only_by_the_same_prompt_at_about_the_same_time(text, seconds, turns):
    scene = Scene(TranscriptStatus.NONE).look(busy("fix it")).hold(2, ready("fix it", reply="Done."))
    prompt = replace(scene.prompt(text), at=START + seconds)
    assert len(scene.look(after=100, records=[prompt], transcript=BOUND).turns) == turns


def test_a_sent_turn_is_not_adopted_by_the_same_prompt_from_before_it(scene):
    earlier = scene.prompt("go on")
    scene.look(after=10).send("go on")
    assert [turn.phase for turn in scene.read(earlier).turns] == ["sent", "running"]


def test_a_turn_that_no_record_adopts_is_not_scraped_once_a_transcript_is_bound():
    scene = Scene(TranscriptStatus.AWAITED).look(busy("fix it")).look(transcript=BOUND)
    assert scene.hold(40, ready("fix it", reply="Done.")).outcomes == ["empty_result"]


def test_reloading_does_not_make_a_sent_turn_the_latest_after_a_later_prompt(scene):
    scene.send("mine")
    scene.look(after=1).read(scene.prompt("other")).step(Reloaded(tuple(scene.turns)))
    assert scene.turn_state.latest.prompt == "other"
