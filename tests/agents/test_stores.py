"""The two agents that keep conversations in SQLite, and Cursor's other transcript."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from fleetview.agents.base import TranscriptError
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.records import Prompt, Stop, SubagentUpdate, Text
from tests.agents.mutation import assert_well_formed, mutated
from tests.agents.samples import (
    EVERYTHING,
    FIXTURES,
    last_turn,
    news_of,
    only,
    opened,
    outline,
    rows_of,
    whole,
    write_cursor_store,
    write_opencode,
    write_rows,
)

every_case = pytest.mark.parametrize("case", sorted(path.stem for path in FIXTURES.glob("opencode/*.jsonl")))


def history(rows):
    """The writes that led to these rows: each message is created open, gains its parts, and is then closed."""
    yield from (row for row in rows if row["table"] == "session")
    messages = [row for row in rows if row["table"] == "message"]
    own = rows[0]["id"]
    for message in sorted(messages, key=lambda row: (row["session_id"] == own, row["time_created"])):
        yield {**message, "data": {key: message["data"][key] for key in ("role", "summary") if key in message["data"]}}
        for part in (row for row in rows if row.get("message_id") == message["id"]):
            if "time" in part["data"]:
                yield {**part, "data": {"type": "text", "text": "", "time": {"start": 1}}}
            yield part
        yield message


def read_while_written(path, writes):
    """All the records that a reader gets if it reads, a message at a time, after each write."""
    agent, binding = opened("opencode", path)
    records, cursor = [], agent.read(binding, None, 1).cursor
    for row in writes:
        write_opencode(path, [row])
        more = True
        while more:
            batch = agent.read(binding, json.loads(json.dumps(cursor)), 1)
            records, cursor, more = [*records, *batch.records], batch.cursor, batch.more
    return records


@every_case
def test_opencode_read_while_it_is_written_gives_each_record_once(case, tmp_path):
    rows, path = rows_of("opencode", case), tmp_path / "opencode.db"
    records = read_while_written(write_opencode(path, rows[:1]), history(rows))
    expected = whole("opencode", path).records
    assert outline(records) == outline(expected)
    assert only(Text, records) == only(Text, expected)


@every_case
def test_no_mutation_makes_the_opencode_decoder_raise(case, tmp_path):
    for seed in range(10):
        chance = random.Random(seed)
        rows = [
            {**row, "data": mutated(row["data"], chance)} if "data" in row else row for row in rows_of("opencode", case)
        ]
        agent, binding = opened("opencode", write_opencode(tmp_path / "opencode.db", rows))
        for batch in (agent.read(binding, None, EVERYTHING), agent.page(binding, None)):
            assert_well_formed(agent, binding, batch.records)


def test_an_opencode_fork_repeats_its_turns_under_their_first_keys(tmp_path):
    rows = rows_of("opencode", "empty")
    links = ("id", "session_id", "message_id")
    copies = [{key: f"{value}-fork" if key in links else value for key, value in row.items()} for row in rows]
    copies[0]["time_created"] += 60_000
    agent, _ = opened("opencode", path := write_opencode(tmp_path / "opencode.db", rows + copies))
    first, second = (agent.read(TranscriptRef(str(path), each[0]["id"]), None, EVERYTHING) for each in (rows, copies))
    assert only(Prompt, first.records) == only(Prompt, second.records) != []


def test_an_opencode_subagent_is_followed_in_its_own_session(tmp_path):
    agent, binding = opened("opencode", write_opencode(tmp_path / "opencode.db", rows_of("opencode", "delegate-auth")))
    running = only(SubagentUpdate, agent.read(binding, None, EVERYTHING).records)[0].subagent
    assert news_of(agent, binding, running).subagent.error == "invalid x-api-key"


def asked(text):
    return {"role": "user", "content": f"<timestamp>now</timestamp>\n<user_query>\n{text}\n</user_query>"}


def said(text, *calls):
    return {
        "role": "assistant",
        "content": [{"type": "reasoning", "text": "hm"}, {"type": "text", "text": text}, *calls],
    }


CHAT = [
    {"role": "system", "content": "rules"},
    {"role": "user", "content": "<user_info>Linux</user_info>"},
    asked("survey"),
    said("Asking.", {"type": "tool-call", "toolCallId": "t1", "toolName": "Task", "args": {"description": "Survey"}}),
    {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "t1", "toolName": "Task", "result": "Fine."}]},
    said("All is well."),
]


def test_a_cursor_store_is_read_in_the_order_of_its_root(tmp_path):
    path = write_cursor_store(tmp_path / "store.db", CHAT)
    records = last_turn("cursor", path).records
    assert outline(records) == "prompt interim call child:open result child:completed text finished?"
    assert (records[0].text, only(Text, records)[-1].text) == ("survey", "All is well.")
    assert opened("cursor", path)[0].owns(str(path))


def test_a_cursor_answer_waits_while_a_tool_call_is_pending(tmp_path):
    agent, binding = opened("cursor", path := write_cursor_store(tmp_path / "store.db", CHAT, pending=True))
    first = agent.read(binding, None, EVERYTHING)
    write_cursor_store(path, CHAT)
    assert not only(Stop, first.records)
    assert outline(agent.read(binding, first.cursor, EVERYTHING).records) == "finished?"


def test_a_repeated_cursor_prompt_is_another_turn_and_a_rewritten_root_starts_afresh(tmp_path):
    agent, binding = opened("cursor", path := write_cursor_store(tmp_path / "store.db", CHAT + CHAT[2:]))
    batch = agent.read(binding, {}, EVERYTHING)
    assert len({prompt.id for prompt in only(Prompt, batch.records)}) == 2
    write_cursor_store(path, [*CHAT, asked("next")])
    assert outline(agent.read(binding, batch.cursor, EVERYTHING).records) == "prompt"


def test_a_cursor_store_without_tables_is_empty_and_a_malformed_one_is_reported(tmp_path):
    (path := tmp_path / "store.db").touch()
    assert last_turn("cursor", path).records == ()
    write_cursor_store(path, CHAT)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE blobs SET data = x'0aff'")
    with pytest.raises(TranscriptError, match="not in the format"):
        last_turn("cursor", path)


def test_no_mutation_makes_the_cursor_decoders_raise(tmp_path):
    for seed in range(40):
        chance = random.Random(seed)
        store = write_cursor_store(tmp_path / "store.db", [mutated(message, chance) for message in CHAT])
        rows = [mutated({"role": message["role"], "message": message}, chance) for message in CHAT]
        for path in (store, write_rows(tmp_path / "chat.jsonl", rows)):
            assert_well_formed(*opened("cursor", path), whole("cursor", path).records)


@pytest.mark.parametrize(
    ("end", "word"),
    [
        ({"status": "success"}, "finished"),
        ({"status": "aborted"}, "interrupted"),
        ({"status": "error", "error": "User aborted request"}, "interrupted"),
        ({"status": "error", "error": "Other Models usage limit reached"}, "other"),
    ],
)
def test_a_cursor_transcript_says_how_a_turn_ended(tmp_path, end, word):
    rows = [{"role": message["role"], "message": message} for message in (asked("go"), said("Done.\n\n[REDACTED]"))]
    records = last_turn("cursor", write_rows(tmp_path / "chat.jsonl", [*rows, {"type": "turn_ended", **end}])).records
    assert (outline(records), only(Text, records)[0].text) == (f"prompt text finished? {word}", "Done.")


def test_a_locked_store_is_an_error_until_it_is_unlocked(tmp_path):
    path = write_cursor_store(tmp_path / "store.db", CHAT)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(TranscriptError, match="locked"):
            last_turn("cursor", path)
    assert last_turn("cursor", path).records
