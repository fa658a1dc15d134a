"""Whatever happens to a transcript, no answer follows another turn's prompt without a gap between them."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from fleetview.agents.toolkit.gaps import opens_turn
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.enums import Outcome
from fleetview.core.model.records import Ending, Gap, Prompt, Step, Stop, Text, ToolCall, ToolResult
from fleetview.core.model.values import Subagent
from fleetview.host import tail
from tests.agents.conversations import NAMES_ITS_TURN, WRITERS, as_lines, conversation
from tests.agents.samples import (
    EVERYTHING,
    JSONL_FIXTURES,
    only,
    opened,
    rows_of,
    whole,
    write_cursor_store,
    write_opencode,
)

every_format = pytest.mark.parametrize("name", WRITERS)
every_fixture = pytest.mark.parametrize("source", JSONL_FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")


class Follower:
    """Reads a transcript as the watcher does, through a cursor that is stored between reads."""

    def __init__(self, name, path):
        self.path = path
        self.agent, self.binding = opened(name, path)
        self.cursor = {}
        self.records = []

    def read(self, budget=EVERYTHING):
        more = True
        while more:
            batch = self.agent.read(self.binding, self.cursor, budget)
            self.cursor = json.loads(json.dumps(batch.cursor))
            self.records += batch.records
            more = batch.more
        return self.records

    def write(self, *lines):
        self.path.write_bytes(b"".join(lines))
        return self.read()

    def append(self, *lines):
        with self.path.open("ab") as file:
            file.writelines(lines)
        return self.read()

    def replace(self, *lines):
        draft = self.path.with_name("draft")
        draft.write_bytes(b"".join(lines))
        draft.replace(self.path)
        return self.read()


@pytest.fixture
def follow(tmp_path):
    return lambda name: Follower(name, tmp_path / "a.jsonl")


def said_under(records):
    """Each text with the prompt that the turn logic puts it under, which is None past a gap."""
    pairs = []
    prompt = None
    pending_calls = set()
    is_after_gap = False
    for record in records:
        if isinstance(record, Gap):
            is_after_gap = True
        elif opens_turn(record):
            prompt = record.text if isinstance(record, Prompt) else None
            pending_calls = set()
            is_after_gap = False
        elif isinstance(record, Prompt):
            is_after_gap = False
        elif is_after_gap and isinstance(record, Step | Text | ToolCall | ToolResult | Stop):
            is_after_gap = False
            if not (isinstance(record, ToolResult) and record.id in pending_calls):
                prompt = None
        if isinstance(record, ToolCall):
            pending_calls.add(record.id)
        if isinstance(record, Text):
            pairs.append((prompt, record.text))
    return pairs


def answers(records):
    return [(prompt, text) for prompt, text in said_under(records) if text.startswith("answer")]


def assert_no_stolen_answer(records, seed=None):
    for prompt, text in answers(records):
        assert prompt in (None, text.replace("answer", "task")), seed


def index_of(lines, words):
    return next(index for index, line in enumerate(lines) if words.encode() in line)


def torn(line, chance):
    return line[: chance.randrange(1, len(line) - 1)]


@every_format
def test_an_intact_conversation_has_no_gap_when_read_byte_by_byte(name, follow):
    follower = follow(name)
    for byte in b"".join(conversation(name, finished=[False, True])):
        follower.append(bytes([byte]))
    assert not only(Gap, follower.records)
    assert answers(follower.records) == [("task 1", "answer 1")]


@every_fixture
def test_no_fixture_has_a_gap(source):
    agent, binding = opened(source.parent.name, source)
    assert not only(Gap, whole(source.parent.name, source).records + agent.page(binding, None).records)


@every_format
def test_a_prompt_that_is_glued_to_a_torn_row_is_saved_wherever_the_tear_is(name, follow):
    lines = conversation(name, finished=[False, True])
    prompt = index_of(lines, "task 1")
    victim = lines[index_of(lines, "looking 0")]
    for length in range(1, len(victim)):
        records = follow(name).write(*lines[:prompt], victim[:length], *lines[prompt:])
        assert answers(records) == [("task 1", "answer 1")], length


@every_format
def test_the_answer_to_a_torn_prompt_is_no_other_prompts_wherever_the_tear_is(name, follow):
    lines = conversation(name, finished=[False, True])
    prompt = index_of(lines, "task 1")
    for length in range(1, len(lines[prompt]) - 1):
        for ending in (b"", b"\n"):
            records = follow(name).write(*lines[:prompt], lines[prompt][:length] + ending, *lines[prompt + 1 :])
            assert answers(records) == [(None, "answer 1")], length


@every_format
@pytest.mark.parametrize("ending", [b"", b"\n"], ids=["glued", "ended"])
def test_a_torn_tool_result_does_not_cost_a_turn_its_answer(name, ending, follow):
    lines = conversation(name, finished=[True])
    result = index_of(lines, "output 0")
    lines[result] = lines[result].partition(b"put 0")[0] + ending
    assert answers(follow(name).write(*lines)) == [("task 0", "answer 0")]


@every_format
@pytest.mark.parametrize(("words", "prompt"), [("output 1", "task 1"), ("task 1", None)])
def test_an_oversized_row_costs_a_turn_its_answer_only_if_it_is_the_prompt(name, words, prompt, follow, monkeypatch):
    monkeypatch.setattr(tail, "LONGEST_LINE", 100_000)
    follower = follow(name)
    data = b"".join(conversation(name, finished=[False, True]))
    follower.path.write_bytes(data.replace(words.encode(), b"x" * 300_000))
    assert answers(follower.read(budget=1)) == [(prompt, "answer 1")]


@pytest.mark.parametrize("name", ["claude", "pi"])
def test_a_misshapen_prompt_is_a_gap_although_its_ids_are_in_order(name, follow):
    lines = conversation(name, finished=[False, True])
    prompt = index_of(lines, "task 1")
    lines[prompt] = as_lines([{**json.loads(lines[prompt]), "message": {}}])[0]
    assert answers(follow(name).write(*lines)) == [(None, "answer 1")]


@pytest.mark.parametrize("name", NAMES_ITS_TURN)
def test_garbage_between_rows_that_name_their_turn_is_no_gap(name, follow):
    records = follow(name).write(*(b"\0\0garbage\n" + line for line in conversation(name, finished=[True])))
    assert answers(records) == [("task 0", "answer 0")]


def test_an_object_inside_a_torn_row_is_not_taken_for_a_row(follow):
    lines = conversation("claude", finished=[False])
    inner = b'{"type": "assistant", "input": {"type": "user", "message": {"content": "not typed"}}\n'
    assert [prompt.text for prompt in only(Prompt, follow("claude").write(*lines, inner))] == ["task 0"]


def test_more_than_a_torn_result_was_lost_if_a_later_result_names_another_prompt(follow):
    lines = conversation("claude", finished=[True, True])
    result = index_of(lines, "output 0")
    remnant = lines[result].partition(b"put 0")[0]
    records = follow("claude").write(*lines[:result], remnant, *lines[index_of(lines, "looking 1") :])
    assert answers(records) == [(None, "answer 1")]


@every_format
def test_no_tearing_gives_a_turn_anothers_answer(name, follow):
    for seed in range(150):
        chance = random.Random(seed)
        lines = conversation(name, finished=[chance.random() < 0.5 for _ in range(4)])
        for index in chance.sample(range(len(lines)), 3):
            lines[index] = torn(lines[index], chance) + chance.choice([b"", b"\n"])
        at_once = follow(name).write(*lines)
        assert_no_stolen_answer(at_once, seed)
        assert follow(name).read(budget=1) == at_once, seed


@pytest.mark.parametrize("name", NAMES_ITS_TURN)
def test_no_rows_that_vanish_without_trace_give_a_turn_anothers_answer(name, follow):
    for seed in range(150):
        chance = random.Random(seed)
        lines = conversation(name, finished=[chance.random() < 0.5 for _ in range(4)])
        start = chance.randrange(len(lines))
        del lines[start : start + chance.randint(1, 8)]
        assert_no_stolen_answer(follow(name).write(*lines), seed)


@every_format
@pytest.mark.parametrize("how", ["write", "replace"])
def test_no_rewrite_gives_a_turn_anothers_answer(name, how, follow):
    """The file is read, cut back to nothing or to an earlier turn, and then goes on from some later row."""
    for seed in range(100):
        chance = random.Random(seed)
        lines = conversation(name, finished=[chance.random() < 0.5 for _ in range(4)])
        seen = chance.randrange(index_of(lines, "task 1") + 1, len(lines))
        kept = chance.choice([0, chance.randrange(index_of(lines, "task 1"))])
        rest = lines[chance.randrange(seen, len(lines)) :]
        follower = follow(name)
        follower.write(*lines[:seen])
        # With neither times nor ids, rows that were added before the next read look like part of the older copy.
        if name == "cursor" or chance.random() < 0.5:
            getattr(follower, how)(*lines[:kept])
            follower.append(*rest)
        else:
            getattr(follower, how)(*lines[:kept], *rest)
        assert_no_stolen_answer(follower.records, seed)


@every_fixture
def test_no_tearing_of_a_real_transcript_moves_its_words_to_another_prompt(source, follow):
    name = source.parent.name
    records = whole(name, source).records
    intact = said_under(records)
    # What is left of a turn's prompt may be a second one that joined it, or a shell escape without its command.
    partial_prompts = ["!", *(prompt.text for prompt in only(Prompt, records) if prompt.steering)]
    for seed in range(25):
        chance = random.Random(seed)
        lines = source.read_bytes().splitlines(keepends=True)
        index = chance.randrange(len(lines))
        lines[index] = torn(lines[index], chance) + chance.choice([b"", b"\n"])
        for prompt, text in said_under(follow(name).write(*lines)):
            assert prompt is None or prompt in partial_prompts or (prompt, text) in intact, seed


@pytest.mark.parametrize(("how", "truncated"), [("write", True), ("replace", False)])
@pytest.mark.parametrize("is_seen_empty", [True, False])
def test_a_gap_says_whether_the_file_was_emptied_in_place(how, truncated, is_seen_empty, follow):
    lines = conversation("gemini", finished=[True])
    answer = index_of(lines, "answer 0")
    follower = follow("gemini")
    follower.write(*lines[:answer])
    if is_seen_empty:
        follower.write()
    records = getattr(follower, how)(*lines[answer:])
    assert [gap.truncated for gap in only(Gap, records)] == [truncated]


@pytest.mark.parametrize("name", NAMES_ITS_TURN)
def test_a_turn_that_names_itself_outlives_the_replacement_of_its_file(name, follow):
    lines = conversation(name, finished=[True])
    answer = index_of(lines, "answer 0")
    follower = follow(name)
    follower.write(*lines[:answer])
    assert answers(follower.replace(*lines[answer:])) == [("task 0", "answer 0")]


@every_format
def test_a_rewrite_that_keeps_the_open_turn_is_no_gap(name, follow):
    lines = conversation(name, finished=[True, True])
    answer = index_of(lines, "answer 1")
    follower = follow(name)
    follower.write(*lines[:answer])
    follower.replace(b"\n", *lines[:answer])
    assert answers(follower.append(*lines[answer:]))[-1] == ("task 1", "answer 1")


@every_format
def test_a_cursor_that_holds_only_an_offset_a_mark_and_a_memory_reads_on_without_a_gap(name, follow):
    lines = conversation(name, finished=[True, True])
    for split in range(1, len(lines)):
        follower = follow(name)
        follower.write(*lines[:split])
        follower.cursor = {key: follower.cursor[key] for key in ("offset", "mark", "memory")}
        assert answers(follower.append(*lines[split:])) == [("task 0", "answer 0"), ("task 1", "answer 1")]


@every_format
def test_an_excerpt_has_no_gap_where_it_leaves_rows_out(name, follow):
    follower = follow(name)
    follower.write(*conversation(name, finished=[True, True]))
    _, excerpt = follower.agent.excerpt(follower.binding)
    assert "private" not in excerpt
    assert answers(follow(name).write(excerpt.encode())) == [("task 1", "answer 1")]


def test_a_claude_reply_that_stands_before_its_prompt_is_no_gap(follow):
    prompt, context, reply, *rest = conversation("claude", finished=[True])
    assert answers(follow("claude").write(reply, prompt, context, *rest)) == [("task 0", "answer 0")]


SECOND_REQUEST = "msg_2ae5d739e001wPdBTx8uO5X41D"


def opencode_with_an_unfinished_turn(path):
    """Two turns, of which the first was killed. Each response names its request."""
    rows = rows_of("opencode", "resumed")
    request_id = None
    for row in rows:
        if row["table"] == "message" and row["data"]["role"] == "user":
            request_id = row["id"]
        elif row["table"] == "message":
            row["data"]["parentID"] = request_id
    return write_opencode(path, rows)


@pytest.mark.parametrize(
    ("damage", "prompt"),
    [
        ("SELECT ?", "From three #short"),
        ("UPDATE message SET data = substr(data, 1, 9) WHERE id = ?", None),
        ("UPDATE part SET data = substr(data, 1, 20) WHERE message_id = ?", None),
        ("DELETE FROM part WHERE message_id = ?", None),
        ("DELETE FROM message WHERE id = ?", None),
    ],
)
def test_an_opencode_answer_to_a_lost_request_follows_a_gap(tmp_path, damage, prompt):
    path = opencode_with_an_unfinished_turn(tmp_path / "opencode.db")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(damage, (SECOND_REQUEST,))
    assert said_under(Follower("opencode", path).read(budget=1))[-1] == (prompt, "Hi! Ready when you are.")


def test_an_opencode_database_that_is_replaced_is_a_gap_even_if_responses_name_no_request(tmp_path):
    rows = rows_of("opencode", "resumed")
    for row in rows:
        row.get("data", {}).pop("parentID", None)
    is_later = [row.get("message_id", row["id"]).startswith("msg_2ae5") for row in rows]
    path = write_opencode(
        tmp_path / "opencode.db", [row for row, later in zip(rows, is_later, strict=True) if not later]
    )
    follower = Follower("opencode", path)
    follower.read()
    path.unlink()
    write_opencode(
        path, [row for row, later in zip(rows, is_later, strict=True) if later and row["id"] != SECOND_REQUEST]
    )
    assert said_under(follower.read())[-1] == (None, "Hi! Ready when you are.")


def cursor_messages(finished):
    rows = map(json.loads, conversation("cursor", finished))
    return [{"role": row["role"], **row["message"]} for row in rows if "role" in row]


@pytest.mark.parametrize(("words", "prompt"), [("output 1", "task 1"), ("task 1", None)])
def test_a_torn_message_in_a_cursor_store_is_a_gap_only_if_it_may_be_a_prompt(tmp_path, words, prompt):
    path = write_cursor_store(tmp_path / "store.db", cursor_messages([False, True]))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE blobs SET data = substr(data, 1, 30) WHERE instr(CAST(data AS TEXT), ?)", (words,))
    assert answers(Follower("cursor", path).read()) == [(prompt, "answer 1")]


@pytest.mark.parametrize("kept", [0, 2], ids=["emptied", "an earlier turn"])
def test_a_cursor_store_that_is_rewritten_gives_no_turn_anothers_answer(tmp_path, kept):
    *messages, answer = cursor_messages([False, True])
    follower = Follower("cursor", write_cursor_store(tmp_path / "store.db", messages))
    follower.read()
    for chat in (messages[:kept], [*messages[:kept], answer]):
        write_cursor_store(follower.path, chat)
        follower.read()
    assert answers(follower.records) == [(None, "answer 1")]


@pytest.mark.parametrize(("result_id", "answer"), [("call", "Done."), ("another call", None)])
def test_a_subagent_has_an_answer_across_a_gap_only_if_its_own_call_returns(result_id, answer):
    before = [Prompt("p", 1.0, "go"), ToolCall("call", 2.0, "Bash", "ls"), Gap("gap")]
    after = [ToolResult(result_id, 3.0, ""), Text("t", 4.0, "Done."), Stop(5.0, Ending.FINISHED)]
    summary = TranscriptSummary("", before + after)
    run = summary.update_for(Subagent("run")).subagent
    assert (run.answer, summary.with_ending(Subagent("run")).answer, summary.partial or None) == (answer,) * 3
    assert run.outcome is (Outcome.COMPLETED if answer else Outcome.FAILED)
