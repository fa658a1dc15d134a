from msgspec.structs import replace

from fleetview.core.conversation import ConversationBuilder
from fleetview.core.model.enums import Cause, Outcome
from fleetview.core.model.records import (
    AutoResume,
    Ending,
    Note,
    Prompt,
    Stop,
    SubagentUpdate,
    Text,
    ToolCall,
    ToolResult,
)
from fleetview.core.model.turn import Phase, Turn
from fleetview.core.model.values import Fault, Subagent

HELLO = "Hi! Ready when you are."
DONE = Stop(9, Ending.FINISHED)


def shown(*records, turns=(), latest=None):
    return [(message.kind, message.text) for message in ConversationBuilder(records).with_ledger(turns, latest)]


def texts(*words):
    return [
        text for voice, text in shown(Prompt("p", 1, "hi"), *(Text(f"m{n}", 2, w) for n, w in enumerate(words)), DONE)
    ][1:]


def test_two_carriers_of_a_short_answer_show_once():
    assert texts(HELLO, f" {HELLO}\n") == [HELLO]


def test_two_different_short_answers_both_show():
    assert texts("Yes.", "Yes, done.") == ["Yes.", "Yes, done."]


def test_containment_counts_from_24_characters():
    assert texts("x" * 23, "x" * 23 + " more") == ["x" * 23, "x" * 23 + " more"]
    assert texts("x" * 24, "x" * 24 + " more") == ["x" * 24 + " more"]


def test_the_same_answer_in_another_turn_stays():
    turns = [record for n in "ab" for record in (Prompt(n, 1, "hi"), Text(n, 2, HELLO), DONE)]
    assert shown(*turns) == [("prompt", "hi"), ("answer", HELLO)] * 2


def test_only_committed_text_is_the_answer():
    records = [Prompt("p", 1, "fix"), Text("a", 2, "Looking."), Stop(2, Ending.FINISHED, final=False)]
    records += [ToolCall("c", 3, "Bash", "ls"), ToolResult("c", 4, "ok"), Text("b", 5, "Fixed.")]
    assert [voice for voice, _ in shown(*records)] == ["prompt", "interim", "tool", "interim"]
    assert [voice for voice, _ in shown(*records, DONE)] == ["prompt", "interim", "tool", "answer"]


def test_an_error_that_was_retried_is_taken_back():
    retried = Stop(2, Ending.FAILED, False, Fault(Cause.OTHER, "529"))
    assert shown(Prompt("p", 1, "hi"), retried, retried) == [("prompt", "hi"), ("failure", "529")]
    assert shown(Prompt("p", 1, "hi"), retried, Text("m", 3, HELLO), DONE) == [("prompt", "hi"), ("answer", HELLO)]


def test_a_turn_that_is_read_again_shows_once():
    turn = (Prompt("p", 1, "hi"), Text("m", 2, HELLO), DONE)
    assert shown(*turn, *turn) == shown(*turn)


def test_a_sent_prompt_merges_with_its_row_in_either_order_and_a_repeat_stays():
    earlier = (Prompt("p", 1, "again"), Text("m", 2, HELLO), DONE)
    sent, row = (
        Turn("t2", "%1", "api", "claude", 20.0, "again", phase=Phase.SENT, sent=True),
        Prompt("q", 20.1, "again"),
    )
    expected = [("prompt", "again"), ("answer", HELLO), ("prompt", "again")]
    assert shown(*earlier, turns=[sent]) == expected
    assert shown(*earlier, row, turns=[sent]) == expected
    assert shown(*earlier, row, turns=[replace(sent, key="claude:q:20.1")]) == expected


def test_an_end_that_only_the_ledger_knows_is_shown():
    lost = Turn("t1", "%1", "api", "claude", 1.0, key="claude:p:1.0", outcome=Outcome.WORKER_EXITED, error="killed")
    assert shown(Prompt("p", 1.0, "hi"), latest=lost) == [("prompt", "hi"), ("failure", "killed")]


def test_a_failure_that_both_know_shows_once():
    spent = Turn("t1", "%1", "api", "claude", 1.0, key="claude:p:1.0", outcome=Outcome.BACKEND_EXHAUSTED, error="limit")
    records = (Prompt("p", 1.0, "hi"), Stop(2, Ending.FAILED, fault=Fault(Cause.SPENT, "limit")), Note(3, "later"))
    assert shown(*records, latest=spent) == [("prompt", "hi"), ("failure", "limit"), ("note", "later")]


def test_what_is_said_before_a_subagent_reports_is_interim():
    records = [Prompt("p", 1, "go"), SubagentUpdate(2, Subagent("a", awaited=True)), Text("m", 3, "Started."), DONE]
    records += [AutoResume("w", 4, "it ended", "a"), Text("n", 5, "Found it."), DONE]
    assert [voice for voice, _ in shown(*records)] == ["prompt", "subagent", "interim", "note", "answer"]
