import json
import os
import random

import pytest

from fleetview.agents.base import TranscriptError
from fleetview.core.model.records import Prompt, Text
from fleetview.host import tail
from tests.agents.mutation import assert_well_formed, mutated
from tests.agents.samples import (
    EVERYTHING,
    FIXTURES,
    JSONL_FIXTURES,
    last_turn,
    only,
    opened,
    outline,
    rows_of,
    whole,
    write_rows,
)

every_fixture = pytest.mark.parametrize("source", JSONL_FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def turn(number, answer="done"):
    messages = [{"role": "user", "content": f"task {number}"}]
    messages += [{"role": "assistant", "content": [{"type": "text", "text": answer}], "stopReason": "stop"}]
    return [{"type": "message", "id": f"{message['role']}{number}", "message": message} for message in messages]


def conversation(path, numbers):
    return write_rows(path, [row for number in numbers for row in turn(number)])


def prompts(records):
    return [prompt.text for prompt in only(Prompt, records)]


@every_fixture
def test_any_split_into_reads_with_a_restart_between_gives_the_same_records(source, tmp_path):
    data, path, name = source.read_bytes(), tmp_path / source.name, source.parent.name
    for seed in range(4):
        chance, records = random.Random(seed), []
        path.unlink(missing_ok=True)
        agent, binding = opened(name, path)
        cursor = agent.read(binding, None, 1).cursor
        for size in [*sorted(chance.sample(range(len(data)), 12)), len(data)]:
            path.write_bytes(data[:size])
            more = True
            while more:
                batch = agent.read(binding, json.loads(json.dumps(cursor)), chance.choice([1, 900, EVERYTHING]))
                records, cursor, more = [*records, *batch.records], batch.cursor, batch.more
                assert batch.unreadable == 0
        assert tuple(records) == whole(name, path).records


@every_fixture
def test_reading_from_the_tail_gives_the_end_of_the_whole(source):
    last = last_turn(source.parent.name, source).records
    assert last == whole(source.parent.name, source).records[-len(last) :]


@every_fixture
def test_no_mutation_makes_a_decoder_raise(source, tmp_path):
    name, rows = source.parent.name, rows_of(source.parent.name, source.stem)
    for seed in range(15):
        chance = random.Random(seed)
        path = write_rows(tmp_path / "a.jsonl", [mutated(row, chance) for row in rows if chance.random() < 0.95])
        agent, binding = opened(name, path)
        for batch in (whole(name, path), last_turn(name, path), agent.page(binding, None)):
            assert_well_formed(agent, binding, batch.records)


def test_the_first_read_of_a_long_file_touches_only_its_tail(tmp_path, monkeypatch):
    path, sizes, pread = conversation(tmp_path / "a.jsonl", range(20_000)), [], os.pread
    monkeypatch.setattr(os, "pread", lambda fd, size, offset: sizes.append(size) or pread(fd, size, offset))
    assert prompts(last_turn("pi", path).records) == ["task 19999"]
    assert sum(sizes) < path.stat().st_size / 20


def test_a_turn_whose_subagent_has_reported_is_not_read_again(tmp_path):
    rows = rows_of("claude", "delegate-empty") + rows_of("claude", "auth")
    assert outline(last_turn("claude", write_rows(tmp_path / "a.jsonl", rows)).records) == "prompt login"


def test_a_read_stops_at_its_budget(tmp_path):
    agent, binding = opened("pi", conversation(tmp_path / "a.jsonl", range(100)))
    batch = agent.read(binding, agent.beginning(binding), 1000)
    assert batch.more
    assert 1 < len(prompts(batch.records)) < 10


def test_pages_cover_the_conversation_once_and_lead_on_to_what_comes_later(tmp_path):
    agent, binding = opened("pi", path := conversation(tmp_path / "a.jsonl", range(13)))
    pages = [agent.page(binding, None)]
    while pages[0].earlier:
        pages.insert(0, agent.page(binding, pages[0].earlier))
    assert [len(prompts(page.records)) for page in pages] == [3, 5, 5]
    assert tuple(record for page in pages for record in page.records) == whole("pi", path).records
    write_rows(path, turn(13), "a")
    assert prompts(agent.read(binding, pages[-1].later, EVERYTHING).records) == ["task 13"]


@pytest.mark.parametrize("numbers", [[7], [7, 8, 9], [5, 6, 7, 8, 9]], ids=["shorter", "as long", "longer"])
def test_a_file_that_was_rewritten_is_read_from_its_last_turn(tmp_path, numbers):
    agent, binding = opened("pi", path := conversation(tmp_path / "a.jsonl", [1, 2, 3]))
    cursor = agent.read(binding, None, EVERYTHING).cursor
    conversation(path, numbers)
    assert prompts(agent.read(binding, cursor, EVERYTHING).records) == [f"task {numbers[-1]}"]


def test_a_deleted_file_and_a_fifo_are_errors_that_name_the_cause(tmp_path):
    agent, binding = opened("pi", path := conversation(tmp_path / "a.jsonl", [1]))
    cursor = agent.read(binding, None, EVERYTHING).cursor
    path.unlink()
    with pytest.raises(TranscriptError, match="No such file"):
        agent.read(binding, cursor, EVERYTHING)
    os.mkfifo(path)
    with pytest.raises(TranscriptError, match="not a regular file"):
        agent.read(binding, None, EVERYTHING)
    assert not agent.owns(str(path))


def test_a_row_torn_inside_a_character_waits_for_the_rest(tmp_path):
    data = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in turn(1, "完了")).encode()
    (path := tmp_path / "a.jsonl").write_bytes(data[: data.index("完".encode()) + 1])
    agent, binding = opened("pi", path)
    first = agent.read(binding, None, EVERYTHING)
    path.write_bytes(data)
    assert (outline(first.records), first.unreadable) == ("prompt", 0)
    assert only(Text, agent.read(binding, first.cursor, EVERYTHING).records)[0].text == "完了"


def test_a_row_of_twenty_megabytes_is_read_whole(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", turn(1, "x" * 20_000_000))
    assert len(only(Text, last_turn("pi", path).records)[0].text) == 20_000_000


def test_a_row_past_the_limit_is_counted_and_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(tail, "LONGEST_LINE", 100_000)
    batch = whole("pi", write_rows(tmp_path / "a.jsonl", turn(1, "x" * 300_000) + turn(2)))
    assert outline(batch.records) == "prompt prompt text finished"
    assert batch.unreadable


def test_strange_rows_are_counted_and_stop_nothing(tmp_path):
    path = conversation(tmp_path / "a.jsonl", [1])
    with path.open("ab") as file:
        file.write(b'{"type": "novel"}\n{"type": "message"}\n{"torn\n\xff\xfe\n' + b"[" * 200_000 + b"\n")
    batch = whole("pi", write_rows(path, turn(2, "half an emoji \ud83d"), "a"))
    assert (batch.unknown, batch.unreadable, batch.understood) == (1, 4, 4)
    assert only(Text, batch.records)[-1].text == "half an emoji \ufffd"


def test_a_file_saved_by_an_editor_reads_like_the_original(tmp_path):
    source = FIXTURES / "claude/multi-line.jsonl"
    (path := tmp_path / "my copy.JSONL").write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n")[:-2])
    assert last_turn("claude", path).records == last_turn("claude", source).records
