"""A conversation moves between config folders any number of times, and no message is lost on the way."""

import json
import random
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from fleetview.agents.base import Move, TranscriptError
from fleetview.agents.registry import load_agents
from fleetview.core.model.ids import TranscriptRef
from tests.agents.conversations import conversation
from tests.agents.samples import opened, rows_of, whole, write_opencode, write_rows

BOOKKEEPING = {
    "claude": {"type": "cost-state", "totalCostUSD": 1},
    "codex": {"type": "event_msg", "payload": {"type": "turn_aborted", "reason": "interrupted"}},
    "copilot": {"type": "session.shutdown", "data": {}},
    "gemini": {"$set": {"lastUpdated": "2026-12-29T22:51:42.431Z"}},
    "pi": {"type": "thinking_level_change", "id": "x", "thinkingLevel": "low"},
    "qwen": {"type": "system", "subtype": "ui_telemetry"},
}


def carry(name, source, target):
    move = Move([source], source.parent, target.parent, ())
    load_agents()[name].copy(TranscriptRef(str(source)), move)


@pytest.mark.parametrize("name", BOOKKEEPING)
def test_it_returns_over_bookkeeping_but_never_over_a_message(tmp_path, name):
    lines = [conversation(name, [True] * count) for count in range(9)]
    turns = [longer[len(shorter) :] for shorter, longer in pairwise(lines)]
    generator = random.Random(name)
    here, *others = (tmp_path / account / "chat.jsonl" for account in "abc")
    here.parent.mkdir()
    here.write_bytes(b"".join(turns[0]))
    for turn in turns[1:-1]:
        target = others.pop(generator.randrange(len(others)))
        carry(name, here, target)
        carry(name, here, target)
        assert target.read_bytes() == here.read_bytes()
        write_rows(here, [BOOKKEEPING[name], {"type": "of-a-later-release"}], "a")
        others.append(here)
        here = target
        here.write_bytes(here.read_bytes() + b"".join(turn))

    left = others[-1]
    left.write_bytes(own := left.read_bytes() + b"".join(turns[-1]))
    with pytest.raises(TranscriptError, match="messages of its own"):
        carry(name, here, left)
    assert (left.read_bytes(), list(left.parent.iterdir())) == (own, [left])


def test_a_gemini_chat_goes_to_the_name_that_the_other_home_has_for_its_project(tmp_path):
    def project(home, name, path):
        folder = tmp_path / home / ".gemini/tmp" / name
        (folder / "chats").mkdir(parents=True)
        (folder / ".project_root").write_text(path)
        return folder

    chat = project("a", "api", "/src/api") / "chats/session-1.jsonl"
    write_rows(chat, rows_of("gemini", "tools"))
    project("b", "api", "/elsewhere/api")
    project("c", "api-7", "/src/api")
    agent, binding = opened("gemini", chat)
    for home, name in (("a", "api"), ("b", "api-1"), ("b", "api-1"), ("c", "api-7"), ("d", "api")):
        agent.copy(binding, move := agent.move(binding, tmp_path / home))
        folder = tmp_path / home / ".gemini/tmp" / name
        assert (folder / "chats/session-1.jsonl").read_bytes() == chat.read_bytes()
        assert ((folder / ".project_root").read_text(), move.arguments) == (
            "/src/api",
            ("--resume", binding.session_id),
        )


def database(tmp_path, account, rows):
    path = tmp_path / account / "opencode/opencode.db"
    path.parent.mkdir(parents=True)
    write_opencode(path, rows)
    with closing(sqlite3.connect(path)) as connection:
        # The real table has this column, which no reader needs.
        connection.executescript("""
            ALTER TABLE part ADD session_id;
            UPDATE part SET session_id = (SELECT session_id FROM message WHERE id = message_id);
        """)
    return path


def sessions_in(path):
    with closing(sqlite3.connect(path)) as connection:
        return {session for (session,) in connection.execute("SELECT DISTINCT session_id FROM message")}


def test_an_opencode_session_takes_its_subagents_along_and_leaves_the_targets_others_alone(tmp_path):
    source = database(tmp_path, "a", rows_of("opencode", "delegate"))
    target = database(tmp_path, "b", rows_of("opencode", "empty"))
    agent, binding = opened("opencode", source)
    expected = sessions_in(source) | sessions_in(target)
    for _ in range(2):
        agent.copy(binding, agent.move(binding, tmp_path / "b"))
    assert (len(expected), sessions_in(target)) == (3, expected)
    with pytest.raises(TranscriptError, match="start opencode once"):
        agent.check_copy(binding, agent.move(binding, tmp_path / "unused"))


def test_an_opencode_session_that_went_on_in_the_target_is_not_overwritten(tmp_path):
    rows = rows_of("opencode", "queued-answered")
    last = max((row for row in rows if row["table"] == "message"), key=lambda row: row["time_created"])
    behind = database(tmp_path, "a", [row for row in rows if last["id"] not in json.dumps(row)])
    ahead = database(tmp_path, "b", rows)
    records = whole("opencode", ahead).records
    agent, binding = opened("opencode", behind)
    with pytest.raises(TranscriptError, match="messages of its own"):
        agent.copy(binding, agent.move(binding, tmp_path / "b"))

    agent, binding = opened("opencode", ahead)
    agent.copy(binding, agent.move(binding, tmp_path / "a"))
    assert whole("opencode", behind).records == whole("opencode", ahead).records == records
