"""Reads the messages of one of Cursor's stores as records.

A cursor holds how many messages have been read (`count`), the id of the `last`, and whether that one was an answer
whose end is `withheld` because a tool call was pending. It may also hold the file's `inode`, and the
state of the `gaps`.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from fleetview.agents.base import Batch, Cursor, Page
from fleetview.agents.cursor.messages import ROLES, opens_no_turn, records_of, typed_prompt
from fleetview.agents.cursor.store import Chat, open_chat
from fleetview.agents.toolkit.damage import REMNANT_BYTES, remnant_of
from fleetview.agents.toolkit.gaps import Continuity, GapDetector
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.agents.toolkit.jsonl_reader import PAGE_TURNS, UNLIMITED, inode_of
from fleetview.core.model.records import Ending, Record, Stop


def read(path: str, cursor: Cursor | None, budget: int) -> Batch:
    """With no cursor, or one from a chat that has since been rewritten, start at the last turn."""
    with open_chat(path) as chat:
        if cursor is None:
            cursor = {"count": _start_of_last_turn(chat)}
        elif not _continues(chat, cursor):
            gaps = GapDetector(cursor.get("gaps"))
            gaps.note_rewrite(in_place=cursor.get("inode") == inode_of(path))
            cursor = {"count": _start_of_last_turn(chat), "gaps": gaps.state()}
        return _read_until(chat, cursor, len(chat.message_ids), budget)


def page(path: str, before: Cursor | None) -> Page:
    with open_chat(path) as chat:
        end = len(chat.message_ids)
        if before:
            end = min(before["count"], end)
        openings = list(islice(_openings(chat, end), PAGE_TURNS + 1))
        start = openings[PAGE_TURNS - 1] if len(openings) > PAGE_TURNS else 0
        batch = _read_until(chat, {"count": start}, end, UNLIMITED)
        earlier = {"count": start} if start else None
        return Page(batch.records, earlier, batch.cursor)


def _openings(chat: Chat, end: int) -> Iterator[int]:
    """The index of each prompt before `end`, the last first."""
    for index in reversed(range(end)):
        blob = chat.blob(chat.message_ids[index])
        if b'"user"' not in blob:
            continue
        message = JsonObject.parse(blob)
        if typed_prompt(message.text("role"), message):
            yield index


def _start_of_last_turn(chat: Chat) -> int:
    return next(_openings(chat, len(chat.message_ids)), 0)


def _continues(chat: Chat, cursor: Cursor) -> bool:
    count: int = cursor.get("count", 0)
    if count == 0:
        return True
    return count <= len(chat.message_ids) and chat.message_ids[count - 1] == cursor.get("last")


def _read_until(chat: Chat, cursor: Cursor, end: int, budget: int) -> Batch:
    gaps = GapDetector(cursor.get("gaps"))
    qualities: Counter[str] = Counter()
    records: list[Record] = []
    if cursor.get("withheld"):
        records.append(Stop(None, Ending.FINISHED, final=False))
    count = cursor.get("count", 0)
    while count < end:
        blob = chat.blob(chat.message_ids[count])
        message = JsonObject.parse(blob)
        records += _decode(chat, count, message, gaps)
        qualities[_quality(message)] += 1
        count += 1
        budget -= len(blob)
        if budget <= 0:
            break
    more = count < end
    if not more:
        gaps.note_end()
    ends_in_stop = bool(records) and isinstance(records[-1], Stop)
    is_withheld = ends_in_stop and chat.has_pending_call and count == len(chat.message_ids)
    if is_withheld:
        records.pop()
    reached = {
        "count": count,
        "last": chat.message_ids[count - 1] if count else None,
        "withheld": is_withheld,
        "inode": inode_of(chat.path),
        "gaps": gaps.state(),
    }
    return Batch(tuple(records), reached, more, qualities["unknown"], qualities["unreadable"], qualities["understood"])


def _decode(chat: Chat, index: int, message: JsonObject, gaps: GapDetector) -> list[Record]:
    blob_id = chat.message_ids[index]
    role = message.text("role")
    is_lost = not role or (role == "user" and "content" not in message)
    if is_lost and not opens_no_turn(remnant_of(chat.beginning_of(blob_id, REMNANT_BYTES))):
        gaps.note_loss()
    message_id = f"{chat.name}:{index}:{blob_id[:8]}"
    return gaps.admit(records_of(role, message, message_id, chat.model), Continuity.UNKNOWN, message_id)


def _quality(message: JsonObject) -> str:
    role = message.text("role")
    if not role:
        return "unreadable"
    return "understood" if role in ROLES else "unknown"
