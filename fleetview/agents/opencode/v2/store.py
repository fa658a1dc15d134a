"""The queries on opencode 2's tables."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from fleetview.agents.opencode.tables import DATA, SessionTable, dump_tables
from fleetview.agents.toolkit.json_object import JsonObject

FIRST = -1
LAST = 2**62

_MESSAGES = f"""SELECT CAST(seq AS INTEGER), CAST(id AS TEXT), CAST(type AS TEXT), CAST(time_created AS INTEGER), {DATA}
                FROM session_message WHERE session_id = ?"""
_DUMPED_TABLES = {
    "session_v2": ("id, parent_id, directory, title, time_created, time_updated", "id = :session"),
    "session_message": ("id, session_id, type, seq, time_created, data", "session_id = :session AND seq >= :seq"),
}
_DUMPED_PARTS = (
    "message_id, ordinal, data",
    "message_id IN (SELECT id FROM session_message WHERE session_id = :session AND seq >= :seq)",
)


class Message(NamedTuple):
    """One row of a conversation. Its data is empty if it is torn or too large."""

    seq: int  # orders the messages of a session
    id: str
    kind: str
    created: int  # in epoch milliseconds
    data: JsonObject
    size: int

    @property
    def created_at(self) -> float:
        return self.created / 1000

    @property
    def completed_at(self) -> float | None:
        return self.data.time("time", "completed")


class Store(SessionTable):
    """One snapshot of opencode 2's tables."""

    table = "session_v2"
    message_table = "session_message"
    is_prompt = "type = 'user'"

    def __init__(self, path: str, database: sqlite3.Connection, has_parts: bool) -> None:
        super().__init__(path, database)
        self._has_parts = has_parts

    def messages_from(self, session_id: str, seq: int) -> Iterator[Message]:
        return self._messages("AND seq >= ? ORDER BY seq", session_id, seq)

    def messages_before(self, session_id: str, seq: int) -> Iterator[Message]:
        """The latest first."""
        return self._messages("AND seq < ? ORDER BY seq DESC", session_id, seq)

    def _messages(self, clause: str, session_id: str, start: int) -> Iterator[Message]:
        for seq, message_id, kind, created, data in self._database.execute(
            f"{_MESSAGES} {clause}", (session_id, start)
        ):
            yield Message(seq, message_id, kind, created or 0, JsonObject.parse(data), len(data or ""))

    def content(self, message: Message) -> list[JsonObject]:
        """A response's texts and tool calls. They are in its own row, unless they have rows in `session_part`."""
        if self._has_parts:
            query = f"SELECT {DATA} FROM session_part WHERE message_id = ? ORDER BY ordinal"
            parts = [JsonObject.parse(data) for (data,) in self._database.execute(query, (message.id,))]
            if parts:
                return parts
        return message.data.children("content")

    def has_message(self, message_id: str) -> bool:
        query = "SELECT 1 FROM session_message WHERE id = ?"
        return self._database.execute(query, (message_id,)).fetchone() is not None

    def is_superseded(self, session_id: str, response: Message) -> bool:
        """Whether the session has gone beyond a response. Rows of other kinds can be added while one is written."""
        query = """SELECT 1 FROM session_message
                   WHERE session_id = ? AND seq > ? AND type IN ('user', 'assistant', 'idle')"""
        return self._database.execute(query, (session_id, response.seq)).fetchone() is not None

    def original_id(self, message: Message) -> str:
        """A fork gives its copies new ids and keeps their times, so they are older than their own session."""
        query = """SELECT message.id FROM session_message AS message
                   JOIN session_v2 AS session ON session.id = session_id
                   WHERE message.time_created = :created AND seq = :seq AND session.time_created <= :created
                   ORDER BY message.id = :id DESC LIMIT 1"""
        row = self._database.execute(query, {"created": message.created, "seq": message.seq, "id": message.id})
        return str((row.fetchone() or [message.id])[0])

    def child_with_task(self, session_id: str, task: str, since: float) -> str | None:
        """The session of a subagent that is still running, which its parent's tool call does not name yet."""
        query = "SELECT id FROM session_v2 WHERE parent_id = ? AND time_created >= ?"
        fitting = []
        for (child_id,) in self._database.execute(query, (session_id, round(since * 1000))):
            prompts = (message for message in self.messages_from(child_id, FIRST) if message.kind == "user")
            first = next(prompts, None)
            if first and first.data.text("text").endswith(task):
                fitting.append(str(child_id))
        return fitting[0] if len(fitting) == 1 else None

    def logins(self) -> dict[str, tuple[str, JsonObject]]:
        """The stored login that is in use, by provider: its id, and its key or its tokens."""
        columns = {name for _, name, *_ in self._database.execute("PRAGMA table_info(credential)")}
        value = "value" if "value" in columns else "NULL"
        query = f"SELECT integration_id, id, {value} FROM credential ORDER BY active, time_created, id"
        rows = self._database.execute(query)
        return {
            str(provider): (str(login_id), JsonObject.parse(login)) for provider, login_id, login in rows if provider
        }

    def dump(self, session_id: str, start: int) -> str:
        """SQL that rebuilds one session from a message on, and nothing of any other."""
        tables = _DUMPED_TABLES | ({"session_part": _DUMPED_PARTS} if self._has_parts else {})
        return dump_tables(self._database, tables, {"session": session_id, "seq": start})
