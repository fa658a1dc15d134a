"""Screens and releases that no rule was written for. They may give a failure or no verdict, and never a success."""

import pytest

from fleetview.core.model.enums import Activity, Cause
from fleetview.core.model.observation import TranscriptStatus
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.model.records import Ending, ToolCall
from fleetview.core.model.values import Fault
from fleetview.core.status.remarks import remarks
from tests.core.scene import OVERLOADED, Scene, busy, pane_of, ready

NO_CREDIT = Fault(Cause.DOUBTFUL, "Your credit balance is too low")
UNRECOGNISED = ParsedScreen()


def unbound(status=TranscriptStatus.NONE):
    return Scene(status).look(busy("fix it"), lacks_transcript=True)


def running():
    scene = Scene()
    return scene.read(scene.prompt("fix it")).look(busy("fix it"))


@pytest.mark.parametrize("status", [TranscriptStatus.NONE, TranscriptStatus.AWAITED])
def test_a_reply_that_reads_as_an_error_is_one(status):
    scene = unbound(status).hold(40, ready("fix it", reply=NO_CREDIT.text, reply_fault=NO_CREDIT))
    assert (scene.outcomes, scene.state, scene.turn.error) == (["backend_error"], "error", NO_CREDIT.text)
    assert (scene.turn.answer, scene.turn.diagnostics) == (None, ("REPLY_READS_AS_ERROR",))


def test_so_is_one_that_the_next_prompt_has_already_followed():
    scene = unbound().look(busy("fix it", "again", earlier_reply=NO_CREDIT.text, earlier_reply_fault=NO_CREDIT))
    assert scene.outcomes == ["backend_error", "open"]


def test_a_transcript_proves_that_such_words_are_the_models():
    scene = running()
    scene.read(*scene.says(NO_CREDIT.text), scene.stop(final=False))
    assert scene.hold(3, ready("fix it", reply=NO_CREDIT.text, reply_fault=NO_CREDIT)).outcomes == ["completed"]


def test_an_answer_that_only_the_screen_calls_cut_off_is_no_success():
    scene = running()
    scene.read(*scene.says("Every rule holds except"), scene.stop(final=False))
    assert scene.hold(3, ready("fix it", ending=Ending.CUT_OFF)).outcomes == ["cut_off"]


def test_a_guessed_input_box_completes_a_turn_only_below_a_closing_line():
    closed = unbound().hold(3, ready("fix it", reply="Done.", is_guessed=True, ending=Ending.FINISHED))
    assert closed.outcomes == ["completed"]
    unproved = unbound().hold(40, ready("fix it", reply="Done.", is_guessed=True))
    assert (unproved.outcomes, unproved.turn.partial) == (["empty_result"], "Done.")


def test_a_cli_that_has_replied_and_has_no_transcript_is_not_understood():
    scene = unbound(TranscriptStatus.AWAITED)
    assert pane_of(scene).diagnostics == ()
    scene.hold(40, ready("fix it", reply="Done."))
    assert "not understood" in pane_of(scene).diagnostics[0]
    assert "not understood" in pane_of(scene.look(UNRECOGNISED)).diagnostics[0]


def test_nothing_is_said_of_a_cli_whose_files_are_on_another_machine():
    assert pane_of(unbound().hold(3, ready("fix it", reply="Done."))).diagnostics == ()


def test_the_transcript_decides_where_the_screen_says_nothing_and_the_pane_says_so():
    scene = running().look(UNRECOGNISED)
    said = ["screen not recognised, so the transcript decides"]
    assert (scene.state, remarks(pane_of(scene))) == ("working", said)
    scene.read(*scene.says("Done."), scene.stop())
    assert (scene.state, remarks(pane_of(scene))) == ("idle", said)
    assert remarks(pane_of(scene.look(ready("fix it", reply="Done.")))) == []


def test_so_does_the_clis_status_file():
    scene = Scene().look(UNRECOGNISED, reported_activity=Activity.DIALOG)
    assert (scene.state, remarks(pane_of(scene))) == ("needs_input", ["screen not recognised, so the process decides"])


def test_under_an_unknown_screen_a_recorded_failure_ends_a_turn_and_a_possible_answer_does_not():
    failed, answered = running(), running()
    failed.read(failed.stop(final=False, fault=OVERLOADED))
    answered.read(*answered.says("I will look."), answered.stop(final=False))
    assert failed.hold(20, UNRECOGNISED).outcomes == ["open"]
    assert failed.hold(20, UNRECOGNISED).outcomes == ["backend_error"]
    assert answered.hold(100, UNRECOGNISED).outcomes == ["open"]


def test_an_answer_that_streams_with_no_sign_of_it_is_work_while_the_status_file_says_so():
    scene = running().look(ready("fix it", reply="Half"), reported_activity=Activity.BUSY).hold(100)
    assert (scene.outcomes, scene.verdict.reason) == (["open"], "fix it")
    assert scene.hold(40, ready("fix it", reply="Half", ending=Ending.FINISHED)).outcomes == ["empty_result"]


@pytest.mark.parametrize(
    ("call", "dialog"),
    [
        (
            ("AskUserQuestion", ""),
            ParsedScreen(Activity.DIALOG, "Where to?", in_turn=True, dialog_text="Ask Where to?"),
        ),
        (("Shell", "npm init"), ParsedScreen(Activity.DIALOG, "Shell awaiting input", in_turn=True)),
    ],
)
def test_a_dialog_that_is_no_approval_gives_its_own_words(call, dialog):
    scene = running()
    assert scene.read(ToolCall("c", scene.now, *call)).look(dialog).verdict.reason == dialog.reason
