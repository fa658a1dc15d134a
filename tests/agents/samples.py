"""Transcripts that the real CLIs wrote against a stand-in model, cut down to the rows and fields that matter."""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from fleetview.agents.base import AccountInDoubtError
from fleetview.agents.registry import load_agents
from fleetview.core.model.records import AutoResume, Note, Prompt, Stop, SubagentUpdate, Text, ToolCall, ToolResult

FIXTURES = Path(__file__).parent / "fixtures"
JSONL_FIXTURES = sorted(path for path in FIXTURES.glob("*/*.jsonl") if path.parent.name != "opencode")
EVERYTHING = 1 << 40

OPENCODE_TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = OFF;
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, time_created, time_updated DEFAULT 0, directory DEFAULT '');
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id, data);
"""


def rows_of(agent, case):
    return [json.loads(line) for line in (FIXTURES / agent / f"{case}.jsonl").read_text().splitlines()]


def write_rows(path, rows, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)
    return path


def write_opencode(path, rows):
    is_new = not path.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(OPENCODE_TABLES if is_new else "PRAGMA synchronous = OFF")
        for row in rows:
            values = {key: json.dumps(value) if key == "data" else value for key, value in row.items()}
            table = values.pop("table")
            database.execute(f"REPLACE INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)
    return path


def write_cursor_store(path, messages, pending=False, **meta):
    """Built from descriptions of the format: no real store is public."""
    blobs = [json.dumps(message).encode() for message in messages]
    root = b"".join(b"\x0a\x20" + hashlib.sha256(blob).digest() for blob in blobs)
    root += b"\xd0\x01\xac\x02" + (b"\x22\x02{}" if pending else b"")
    meta = {"agentId": "chat", "latestRootBlobId": hashlib.sha256(root).hexdigest(), "lastUsedModel": "auto", **meta}
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS blobs (id TEXT PRIMARY KEY, data BLOB);
            CREATE TABLE IF NOT EXISTS meta (key TEXT PRIMARY KEY, value)""")
        for blob in (*blobs, root):
            database.execute("REPLACE INTO blobs VALUES (?, ?)", (hashlib.sha256(blob).hexdigest(), blob))
        database.execute("REPLACE INTO meta VALUES ('0', ?)", (json.dumps(meta).encode().hex(),))
    return path


def account_or_none(name, process):
    try:
        return load_agents()[name].account(process, None, str)
    except AccountInDoubtError:
        return None


def opened(name, path):
    agent = load_agents()[name]
    return agent, agent.bind_file(str(path))


def whole(name, path):
    agent, binding = opened(name, path)
    return agent.read(binding, agent.beginning(binding), EVERYTHING)


def last_turn(name, path):
    agent, binding = opened(name, path)
    return agent.read(binding, None, EVERYTHING)


def news_of(agent, binding, subagent):
    return next(iter(agent.follow_up(binding, [subagent])), None)


def only(kind, records):
    return [record for record in records if isinstance(record, kind)]


def outline(records):
    """One word a record, without steps and meters. A stop that is not final ends in "?"."""
    return " ".join(filter(None, map(_word, records)))


def _word(record):
    match record:
        case Prompt():
            return "steer" if record.steering else "prompt"
        case AutoResume():
            return "absorbed" if record.absorbed else "notice" if record.subagent else "wake"
        case Text():
            return "interim" if record.interim else "text"
        case Stop():
            return f"{record.fault.cause if record.fault else record.ending}{'' if record.final else '?'}"
        case SubagentUpdate():
            return f"child:{'awaited' if record.subagent.awaited else record.subagent.outcome}"
    return {ToolCall: "call", ToolResult: "result", Note: "aside"}.get(type(record))
