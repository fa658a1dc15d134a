"""Turns of any length, made by repeating rows that the real CLIs wrote, with new ids in each copy."""

import json
import re
import sqlite3
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

from tests.agents.samples import FIXTURES, OPENCODE_TABLES, write_opencode, write_rows
from tests.agents.test_opencode import V2_TABLES

_ID = re.compile(
    r"""[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
    | (?<![a-z])(?:msg|toolu|call|prt|ses|resp|fc|fco)_[0-9A-Za-z]{20,}
    | \ba[0-9a-f]{16}\b  # one of Claude Code's subagents
    | (?<=_)\d{13}(?=_0)  # one of Gemini's calls
    | (?<="id":")[0-9a-f]{8}(?=")  # one of Pi's rows
    """,
    re.VERBOSE,
)
_WITH_EDITS = FIXTURES.parents[1] / "changes/fixtures"
_CLAUDE_SUBAGENT = _WITH_EDITS / "claude/talk/subagents/agent-ab12ed20bcea7ba38.jsonl"
_CODEX_SUBAGENT = max(_WITH_EDITS.glob("codex/sessions/*/*/*/*.jsonl"))
_OPENCODE_COLUMNS = """
    ALTER TABLE session ADD title;
    ALTER TABLE message ADD time_updated;
    ALTER TABLE part ADD session_id;
    ALTER TABLE part ADD time_created;
    ALTER TABLE part ADD time_updated;
    ALTER TABLE session_message ADD time_updated;
"""
_OPENCODE_INDEXES = """
    CREATE INDEX by_parent ON session (parent_id);
    CREATE INDEX by_session ON message (session_id, time_created, id);
    CREATE INDEX by_message ON part (message_id, id);
    CREATE INDEX by_parent_v2 ON session_v2 (parent_id);
    CREATE INDEX by_session_v2 ON session_message (session_id, seq);
    CREATE INDEX by_message_v2 ON session_part (message_id, ordinal);
"""
_LINKS = {"parentUuid": "uuid", "parentId": "id"}


class Shape(NamedTuple):
    """`rows` names the fixture's rows, as in "0 1-3* 7-9". Those with a star are repeated."""

    fixture: str
    rows: str
    has_subagent_files: bool = True

    @property
    def agent(self):
        return self.fixture.partition("/")[0]


STEPS = {
    "claude": Shape("claude/v2.1.191", "0 1-3* 7-9"),
    "codex": Shape("codex/late-limit", "0-3 4-10* 11-12"),
    "gemini": Shape("gemini/tools", "0-4 5-10* 17-18"),
    "qwen": Shape("qwen/steered", "0-2 3-6* 12-13"),
    "copilot": Shape("copilot/steered", "0-1 2-7* 14 16-18"),
    "pi": Shape("pi/steered", "0-3 4-5* 9"),
    "opencode": Shape("opencode/queued-answered", "0-1 6 2* 7-8* 5 12"),
    "opencode 2": Shape("opencode/v2/tools", "0-1 2* 4-5"),
}
SUBAGENTS = {
    "claude, running in the foreground": Shape("claude/v2.1.191", "10 12*"),
    "claude, finished in the foreground": Shape("claude/v2.1.191", "10 11-13* 14-15"),
    "claude, running in the background": Shape("claude/prompt-beside-subagent-ended", "0 1-3* 4-5"),
    "claude, finished in the background": Shape("claude/prompt-beside-subagent-ended", "0 1-3* 4-5 9-11*"),
    "codex": Shape("codex/delegate-auth", "0-3 4-10* 11-15"),
    "gemini, running": Shape("gemini/delegate-auth", "0-4 5-7*"),
    "gemini, finished": Shape("gemini/delegate-auth", "0-4 5-10* 11-12"),
    "qwen, finished in the foreground": Shape("qwen/delegate-auth", "0-2 3-7* 8-9"),
    "qwen, running in the background": Shape("qwen/background", "0-2 3-6* 7-8"),
    "qwen, finished in the background": Shape("qwen/background", "0-2 3-6* 7-8 9-12*"),
    "copilot, finished in the foreground": Shape("copilot/delegate-empty", "0-1 2-14* 15-18"),
    "copilot, running in the background": Shape("copilot/background", "0-1 2-8* 9 11 13-14"),
    "copilot, finished in the background": Shape("copilot/background", "0-1 2-8* 9 11 13-14 15-26*"),
    "pi, running": Shape("pi/subagent", "0-3 4*"),
    "pi, finished": Shape("pi/subagent", "0-3 4-5* 6"),
    "opencode": Shape("opencode/delegate", "0 2 7 1* 3-5* 8-11* 6 12"),
    "opencode 2": Shape("opencode/v2/delegate-auth", "0 2 1* 3* 6-8* 4-5"),
}


def write_long_turn(shape, copies, folder):
    """Returns the transcript's path. Its subagents' files are where the CLI puts them."""
    rows = _rows(shape, copies)
    if shape.agent == "opencode":
        return _write_database(folder / "opencode.db", rows)
    path = write_rows(folder / "chats" / "talk.jsonl", rows)
    write_subagents = _SUBAGENT_WRITERS.get(shape.agent)
    if write_subagents and shape.has_subagent_files:
        write_subagents(path, rows)
    return path


def _lines_of(file):
    lines = file.read_text().splitlines()
    return [json.dumps(json.loads(line), separators=(",", ":")) for line in lines]


def _rows(shape, copies):
    lines = _lines_of(FIXTURES / f"{shape.fixture}.jsonl")
    parts = []
    for word in shape.rows.split():
        first, _, last = word.removesuffix("*").partition("-")
        parts.append(("\n".join(lines[int(first) : int(last or first) + 1]), word.endswith("*")))
    shared_ids = {found for text, is_repeated in parts if not is_repeated for found in _ID.findall(text)}

    rows = []
    for text, is_repeated in parts:
        for number in range(copies if is_repeated else 1):
            rows += map(json.loads, _with_new_ids(text, number, shared_ids).splitlines())
    _link(rows)
    return rows


def _with_new_ids(text, number, shared_ids):
    return _ID.sub(lambda found: found[0] if found[0] in shared_ids else f"{found[0][:-5]}{number:05}", text)


def _link(rows):
    """Each row that names its parent names the row before it."""
    for before, row in pairwise(rows):
        for link, own_id in _LINKS.items():
            if row.get(link):
                row[link] = before.get(own_id)


def _write_database(path, rows):
    for number, row in enumerate(rows):
        if "seq" in row:
            row["seq"] = number
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(OPENCODE_TABLES + V2_TABLES + _OPENCODE_COLUMNS + _OPENCODE_INDEXES)
    return write_opencode(path, rows)


def _found(pattern, rows):
    return [found for row in rows for found in re.findall(pattern, json.dumps(row))]


def _write_claude_subagents(path, rows):
    calls = _found(r'"id": "(\w+)", "name": "Agent"', rows)
    agents = _found(r'"agentId": "(\w+)"', rows) or [f"a{number:016}" for number in range(len(calls))]
    text = "\n".join(_lines_of(_CLAUDE_SUBAGENT))
    for number, (call, agent) in enumerate(zip(calls, agents, strict=True)):
        own_rows = map(json.loads, _with_new_ids(text, number, ()).splitlines())
        file = write_rows(path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl", own_rows)
        file.with_suffix(".meta.json").write_text(json.dumps({"description": "Survey", "toolUseId": call}))


def _write_codex_subagents(path, rows):
    text = "\n".join(_lines_of(_CODEX_SUBAGENT))
    for number, thread in enumerate(_found(r'"agent_thread_id": "([\w-]+)"', rows)):
        header, *own_rows = map(json.loads, _with_new_ids(text, number, ()).splitlines())
        header["payload"].update(id=thread, thread_source="subagent")
        write_rows(path.with_name(f"rollout-2026-12-25T17-38-45-{thread}.jsonl"), [header, *own_rows])


def _write_gemini_subagents(path, rows):
    for number, _ in enumerate(set(_found(r'"id": "(invoke_agent\w+)"', rows))):
        write_rows(path.parent / rows[0]["sessionId"] / f"{number}.jsonl", rows[:1])


def _write_qwen_subagents(path, rows):
    for call in set(_found(r'"id": "(\w+)", "name": "agent"', rows)):
        write_rows(path.parents[1] / "subagents" / path.stem / f"agent-general-purpose-{call}.jsonl", rows[:1])


_SUBAGENT_WRITERS = {
    "claude": _write_claude_subagents,
    "codex": _write_codex_subagents,
    "gemini": _write_gemini_subagents,
    "qwen": _write_qwen_subagents,
}
