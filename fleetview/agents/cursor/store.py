"""Cursor's `store.db`: blobs by hash, and a root blob that lists a chat's messages in order.

A cursor holds how many messages have been read (`count`), the id of the `last`, and whether that one was an answer
whose end is `withheld` because a tool call was pending.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from fleetview.agents.base import Batch, Cursor, Page, TranscriptError
from fleetview.agents.cursor.messages import ROLES, opens_no_turn, records_of, typed_prompt
from fleetview.agents.cursor.protobuf import byte_fields
from fleetview.agents.toolkit.damage import REMNANT_BYTES, remnant_of
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.gaps import Continuity, GapDetector
from fleetview.agents.toolkit.journal import PAGE_TURNS, inode_of
from fleetview.core.model.records import Ending, Record, Stop
from fleetview.host.databases import snapshot
from fleetview.host.tail import LONGEST_LINE

_MESSAGE_FIELD, _PENDING_FIELD, _ID_BYTES = 1, 4, 32
_UNLIMITED = 1 << 62


class _Chat:
    """One snapshot of a store. Its `meta` may hold a key, and must go nowhere."""

    def __init__(self, path: str, database: sqlite3.Connection) -> None:
        self._database = database
        self.inode = inode_of(path)
        self.has_tables = {"blobs", "meta"} <= {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        self.meta = self._read_meta() if self.has_tables else Fields()
        self._name = self.meta.text("agentId") or Path(path).parent.name
        root = list(byte_fields(self._blob(self.meta.text("latestRootBlobId"))))
        self.ids = [value.hex() for number, value in root if number == _MESSAGE_FIELD and len(value) == _ID_BYTES]
        self._is_pending = any(number == _PENDING_FIELD for number, _ in root)

    def _read_meta(self) -> Fields:
        row = self._database.execute("SELECT CAST(value AS TEXT) FROM meta WHERE key = '0'").fetchone()
        text = (row and row[0]) or ""
        return Fields.parse(text) or Fields.parse(bytes.fromhex(text))

    def _blob(self, blob_id: str) -> bytes:
        query = "SELECT CAST(data AS BLOB) FROM blobs WHERE id = ? AND length(data) <= ?"
        row = self._database.execute(query, (blob_id, LONGEST_LINE)).fetchone() if blob_id else None
        return row[0] if row else b""

    def _remnant(self, blob_id: str) -> Fields:
        """What is left of a message that is torn or too large."""
        query = "SELECT substr(CAST(data AS BLOB), 1, ?) FROM blobs WHERE id = ?"
        row = self._database.execute(query, (REMNANT_BYTES, blob_id)).fetchone()
        return remnant_of(row[0]) if row and row[0] else Fields()

    def openings(self, end: int) -> Iterator[int]:
        for index in reversed(range(end)):
            blob = self._blob(self.ids[index])
            if b"user_query" in blob and typed_prompt((message := Fields.parse(blob)).text("role"), message):
                yield index

    def continues(self, cursor: Cursor) -> bool:
        count = cursor.get("count", 0)
        return bool(count == 0 or self.ids[count - 1 : count] == [cursor.get("last")])

    def read(self, start: int, end: int, budget: int, gaps: GapDetector, withheld: bool = False) -> Batch:
        records: list[Record] = [Stop(None, Ending.FINISHED, final=False)] if withheld else []
        tally: Counter[str] = Counter()
        count = start
        while count < end and (budget > 0 or count == start):
            blob = self._blob(self.ids[count])
            message = Fields.parse(blob)
            role, message_id = message.text("role"), f"{self._name}:{count}:{self.ids[count][:8]}"
            is_lost = not role or (role == "user" and "content" not in message)
            if is_lost and not opens_no_turn(self._remnant(self.ids[count])):
                gaps.note_loss()
            decoded = records_of(role, message, message_id, self.meta.text("lastUsedModel") or None)
            records += gaps.admit(decoded, Continuity.UNKNOWN, message_id)
            tally["understood" if role in ROLES else "unknown" if role else "unreadable"] += 1
            count, budget = count + 1, budget - len(blob)
        withheld = self._is_pending and count == len(self.ids) and bool(records) and isinstance(records[-1], Stop)
        cursor: Cursor = {"count": count, "last": self.ids[count - 1] if count else None, "withheld": withheld}
        if count >= end:
            gaps.note_end()
        cursor |= {"inode": self.inode, "gaps": gaps.state()}
        kept = tuple(records[:-1] if withheld else records)
        return Batch(kept, cursor, count < end, tally["unknown"], tally["unreadable"], tally["understood"])


@contextmanager
def _opened(path: str) -> Iterator[_Chat]:
    try:
        with snapshot(path) as database:
            yield _Chat(path, database)
    except sqlite3.Error as error:
        raise TranscriptError(f"cannot read {path}: {error}") from error
    except ValueError as error:
        raise TranscriptError(f"{path} is not in the format of Cursor's stores: {error}") from error


def read(path: str, cursor: Cursor | None, budget: int) -> Batch:
    with _opened(path) as chat:
        gaps = GapDetector(cursor.get("gaps") if cursor else None)
        if cursor is None or not chat.continues(cursor):
            if cursor is not None:
                gaps.note_rewrite(in_place=cursor.get("inode") == chat.inode)
            cursor = {"count": next(chat.openings(len(chat.ids)), 0)}
        return chat.read(cursor.get("count", 0), len(chat.ids), budget, gaps, cursor.get("withheld", False))


def page(path: str, before: Cursor | None) -> Page:
    with _opened(path) as chat:
        end = min(before["count"], len(chat.ids)) if before else len(chat.ids)
        openings = list(islice(chat.openings(end), PAGE_TURNS + 1))
        start = openings[-2] if len(openings) > PAGE_TURNS else 0
        batch = chat.read(start, end, _UNLIMITED, GapDetector())
        return Page(batch.records, {"count": start} if start else None, batch.cursor)


def is_store(path: str) -> bool:
    with suppress(TranscriptError), _opened(path) as chat:
        return chat.has_tables
    return False


def is_subagent(path: str) -> bool | None:
    """None while the store does not say."""
    with suppress(TranscriptError), _opened(path) as chat:
        return "subagentInfo" in chat.meta if chat.meta else None
    return None
