"""The queries on Cursor's `store.db`: blobs by hash, and a root blob that lists a chat's messages in order."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fleetview.agents.base import TranscriptError
from fleetview.agents.cursor.protobuf import byte_fields
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.host.databases import snapshot
from fleetview.host.tail import LONGEST_LINE

# The fields of the root blob.
_MESSAGE_FIELD = 1
_PENDING_CALL_FIELD = 4

_ID_BYTES = 32


class Chat:
    """One snapshot of a store."""

    def __init__(self, path: str, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        self.has_tables = {"blobs", "meta"} <= tables
        # The metadata may hold a key, so only these values leave it.
        meta = self._read_meta() if self.has_tables else JsonObject()
        self.name = meta.text("agentId") or Path(path).parent.name
        self.model = meta.text("lastUsedModel") or None
        self.is_subagent = "subagentInfo" in meta if meta else None
        self.message_ids: list[str] = []
        self.has_pending_call = False
        for number, value in byte_fields(self.blob(meta.text("latestRootBlobId"))):
            if number == _MESSAGE_FIELD and len(value) == _ID_BYTES:
                self.message_ids.append(value.hex())
            elif number == _PENDING_CALL_FIELD:
                self.has_pending_call = True

    def _read_meta(self) -> JsonObject:
        """It is JSON, either plain or in hexadecimal."""
        row = self._database.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
        if row is None or not row[0]:
            return JsonObject()
        return JsonObject.parse(row[0]) or JsonObject.parse(bytes.fromhex(row[0]))

    def blob(self, blob_id: str) -> bytes:
        """Empty if the blob is missing or too large."""
        if not blob_id:
            return b""
        query = "SELECT CAST(data AS BLOB) FROM blobs WHERE id = ? AND length(data) <= ?"
        row = self._database.execute(query, (blob_id, LONGEST_LINE)).fetchone()
        return row[0] if row else b""

    def beginning_of(self, blob_id: str, size: int) -> bytes:
        """The first bytes of a blob, however large it is."""
        query = "SELECT substr(CAST(data AS BLOB), 1, ?) FROM blobs WHERE id = ?"
        row = self._database.execute(query, (size, blob_id)).fetchone()
        return row[0] if row and row[0] else b""


@contextmanager
def open_chat(path: str) -> Iterator[Chat]:
    """Raises `TranscriptError` if the store cannot be read."""
    try:
        with snapshot(path) as database:
            yield Chat(path, database)
    except sqlite3.Error as error:
        raise TranscriptError(f"cannot read {path}: {error}") from error
    except ValueError as error:
        raise TranscriptError(f"{path} is not in the format of Cursor's stores: {error}") from error


def is_store(path: str) -> bool:
    with suppress(TranscriptError), open_chat(path) as chat:
        return chat.has_tables
    return False


def is_subagent(path: str) -> bool | None:
    """None while the store does not say."""
    with suppress(TranscriptError), open_chat(path) as chat:
        return chat.is_subagent
    return None
