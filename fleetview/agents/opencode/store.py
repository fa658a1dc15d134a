"""The queries on opencode 1's tables, which all the processes of one data folder share."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetview.agents.opencode.tables import DATA, SessionTable, dump_tables
from fleetview.agents.toolkit.json_object import JsonObject

_MESSAGES = f"SELECT CAST(time_created AS INTEGER), CAST(id AS TEXT), {DATA} FROM message WHERE session_id = ?"

# What a dump holds of each table: the columns, and the condition on the rows.
_DUMPED_MESSAGES = "SELECT id FROM message WHERE session_id = :session AND (time_created, id) >= (:created, :id)"
_DUMPED_TABLES = {
    "session": ("id, parent_id, directory, title, time_created, time_updated", "id = :session"),
    "message": ("id, session_id, time_created, time_updated, data", f"id IN ({_DUMPED_MESSAGES})"),
    "part": ("id, message_id, session_id, time_created, time_updated, data", f"message_id IN ({_DUMPED_MESSAGES})"),
}


class Key(NamedTuple):
    """Orders the messages of a session."""

    created: int  # in epoch milliseconds
    id: str

    def successor(self) -> "Key":
        """A key after this one, and before that of any later message."""
        return Key(self.created, f"{self.id} ")


FIRST = Key(-1, "")
LAST = Key(2**62, "")


class Message(NamedTuple):
    """A request or a response. Its data is empty if it is torn or too large."""

    key: Key
    data: JsonObject
    size: int

    @property
    def id(self) -> str:
        return self.key.id

    @property
    def created_at(self) -> float:
        return self.key.created / 1000

    @property
    def role(self) -> str:
        return self.data.text("role")


class Part(NamedTuple):
    """A piece of a message, such as a text or a tool call. Its data is empty if it is torn or too large."""

    id: str
    data: JsonObject
    size: int

    @property
    def kind(self) -> str:
        return self.data.text("type")


class Store(SessionTable):
    """One snapshot of opencode 1's tables."""

    table = "session"
    message_table = "message"
    is_prompt = "json_valid(data) AND json_extract(data, '$.role') = 'user'"

    def messages_from(self, session_id: str, key: Key) -> Iterator[Message]:
        return self._messages("AND (time_created, id) >= (?, ?) ORDER BY time_created, id", session_id, key)

    def messages_before(self, session_id: str, key: Key) -> Iterator[Message]:
        """The latest first."""
        return self._messages("AND (time_created, id) < (?, ?) ORDER BY time_created DESC, id DESC", session_id, key)

    def _messages(self, clause: str, session_id: str, key: Key) -> Iterator[Message]:
        for created, message_id, data in self._database.execute(f"{_MESSAGES} {clause}", (session_id, *key)):
            yield Message(Key(created, message_id), JsonObject.parse(data), len(data or ""))

    def parts(self, message: Message) -> list[Part]:
        rows = self._database.execute(f"SELECT id, {DATA} FROM part WHERE message_id = ? ORDER BY id", (message.id,))
        return [Part(str(part_id), JsonObject.parse(data), len(data or "")) for part_id, data in rows]

    def has_message(self, message_id: str) -> bool:
        return self._database.execute("SELECT 1 FROM message WHERE id = ?", (message_id,)).fetchone() is not None

    def original_id(self, message: Message) -> str:
        """A fork gives its copies new ids and keeps their times, so they are older than their own session."""
        is_copy = """SELECT 1 FROM message JOIN session ON session.id = session_id
                     WHERE message.id = ? AND message.time_created < session.time_created"""
        if self._database.execute(is_copy, (message.id,)).fetchone() is None:
            return message.id
        first = self._database.execute("SELECT min(id) FROM message WHERE time_created = ?", (message.key.created,))
        return str(first.fetchone()[0])

    def dump(self, session_id: str, start: Key) -> str:
        """SQL that rebuilds one session from a message on, and nothing of any other."""
        parameters = {"session": session_id, "created": start.created, "id": start.id}
        return dump_tables(self._database, _DUMPED_TABLES, parameters)
