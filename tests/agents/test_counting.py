"""The tokens in each CLI's files. The expected counts are those that the lab's stand-in model billed."""

import json
import os
import random
import shutil
from datetime import UTC, datetime

import pytest

from fleetview.agents.base import Reach
from fleetview.agents.registry import load_agents
from fleetview.core.model.ids import TranscriptRef
from fleetview.core.model.usage import NO_USAGE
from tests.agents.samples import FIXTURES, rows_of, write_opencode, write_rows
from tests.agents.test_opencode import write_v2
from tests.support import scripted

# Each conversation has tool calls, a subagent where one could be started, a compaction, and a turn after that.
BILLED = {
    "claude": (4750, 1577, 43386, 14523, 15813),
    "codex": (3533, 1986, 47242, 0, 0),
    "pi": (1381, 725, 19082, 3826 + 3670, 0),
    "gemini": (2785, 2260, 39090, 0, 0),
    "copilot": (3625, 1388, 42661, 11334 + 11658, 0),
    # Qwen's file lacks five of its chores, and takes cache writes for input.
    "qwen": (20916 + 1369, 1333 + 121, 30195 + 5099, 0, 0),
}
DELEGATED = {"claude": [184], "codex": [251], "gemini": [323, 293], "pi": [], "copilot": [], "qwen": []}


def copied(agent, folder):
    """The main transcript of a copy of the CLI's files."""
    return min(shutil.copytree(FIXTURES / "usage" / agent, folder / agent).glob("*.jsonl"))


def count(agent, path, cursor=None, session_id=None, **reach):
    return load_agents()[agent].count(TranscriptRef(str(path), session_id), cursor, Reach(**reach))


def once_each(responses):
    return list({response.id: response for response in responses}.values())


def total(responses):
    usage = NO_USAGE
    for response in once_each(responses):
        usage = usage.plus(response.usage)
    return usage.counts


def outputs(responses):
    return [response.usage.output for response in once_each(responses)]


def spent(output, at=None):
    row = scripted.row("assistant", "text", at=at)
    row["message"]["usage"] = {"output_tokens": output}
    return row


@pytest.mark.parametrize("agent", BILLED)
def test_a_conversation_has_what_was_billed(agent, tmp_path):
    responses = count(agent, copied(agent, tmp_path)).responses
    assert total(responses) == BILLED[agent]
    assert outputs(response for response in responses if response.delegated_at) == DELEGATED[agent]
    assert all(response.model != "unknown" and response.asked_at <= response.at for response in responses)


@pytest.mark.parametrize("agent", BILLED)
def test_it_has_the_same_however_its_writes_and_its_counts_fall(agent, tmp_path):
    chance = random.Random(agent)
    path = copied(agent, tmp_path)
    whole = path.read_bytes()
    responses, cursor = [], None
    for end in [*sorted(chance.sample(range(len(whole)), 30)), len(whole)]:
        path.write_bytes(whole[:end])
        more = True
        while more:
            found = count(agent, path, cursor, budget=chance.choice([1, 500, None]))
            responses += found.responses
            cursor, more = json.loads(json.dumps(found.cursor)), found.more
    assert total(responses) == BILLED[agent]
    assert count(agent, path, cursor).responses == ()


@pytest.mark.parametrize("agent", BILLED)
def test_a_copy_has_the_same_ids(agent, tmp_path):
    first, second = (count(agent, copied(agent, tmp_path / name)).responses for name in "ab")
    assert total(first + second) == BILLED[agent]


def test_a_damaged_row_hides_no_other(tmp_path):
    path = tmp_path / "talk.jsonl"
    rows = [json.dumps(spent(output)) for output in (1, 2, 3, 4)]
    path.write_text(f'{rows[0]}\n{rows[1][:-30]}{rows[2]}\n{{"usage": [\n{rows[3]}\n')
    assert outputs(count("claude", path).responses) == [1, 3, 4]


def test_a_file_that_was_rewritten_is_read_from_its_beginning(tmp_path):
    path = write_rows(tmp_path / "talk.jsonl", [spent(1)])
    cursor = count("claude", path).cursor
    write_rows(path, [spent(2), spent(3)])
    assert outputs(count("claude", path, cursor).responses) == [2, 3]


def test_a_first_count_leaves_out_earlier_turns_and_what_has_not_been_decoded(tmp_path):
    rows = [row for at in (100, 200, 300) for row in (*scripted.prompt("go", at=at), spent(at, at + 1))]
    path = write_rows(tmp_path / "talk.jsonl", rows[:4])
    decoded = {"offset": path.stat().st_size}
    write_rows(path, rows)
    found = count("claude", path, since=200, read_to=decoded)
    assert (outputs(found.responses), found.has_history) == ([200], True)
    assert outputs(count("claude", path, found.cursor).responses) == [300]
    assert not count("claude", path, since=100).has_history


def test_a_subagent_of_a_turn_that_has_not_been_decoded_waits(tmp_path):
    path = write_rows(tmp_path / "talk.jsonl", [])
    rows = [*scripted.prompt("look", at=100), spent(1, 101), *scripted.prompt("look again", at=200), spent(2, 201)]
    write_rows(tmp_path / "talk/subagents/agent-a.jsonl", rows)
    early = count("claude", path, until=150)
    late = count("claude", path, early.cursor)
    assert [[response.delegated_at for response in found.responses] for found in (early, late)] == [[100], [200]]


def test_the_cursor_stays_small_and_still_notices_a_subagent_that_it_has_forgotten(tmp_path):
    path = write_rows(tmp_path / "talk.jsonl", [])
    files = [write_rows(tmp_path / f"talk/subagents/agent-{number}.jsonl", [spent(1)]) for number in range(40)]
    for number, file in enumerate(files):
        os.utime(file, (1000 * (number + 1),) * 2)
    cursor = count("claude", path).cursor
    assert (len(cursor["subagents"]), count("claude", path, cursor).responses) == (6, ())
    write_rows(files[0], [spent(7)], mode="a")
    assert outputs(count("claude", path, cursor).responses) == [1, 7]


# Codex


def without_records(path):
    """As a release wrote it that had only `token_count`. Such a release repeats each."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    kept = [row for row in rows if row["type"] != "token_usage_record"]
    return [copy for row in kept for copy in [row] * (1 + (row["payload"].get("type") == "token_count"))]


def test_the_repeats_of_codexs_running_count_are_no_responses(tmp_path):
    path = copied("codex", tmp_path)
    rows = [row for row in without_records(path) if "item" not in row["payload"]]
    responses = count("codex", write_rows(path, rows)).responses
    assert [response.usage.output for response in responses] == [93, 301, 303, 334, 137, 244]


def test_what_a_codex_fork_replays_keeps_its_id_and_lies_before_the_fork(tmp_path):
    path = copied("codex", tmp_path)
    header, *rows = [row for row in without_records(path) if "item" not in row["payload"]]
    original = count("codex", write_rows(path, [header, *rows])).responses

    forked_at = original[-1].at + 3600
    stamp = datetime.fromtimestamp(forked_at, UTC).isoformat()
    digits = f"{int(forked_at * 1000):012x}"
    meta = {"id": f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000", "forked_from_id": header["payload"]["id"]}
    copies = [row | {"timestamp": stamp} for row in [header | {"payload": meta}, header, *rows]]
    replayed = count("codex", write_rows(tmp_path / "fork.jsonl", copies)).responses
    assert [response.id for response in replayed] == [response.id for response in original]
    assert max(response.at for response in replayed) <= original[-1].at


# Subagents whose rows are elsewhere, or among their parent's


def test_pis_subagent_is_counted_from_the_log_of_its_run(tmp_path):
    header, *rows = rows_of("pi", "subagent")
    path = write_rows(tmp_path / "talk.jsonl", [header | {"cwd": str(tmp_path)}, *rows])
    meta = {"type": "run:meta", "runId": "run", "model": "anthropic/claude-opus-4-8", "startedAt": 1798220359170}
    reply = {"type": "message", "role": "assistant", "usage": {"input": 5, "output": 7, "cacheRead": 9}}
    write_rows(tmp_path / ".pi/fleet/conversations/fl-my39z18i-purona.jsonl", [meta, reply, reply])
    last = once_each(count("pi", path).responses)[-2:]
    assert [(each.provider, each.model, each.at, each.usage.tokens) for each in last] == [
        ("anthropic", "claude-opus-4-8", 1798220359.17, 21)
    ] * 2


@pytest.mark.parametrize(("agent", "output"), [("copilot", 220), ("qwen", 122)])
def test_a_background_subagents_response_has_the_time_of_its_task(agent, output):
    responses = count(agent, FIXTURES / agent / "background.jsonl").responses
    delegated = [response for response in responses if response.delegated_at]
    assert outputs(delegated) == [output]
    assert delegated[0].at - delegated[0].delegated_at > 5


def test_an_older_copilot_gives_its_output():
    rows = rows_of("copilot", "v1.0.60-steered")
    written = [row["data"]["outputTokens"] for row in rows if row["type"] == "assistant.message"]
    assert outputs(count("copilot", FIXTURES / "copilot/v1.0.60-steered.jsonl").responses) == written != []


# opencode


@pytest.fixture
def opencode_rows():
    return rows_of("usage/opencode", "rows")


def test_opencode_has_what_was_billed_with_its_compaction(opencode_rows, tmp_path):
    path = write_opencode(tmp_path / "opencode.db", opencode_rows)
    responses = count("opencode", path, session_id=opencode_rows[0]["id"]).responses
    assert total(responses) == (3424 + 207, 1444 + 110, 43556 + 3590, 15434 + 9536 + 902 + 1173, 0)
    assert outputs(response for response in responses if response.delegated_at) == [321]


def test_opencode_has_the_same_in_small_steps(opencode_rows, tmp_path):
    path, session_id = write_opencode(tmp_path / "opencode.db", opencode_rows), opencode_rows[0]["id"]
    steps = [count("opencode", path, None, session_id, budget=1)]
    while steps[-1].more:
        steps.append(count("opencode", path, steps[-1].cursor, session_id, budget=1))
    responses = [response for step in steps for response in step.responses]
    assert (len(steps) > 5, total(responses)) == (True, total(count("opencode", path, None, session_id).responses))


def test_opencodes_response_is_counted_when_it_ends_although_a_subagent_has_written_since(opencode_rows, tmp_path):
    session_id = opencode_rows[0]["id"]
    (parent,) = [row for row in opencode_rows if row.get("data", {}).get("tokens", {}).get("output") == 308]
    before = [row for row in opencode_rows if row.get("session_id") != session_id or row["id"] < parent["id"]]
    slow = [
        row | {"time_created": row["time_created"] + 60_000}
        for row in before
        if row.get("session_id", session_id) != session_id
    ]
    begun = parent | {"data": {"role": "assistant", "time": {"created": parent["time_created"]}}}
    path = write_opencode(tmp_path / "opencode.db", [*before, *slow, begun])
    first = count("opencode", path, session_id=session_id)
    write_opencode(path, [parent])
    assert 308 not in outputs(first.responses)
    assert 308 in outputs(count("opencode", path, first.cursor, session_id).responses)


def test_opencode_2s_compaction_has_the_model_of_its_conversation(tmp_path):
    rows = rows_of("opencode/v2", "compacted")
    *_, last = count("opencode", write_v2(tmp_path / "opencode.db", rows), session_id=rows[0]["id"]).responses
    assert (last.provider, last.model, last.usage.counts) == (
        "anthropic",
        "claude-sonnet-4-5",
        (1447, 680, 8237, 8155, 0),
    )
