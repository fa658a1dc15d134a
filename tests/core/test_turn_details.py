"""What a turn counts and carries besides its outcome, and how timers and dialogs follow the screen."""

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Activity, BudgetAction, Outcome
from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.inputs import ClockJumped, LostSight
from fleetview.core.model.observation import ProcessStatus, TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending, Meters, Note, Step, Stop, SubagentUpdate
from fleetview.core.model.values import Fault, Meter, Subagent
from fleetview.core.nudge import NUDGE
from tests.core.scene import LIMIT, OVERLOADED, START, Scene, busy, ready


@pytest.fixture
def scene():
    started = Scene().look(ready())
    return started.read(started.prompt()).look(busy("fix it"))


def dialog(question, progress=0):
    return ParsedScreen(Activity.DIALOG, question, in_turn=True, prompts=("fix it",), progress=progress)


def test_a_step_that_is_written_again_counts_once_with_its_last_tokens(scene):
    scene.read(*(Step(name, scene.now, tokens=tokens) for name, tokens in [("a", 5), ("b", 1), ("b", 7), ("b", 9)]))
    assert (scene.turn.steps, scene.turn.tokens) == (2, 14)


def test_a_turn_has_the_model_and_the_providers_credential_of_its_latest_step(scene):
    scene.credentials = {"acme": "team-b"}
    scene.read(Step("a", scene.now, "large", provider="acme"), Step("b", scene.now)).look().read(scene.stop())
    assert (scene.turn.model, scene.turn.credential, scene.changes.events[0].turn.credential) == (
        "large",
        "team-b",
        "team-b",
    )
    assert (scene.turn_state.model, scene.turn_state.provider) == ("large", "acme")


def test_meters_count_unless_an_earlier_process_recorded_them(scene):
    meters = Meters(scene.now, (Meter("5h", 40.0),))
    assert scene.read(meters).changes.meters == meters.meters
    assert Scene().read(replace(scene.prompt("old"), at=START - 500), meters).changes.meters is None


def test_a_tool_runs_until_its_own_result_comes(scene):
    call, result = scene.uses_tool("make")
    assert scene.read(call, scene.uses_tool()[1]).verdict.reason == "running Bash: make"
    assert scene.read(result).verdict.reason == "fix it"


def test_news_of_a_subagent_adds_to_what_is_known_of_it(scene):
    known = Subagent("child", "search", "small", Outcome.FAILED, "found", "half", "broke", ("CODE",), "/child.jsonl")
    updates = [Subagent("other"), Subagent("child"), known, Subagent("child")]
    scene.read(*(SubagentUpdate(scene.now, update) for update in updates))
    assert scene.turn.subagents == (Subagent("other"), known)


@pytest.mark.parametrize(
    ("stop", "outcome", "error"),
    [
        (Stop(START + 1, Ending.INTERRUPTED), "interrupted", None),
        (Stop(START + 1, Ending.CUT_OFF), "cut_off", "opus reached its output limit"),
        (Stop(START + 1, Ending.CUT_OFF, fault=OVERLOADED), "cut_off", OVERLOADED.text),
        (Stop(START + 1, Ending.FINISHED, final=False), "empty_result", "EMPTY_RESULT: opus gave no output"),
    ],
)
def test_a_recorded_stop_gives_a_turn_its_outcome_and_its_time(scene, stop, outcome, error):
    turn = scene.look(ready("fix it"), after=10, records=[stop]).turn
    assert (turn.outcome, turn.error, turn.settled_at, turn.source) == (outcome, error, START + 1, "transcript")


def test_a_fresh_stop_that_is_not_final_needs_half_a_second_of_idle_screen(scene):
    scene.look(ready("fix it"), records=[*scene.says("Done."), scene.stop(final=False)])
    assert scene.look(after=0.4).outcomes == ["open"]
    assert scene.look(after=0.2).outcomes == ["completed"]


def test_an_error_on_screen_below_an_answer_that_is_not_final_wins(scene):
    scene.read(*scene.says("Done."), scene.stop(final=False)).hold(3, ready("fix it", fault=OVERLOADED))
    assert (scene.outcomes, scene.turn.partial) == (["backend_error"], "Done.")


@pytest.mark.parametrize(("has_stopped", "answer"), [(True, "Done."), (False, "")])
def test_a_turn_that_is_forced_to_complete_has_an_answer_only_if_the_model_had_stopped(scene, has_stopped, answer):
    scene.read(*scene.says("Done."))
    if has_stopped:
        scene.read(scene.stop(final=False))
    assert scene.force(Outcome.COMPLETED).turn.answer == answer
    with pytest.raises(FleetviewError, match="has already settled as completed"):
        scene.force()


def test_a_limit_that_is_recorded_after_its_turn_was_forced_reaches_the_credential_once(scene):
    scene.read(*scene.says("Looking.")).force().look(after=5)
    [late] = scene.read(scene.stop(fault=LIMIT)).changes.late_faults
    assert (late.outcome, late.fault, late.settled_at, late.tokens) == ("failed", LIMIT, START + 5, 0)
    assert scene.read(scene.stop(fault=LIMIT)).changes.late_faults == ()


def test_a_limit_reaches_the_credential_although_an_earlier_error_had_seemed_to_end_its_turn(scene):
    scene.read(scene.stop(final=False, fault=OVERLOADED)).hold(2, ready("fix it"))
    [late] = scene.read(scene.stop(fault=LIMIT)).changes.late_faults
    assert (late.outcome, late.fault) == ("backend_error", LIMIT)


def test_a_late_answer_is_withdrawn_when_the_model_calls_another_tool(scene):
    assert scene.force().read(*scene.says("Done."), scene.stop()).turn.late_answer == "Done."
    assert scene.read(*scene.uses_tool()).turn.late_answer is None


def test_an_agent_that_goes_on_after_its_budget_is_interrupted_again():
    scene = Scene().look(ready())
    scene.send("fix it", max_steps=1)
    scene.read(scene.prompt(), *scene.says("Looking."), *scene.uses_tool())
    assert (scene.turn.error, scene.turn.diagnostics) == ("no answer within 1 steps", ("TURN_BUDGET",))
    assert scene.read(*scene.uses_tool()).changes.budget_action is None
    scene.look(after=1)
    assert scene.read(*scene.uses_tool()).changes.budget_action is BudgetAction.INTERRUPT
    assert scene.read(scene.prompt(NUDGE)).changes.budget_action is BudgetAction.INTERRUPT


@pytest.mark.parametrize("jumps", [True, False])
def test_the_grace_period_starts_afresh_after_a_clock_jump_or_a_time_without_sight(scene, jumps):
    scene.hold(20, ready("fix it")).step(ClockJumped(scene.now + 1000) if jumps else LostSight())
    assert (scene.look(after=1000 if jumps else 100).hold(29).outcomes, scene.state) == (["open"], "working")
    assert "no final answer from opus" in scene.hold(1).turn.error


@pytest.mark.parametrize("seconds", [-3600, 3600])
def test_a_limit_on_screen_is_confirmed_across_a_clock_jump_and_is_not_dated_in_the_future(scene, seconds):
    scene.look(ready("fix it", fault=LIMIT)).step(ClockJumped(scene.now + seconds)).look(after=seconds).hold(1)
    assert (scene.outcomes, scene.turn_state.history.error.since) == (["backend_exhausted"], START + min(0, seconds))


@pytest.mark.parametrize(("seconds_ago", "state"), [(1, "working"), (650, "stalled")])
def test_a_subagents_progress_is_its_turns_and_a_note_is_none(scene, seconds_ago, state):
    scene.look(after=700)
    scene.read(Note(scene.now, "compacted"), SubagentUpdate(scene.now - seconds_ago, Subagent("child")))
    assert scene.state == state


@pytest.mark.parametrize(
    ("second", "fields", "is_another"),
    [
        (dialog("Delete a file in 9s?"), {}, False),
        (dialog("Delete a file in 8s?"), {}, False),
        (dialog("Delete a file in 8s?", progress=1), {}, True),
        (dialog("Push the branch?"), {}, True),
        (dialog("a file in 9s?"), {"size": (20, 10)}, False),
        (dialog(""), {}, False),
    ],
)
def test_a_dialog_is_another_if_it_asks_something_else(scene, second, fields, is_another):
    before = scene.look(dialog("Delete a file in 9s?")).verdict.occasion
    assert (scene.look(second, **fields).verdict.occasion != before) is is_another


def test_the_same_question_about_each_further_call_is_another_dialog(scene):
    first = scene.look(dialog("Proceed?")).verdict.occasion
    occasions = [scene.read(scene.uses_tool()[0]).look().verdict.occasion for _ in range(3)]
    assert occasions[0] == first
    assert len(set(occasions)) == 3


def test_an_agent_that_is_first_seen_dead_had_a_turn_only_if_it_was_busy():
    for screen, outcomes in [(busy("fix it", model="large"), ["worker_exited"]), (ready("fix it"), [])]:
        assert Scene(TranscriptStatus.NONE).look(screen, process=ProcessStatus.GONE).outcomes == outcomes


def test_a_resumed_conversation_opens_no_turn_while_its_transcript_is_awaited():
    assert Scene(TranscriptStatus.AWAITED).look(busy("fix it"), is_resumed=True).turns == []


def test_an_error_that_was_on_screen_when_its_turn_was_forced_is_no_new_turn(scene):
    assert scene.look(ready("fix it", fault=LIMIT)).look(after=0.1).force().hold(5).outcomes == ["failed"]


def test_a_limit_that_appears_after_its_turn_was_forced_is_a_new_turn(scene):
    scene.force().look(after=1).hold(5, ready("fix it", fault=LIMIT))
    assert scene.outcomes == ["failed", "backend_exhausted"]


def test_a_recorded_failure_knows_better_than_a_screen_that_calls_it_a_limit(scene):
    scene.read(scene.stop(fault=Fault(OVERLOADED.cause, "429"))).hold(5, ready("fix it", fault=LIMIT))
    assert scene.outcomes == ["backend_error"]


@pytest.mark.parametrize(
    ("prompts", "fault", "turns"), [(["old"], OVERLOADED, 1), (["old", "new"], OVERLOADED, 2), (["old"], LIMIT, 1)]
)
def test_below_a_turn_from_before_the_process_only_a_new_prompts_error_counts(prompts, fault, turns):
    scene = Scene()
    scene.look(ready("old"), records=[replace(scene.prompt("old"), at=START - 500)])
    assert len(scene.hold(5, ready(*prompts, fault=fault)).turns) == turns


def test_a_subagent_that_dies_with_its_process_says_so_and_is_awaited_no_more(scene):
    scene.read(SubagentUpdate(scene.now, Subagent("child", awaited=True))).look(process=ProcessStatus.GONE)
    [child] = scene.turn.subagents
    assert (child.diagnostics, child.awaited) == (("WORKER_EXITED_WITHOUT_RESULT",), False)
    assert child.error.endswith("the process that ran it is gone")


@pytest.mark.parametrize(("draft", "has_spoken"), [("something else", False), ("fix it", True)])
def test_a_draft_is_no_interruption_if_it_is_another_text_or_the_model_has_spoken(scene, draft, has_spoken):
    if has_spoken:
        scene.read(*scene.says("Looking."))
    assert scene.hold(5, ready(draft=draft)).outcomes == ["open"]


def test_a_turn_that_is_read_again_gets_no_second_nudge():
    scene = Scene().look(ready())
    scene.send("fix it", max_steps=3)
    records = [scene.prompt(), *scene.says("Looking."), *scene.uses_tool()]
    assert [scene.read(*records).changes.budget_action for _ in range(2)] == [BudgetAction.NUDGE, None]


def test_a_reply_that_the_screen_marks_as_cut_off_is_only_a_partial():
    scene = Scene(TranscriptStatus.NONE).look(busy("fix it"))
    scene.hold(2, ready("fix it", reply="Half of", ending=Ending.CUT_OFF))
    assert (scene.outcomes, scene.turn.partial) == (["cut_off"], "Half of")


def test_a_limit_on_screen_does_not_count_after_a_late_answer(scene):
    scene.force().look(after=1).read(*scene.says("Done."), scene.stop())
    assert scene.hold(5, ready("fix it", fault=LIMIT)).outcomes == ["failed"]
