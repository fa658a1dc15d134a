"""Turns that a transcript records."""

import random

import pytest

from fleetview.core.model.enums import Activity, Cause, Outcome
from fleetview.core.model.observation import ProcessStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import AutoResume, Ending, Prompt, Stop, SubagentUpdate, Text
from fleetview.core.model.values import Fault, Subagent
from fleetview.core.nudge import NUDGE
from tests.core.scene import LIMIT, OVERLOADED, Scene, busy, ready


@pytest.fixture
def scene():
    started = Scene().look(ready())
    return started.read(started.prompt()).look(busy("fix it"))


def test_interim_text_completes_nothing_however_idle_the_screen_looks(scene):
    scene.read(*scene.says("Let me look."), *scene.uses_tool()).hold(20, ready("fix it", reply="Let me look."))
    assert (scene.outcomes, scene.state) == (["open"], "working")

    scene.read(*scene.says("Fixed."), scene.stop())
    assert (scene.turn.answer, scene.turn.partial, scene.turn.steps, scene.state) == ("Fixed.", None, 2, "idle")
    assert len(scene.settlements) == 1


def test_an_idle_pane_with_no_recorded_end_is_empty_and_its_screen_is_not_scraped(scene):
    scene.read(*scene.says("Let me look.")).hold(31, ready("fix it", reply="All done!"))
    assert (scene.turn.outcome, scene.turn.answer, scene.state) == ("empty_result", None, "error")
    assert scene.turn.diagnostics == ("final_response_missing",)

    scene.read(*scene.says("All done!"), scene.stop())
    assert (scene.outcomes, scene.turn.late_answer, scene.state) == (["empty_result"], "All done!", "idle")


def test_the_grace_period_does_not_run_while_there_is_no_news(scene):
    scene.look(ready("fix it"))
    scene.lose_screen()
    scene.look(after=100).look(ready("fix it"))
    assert scene.outcomes == ["open"]


@pytest.mark.parametrize(("text", "error"), [("529 Overloaded", "529 Overloaded"), ("", "opus")])
def test_the_last_error_wins_over_good_output(scene, text, error):
    scene.read(*scene.says("Half of it."), scene.stop(fault=Fault(Cause.OTHER, text)))
    assert (scene.turn.outcome, scene.turn.answer, scene.turn.partial) == ("backend_error", None, "Half of it.")
    assert error in scene.turn.error


def test_no_output_is_an_empty_result_that_names_the_model(scene):
    scene.read(*scene.says(" \n"), scene.stop())
    assert (scene.turn.outcome, scene.turn.diagnostics) == ("empty_result", ("EMPTY_RESULT",))
    assert "opus" in scene.turn.error


def test_a_partial_of_4000_characters_is_whole(scene):
    scene.read(*scene.says("x" * 4000), scene.stop(fault=OVERLOADED))
    assert scene.turn.partial == "x" * 4000


def test_a_longer_partial_keeps_its_beginning_and_says_where_the_rest_is(scene):
    scene.read(*scene.says("a" * 4000 + "z"), scene.stop(fault=OVERLOADED))
    kept, marker = scene.turn.partial.split("\n")
    assert kept == "a" * 4000
    assert "/t.jsonl" in marker


def test_an_error_that_is_being_retried_settles_nothing(scene):
    scene.read(scene.stop(final=False, fault=OVERLOADED)).hold(100, busy("fix it"))
    assert scene.outcomes == ["open"]
    scene.read(*scene.says("Fixed."), scene.stop(final=False)).hold(1, ready("fix it"))
    assert scene.turn.answer == "Fixed."


def test_text_before_a_retried_error_is_not_the_answer_of_an_empty_retry(scene):
    scene.read(*scene.says("Half"), scene.stop(final=False, fault=OVERLOADED), *scene.says(""), scene.stop())
    assert scene.outcomes == ["empty_result"]


def test_a_durable_answer_outlives_its_process(scene):
    scene.read(*scene.says("Fixed."), scene.stop(final=False)).look(process=ProcessStatus.GONE)
    assert (scene.turn.answer, scene.state) == ("Fixed.", "dead")


def test_a_death_with_no_answer_has_its_exit_status(scene):
    scene.read(*scene.says("Let me look."), *scene.uses_tool()).look(
        process=ProcessStatus.GONE, exit_status="signal SIGKILL"
    )
    assert (scene.turn.outcome, scene.turn.source, scene.turn.partial) == ("worker_exited", "process", "Let me look.")
    assert "SIGKILL" in scene.turn.error


def test_a_turn_goes_on_in_its_server_when_the_interface_dies(scene):
    scene.look(process=ProcessStatus.GONE, daemon_alive=True)
    assert (scene.outcomes, scene.state) == (["open"], "dead")


def test_a_ticking_spinner_is_not_progress_and_a_stalled_turn_stays_open(scene):
    assert scene.hold(599).state == "working"
    assert (scene.hold(2).state, scene.outcomes) == ("stalled", ["open"])
    assert scene.look(busy("fix it", progress=1)).state == "working"


def test_time_in_a_dialog_is_no_stall_and_its_reason_is_the_command(scene):
    dialog = ParsedScreen(Activity.DIALOG, "Proceed?", in_turn=True, dialog_text="Bash command rm -rf… Proceed?")
    scene.read(scene.uses_tool("rm -rf build")[0]).hold(900, dialog)
    assert (scene.state, scene.verdict.reason) == ("needs_input", "approve? Bash: rm -rf build")
    assert scene.look(busy("fix it")).state == "working"


def test_the_next_prompt_settles_a_turn_that_has_no_end(scene):
    scene.read(scene.prompt("second"), scene.stop(final=False, fault=OVERLOADED), scene.prompt("third"))
    assert scene.outcomes == ["interrupted", "backend_error", "open"]


def test_a_steering_prompt_joins_the_running_turn(scene):
    scene.read(scene.prompt("and add a test", steering=True), *scene.says("Both done."), scene.stop())
    assert (scene.outcomes, scene.turn.prompt, scene.turn.steers) == (["completed"], "fix it", 1)


def test_a_prompt_put_back_in_the_input_box_was_interrupted(scene):
    assert scene.hold(2, ready(draft="fix it")).outcomes == ["interrupted"]


def test_a_turn_waits_only_for_its_own_subagent_and_owns_the_reply_to_its_notice(scene):
    child = Subagent("a1", "survey", awaited=True)
    scene.read(SubagentUpdate(scene.now, child), *scene.says("It is running."), scene.stop())
    scene.read(scene.prompt("meanwhile"), *scene.says("Second."), scene.stop()).hold(100, ready("meanwhile"))
    assert (scene.outcomes, scene.state) == (["open", "completed"], "working")

    ended = SubagentUpdate(scene.now, Subagent("a1", outcome=Outcome.BACKEND_ERROR, error="401"))
    scene.read(ended, AutoResume("w", scene.now, "it ended", "a1"), *scene.says("First."), scene.stop())
    assert [turn.answer for turn in scene.turns] == ["First.", "Second."]
    assert [(child.description, child.error) for child in scene.turns[0].failed_subagents] == [("survey", "401")]


def test_a_subagent_that_outlives_its_turn_fails_with_its_process(scene):
    scene.read(SubagentUpdate(scene.now, Subagent("a1")), *scene.says("Started."), scene.stop()).look(
        process=ProcessStatus.GONE
    )
    assert (scene.turn.outcome, scene.turn.subagents[0].outcome) == ("completed", "worker_exited")


def test_work_that_resumes_by_itself_after_a_limit_is_a_new_turn(scene):
    scene.hold(1, busy("fix it", fault=LIMIT)).look(busy("fix it"), after=7200)
    scene.read(*scene.says("Fixed."), scene.stop())
    assert scene.outcomes == ["backend_exhausted", "completed"]


def test_a_limit_from_before_the_process_is_history():
    scene = Scene()
    scene.process_started_at = scene.now - 1
    scene.read(Prompt("p", scene.now - 60, "fix it"), Stop(scene.now - 50, Ending.FAILED, fault=LIMIT))
    scene.hold(5, ready("fix it", fault=LIMIT))
    assert (scene.outcomes, scene.state, scene.settlements[0].predates_process) == (["backend_exhausted"], "idle", True)


def test_a_clock_that_was_set_back_makes_no_history(scene):
    scene.now -= 3600
    scene.read(scene.prompt("again"), scene.stop(fault=LIMIT)).look(ready("again"))
    assert (scene.state, scene.settlements[-1].predates_process) == ("exhausted", False)


def test_an_unfinished_turn_from_before_the_process_has_lost_its_worker():
    scene = Scene()
    scene.process_started_at = scene.now - 1
    scene.read(Prompt("p", scene.now - 60, "fix it"))
    assert (scene.outcomes, scene.state) == (["worker_exited"], "idle")


def test_a_forced_turn_keeps_its_outcome_and_no_turn_opens_for_its_spinner(scene):
    scene.force(reason="hung")
    scene.hold(5).read(*scene.says("Sorry, done."), scene.stop())
    assert (scene.outcomes, scene.turn.late_answer, scene.turn.error) == (["failed"], "Sorry, done.", "hung")


def with_budget(max_steps):
    scene = Scene().look(ready())
    scene.send("fix it", max_steps)
    return scene.read(scene.prompt("fix it")).look(busy("fix it"))


def test_a_budget_nudges_then_ends_the_turn_and_outranks_a_later_error():
    scene = with_budget(5)
    actions = [scene.read(*scene.says(f"step {n}"), *scene.uses_tool()).changes.budget_action for n in range(4)]
    assert actions == [None, "nudge", None, None]
    scene.read(scene.prompt(NUDGE), *scene.says("step 4"), *scene.uses_tool())
    assert scene.changes.budget_action == "interrupt"
    scene.read(scene.stop(fault=OVERLOADED))
    assert scene.outcomes == ["turn_budget"]
    assert scene.turn.partial.startswith("step 0")


def test_an_answer_in_the_last_step_completes_and_a_late_nudge_is_no_turn():
    scene = with_budget(1)
    scene.read(*scene.says("Done.")).read(scene.stop(), scene.prompt(NUDGE), *scene.says("Nothing left."), scene.stop())
    assert (scene.outcomes, scene.turn.answer, scene.turn.late_answer) == (["completed"], "Done.", None)


def test_a_sent_turn_is_adopted_by_its_own_prompt_and_no_other(scene):
    scene.read(*scene.says("Fixed."), scene.stop())
    sent = scene.send("next\ttask")
    scene.read(scene.prompt("typed by hand"), *scene.says("By hand."), scene.stop())
    scene.read(scene.prompt("next    task"), *scene.says("Sent."), scene.stop())
    assert {turn.id == sent.id: turn.answer for turn in scene.turns[1:]} == {True: "Sent.", False: "By hand."}


def test_a_block_that_is_written_twice_is_in_the_answer_once(scene):
    hello = Text("m", scene.now, "Hi! Ready when you are.")
    scene.read(hello, hello, Text("m", scene.now, "Ask away."), scene.stop())
    assert scene.turn.answer == "Hi! Ready when you are.\n\nAsk away."


def _conversation(chance, scene):
    records = []
    for number in range(chance.randint(1, 6)):
        scene.now += 1
        records.append(scene.prompt(f"task {number}"))
        for _ in range(chance.randint(0, 3)):
            records += [*scene.says("Looking."), *scene.uses_tool()]
        endings = ([*scene.says(f"answer {number}"), scene.stop()], [scene.stop()], [scene.stop(fault=LIMIT)], [])
        records += chance.choice(endings)
    return records


@pytest.mark.parametrize("seed", range(40))
def test_any_split_and_any_rereading_of_a_turn_gives_the_same_turns(seed):
    chance, whole, pieces = random.Random(seed), Scene().look(busy()), Scene().look(busy())
    records = _conversation(chance, whole)
    pieces.now = whole.now
    whole.read(*records)
    done = 0
    while done < len(records):
        starts = [index for index, record in enumerate(records[:done]) if isinstance(record, Prompt)]
        start = starts[-1] if starts and chance.random() < 0.3 else done
        done += chance.randint(1, 5)
        pieces.read(*records[start:done])

    def told(scene):
        return [
            (turn.key, turn.outcome, turn.answer, turn.late_answer, turn.partial, turn.steps) for turn in scene.turns
        ]

    assert told(pieces) == told(whole)
    assert len(pieces.settlements) == len(whole.settlements)


def test_stale_news_of_a_subagent_does_not_keep_its_parent_waiting(scene):
    child = Subagent("a1", awaited=True)
    scene.read(
        SubagentUpdate(scene.now, child),
        scene.stop(),
        SubagentUpdate(scene.now, Subagent("a1", outcome=Outcome.COMPLETED)),
    )
    scene.read(
        AutoResume("w", scene.now, "", "a1"), SubagentUpdate(scene.now, child), *scene.says("Done."), scene.stop()
    )
    assert (scene.outcomes, scene.turn.subagents[0].outcome) == (["completed"], "completed")


def test_settling_a_stalled_turn_quiets_its_pane_until_it_stalls_again(scene):
    scene.hold(700).force()
    assert [scene.hold(1).state, scene.hold(600).state] == ["working", "stalled"]


def test_text_before_a_tool_call_is_not_the_answer_of_a_turn_that_ends_without_one(scene):
    scene.read(*scene.says("Let me look."), *scene.uses_tool(), scene.stop())
    assert (scene.turn.outcome, scene.turn.answer, scene.turn.partial) == ("empty_result", None, "Let me look.")


def test_an_answer_that_imitates_a_limit_notice_is_an_answer(scene):
    scene.read(*scene.says(LIMIT.text), scene.stop(final=False)).hold(2, ready("fix it", fault=LIMIT))
    assert (scene.outcomes, scene.state) == (["completed"], "idle")
