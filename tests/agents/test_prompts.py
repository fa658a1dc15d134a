"""Turns that begin or end with something else than a plain prompt or a plain answer."""

import pytest

from fleetview.core.model.records import Note, Prompt
from tests.agents.samples import last_turn, only, outline, whole, write_cursor_store, write_rows
from tests.support.scripted import answer, prompt, row

GOAL = "<command-name>/goal</command-name>\n<command-args>lint passes</command-args>"
MODEL = "<command-name>/model</command-name>\n<command-args>sonnet</command-args>"
INTERRUPT = "[Request interrupted by user]"


def output(text, **fields):
    return prompt(f"<local-command-stdout>{text}</local-command-stdout>", **fields)


def claude_file(tmp_path, *parts):
    return "claude", write_rows(tmp_path / "talk.jsonl", [one for part in parts for one in part])


def said(stop_reason):
    return [row("assistant", [{"type": "text", "text": "Done."}], stop_reason)]


@pytest.mark.parametrize("origin", [{}, {"turnOrigin": "human"}], ids=["2.1.199", "2.1.358"])
@pytest.mark.parametrize("earlier", [[], ["hello"]], ids=["first", "later"])
@pytest.mark.parametrize("read", [whole, last_turn])
def test_a_command_that_sets_the_model_to_work_is_the_prompt(tmp_path, origin, earlier, read):
    before = [one for text in earlier for one in (*prompt(text), *answer("Hi."))]
    briefing = prompt("A Stop hook is now active.", isMeta=True)
    records = read(
        *claude_file(tmp_path, before, prompt(GOAL), output("Goal set", **origin), briefing, answer("Clean."))
    ).records
    assert only(Prompt, records)[-1].text == "/goal lint passes"
    assert outline(records).endswith("aside prompt text finished? finished")


def test_a_command_that_only_runs_in_the_cli_is_none(tmp_path):
    parts = (prompt("hello"), answer("Hi."), prompt(MODEL), output("Set model"), answer("Woken."))
    assert outline(whole(*claude_file(tmp_path, *parts)).records).endswith("aside wake text finished? finished")


@pytest.mark.parametrize(
    ("words", "model"),
    [
        ("`Haiku 5.5` and saved as your default", "Haiku 5.5"),
        ("\x1b[1mDefault (Opus 4.8 · best)\x1b[22m", "Opus 4.8"),
        ("\x1b[1msonnet (claude-sonnet-4-5)\x1b[22m", "claude-sonnet-4-5"),
    ],
)
def test_a_choice_of_model_is_read(tmp_path, words, model):
    records = whole(*claude_file(tmp_path, prompt(MODEL), output(f"Set model to {words}"))).records
    assert only(Note, records)[-1].model == model


@pytest.mark.parametrize(
    ("before_interrupt", "ending"),
    [
        (said("end_turn"), "finished"),
        (said(None), "interrupted"),
        ([*said("end_turn"), *prompt("Stop hook feedback: two warnings remain", isMeta=True)], "interrupted"),
    ],
    ids=["during-a-stop-hook", "mid-answer", "after-the-hook-sent-the-model-on"],
)
def test_an_interrupt_leaves_a_whole_answer_standing(tmp_path, before_interrupt, ending):
    records = whole(*claude_file(tmp_path, prompt("go"), before_interrupt, prompt(INTERRUPT))).records
    assert outline(records) == f"prompt text finished? {ending}"


@pytest.mark.parametrize(
    ("text", "prompts"),
    [
        ("fix the parser", ["fix the parser"]),
        ("<timestamp>Monday</timestamp>\nfix the <b>parser</b>", ["fix the <b>parser</b>"]),
        ("<user_info>\nOS: linux\n</user_info>\n<rules>be brief</rules>", []),
        ("[Previous conversation summary]: it was fixed", []),
    ],
)
@pytest.mark.parametrize("form", ["lines", "store"])
def test_cursors_prompt_needs_no_tag(tmp_path, text, prompts, form):
    messages = [("user", [{"type": "text", "text": text}]), ("assistant", [{"type": "text", "text": "Fixed."}])]
    if form == "store":
        path = write_cursor_store(tmp_path / "store.db", [{"role": role, "content": parts} for role, parts in messages])
    else:
        rows = [{"role": role, "message": {"content": parts}} for role, parts in messages]
        path = write_rows(tmp_path / "chat.jsonl", rows)
    assert [found.text for found in only(Prompt, last_turn("cursor", path).records)] == prompts


def test_an_older_codex_records_a_truncation_as_an_error_event(tmp_path):
    events = [
        {"type": "task_started", "turn_id": "t"},
        {"type": "user_message", "message": "go"},
        {"type": "agent_message", "message": "Every rule holds except", "phase": "final_answer"},
        {"type": "error", "message": "stream disconnected: Incomplete response returned, reason: max_output_tokens"},
        {"type": "task_complete", "turn_id": "t", "last_agent_message": None},
    ]
    path = write_rows(tmp_path / "rollout.jsonl", [{"type": "event_msg", "payload": event} for event in events])
    assert outline(whole("codex", path).records).endswith(" cut_off")
