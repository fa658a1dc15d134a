"""Reads a session in order, although its rows change in place.

A cursor names the first message that is not finished with (`from`), and holds the decoder's `memory`.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import islice

from fleetview.agents.base import Batch, Cursor, Page, TranscriptError
from fleetview.agents.opencode.ancestry import Ancestry
from fleetview.agents.opencode.decoder import MessageDecoder, prompt_text, running_until, steers
from fleetview.agents.opencode.store import FIRST, LAST, Key, Message, Part, Store, locate, opened
from fleetview.agents.toolkit.gaps import GapDetector, Lineage
from fleetview.agents.toolkit.gist import Gist
from fleetview.agents.toolkit.journal import PAGE_TURNS
from fleetview.agents.toolkit.memo import Recent
from fleetview.core.model.records import Record
from fleetview.host.databases import database_stamp

_UNLIMITED = 1 << 62


def read_session(store: Store, session_id: str, cursor: Cursor | None, budget: int, end: Key = LAST) -> Batch:
    if cursor is None:
        cursor = {"from": next(_openings(store, session_id, LAST), FIRST)}
    position: Key = tuple(cursor.get("from", FIRST))
    decoder = MessageDecoder(store, deepcopy(cursor.get("memory", {})), lambda child: _run(store, session_id, child))
    gaps = GapDetector(cursor.get("gaps"))
    last_read = cursor.get("last")
    if last_read and not store.has_message(last_read):
        gaps.note_loss()
        last_read = None
    lineage = deepcopy(cursor.get("ancestry", {}))
    ancestry = Ancestry(store, Lineage(lineage), gaps)
    records: list[Record] = []
    tally: Counter[str] = Counter()
    more = False
    for message in store.messages_from(session_id, position):
        if message.key >= end or (more := budget <= 0 and bool(tally)):
            break
        parts = store.parts(message)
        is_final = _is_final(store, session_id, message, parts)
        records += ancestry.admit(message, parts, decoder.decode(message, parts, is_final), is_final)
        last_read = message.key[1]
        position = _after(message.key) if is_final else message.key
        if not is_final:
            break
        tally[_quality(message, parts)] += 1
        budget -= message.size + sum(part.size for part in parts)
    reached = {
        "from": list(position),
        "memory": decoder.memory,
        "last": last_read,
        "ancestry": lineage,
        "gaps": gaps.state(),
    }
    return Batch(tuple(records), reached, more, tally["unknown"], tally["unreadable"], tally["understood"])


def dump_last_turn(store: Store, session_id: str) -> str:
    return store.dump(session_id, next(_openings(store, session_id, LAST), FIRST))


def read_page(store: Store, session_id: str, before: Cursor | None) -> Page:
    end: Key = tuple(before["from"]) if before else LAST
    openings = list(islice(_openings(store, session_id, end), PAGE_TURNS + 1))
    start = {"from": list(openings[-2])} if len(openings) > PAGE_TURNS else None
    batch = read_session(store, session_id, start or {}, _UNLIMITED, end)
    return Page(batch.records, start, batch.cursor)


def _after(key: Key) -> Key:
    return key[0], f"{key[1]} "


def _quality(message: Message, parts: list[Part]) -> str:
    if not message.data.text("role") or not all(part.data.text("type") for part in parts):
        return "unreadable"
    return "understood" if message.data.text("role") in ("user", "assistant") else "unknown"


def _is_final(store: Store, session_id: str, message: Message, parts: list[Part]) -> bool:
    """A prompt's parts follow it by a moment. A response that a crash left open is over once another has begun."""
    role = message.data.text("role")
    if (
        role not in ("user", "assistant")
        or "completed" in message.data.child("time")
        or (role == "user" and prompt_text(parts))
    ):
        return True
    later = store.messages_from(session_id, _after(message.key))
    return any(role == "user" or following.data.text("role") == "assistant" for following in later)


def _openings(store: Store, session_id: str, end: Key) -> Iterator[Key]:
    prompts: list[Key] = []  # whether they steer depends on the response before them
    for message in store.messages_before(session_id, end):
        if message.data.text("role") == "user":
            prompts += [message.key] if prompt_text(store.parts(message)) else []
        elif prompts:
            parts = store.parts(message)
            if _is_final(store, session_id, message, parts):
                until = running_until(message.data, parts)
                yield from (key for key in prompts if not steers(until, key[0] / 1000))
            prompts = []
    yield from prompts


def _run(store: Store, parent_id: str, child_id: str) -> Gist:
    """Only a conversation's own subagents are followed, which rules out sessions that name each other."""
    is_child = child_id != parent_id and store.root_of(child_id) == parent_id
    return Gist(child_id, read_session(store, child_id, None, _UNLIMITED).records if is_child else ())


class SessionGists:
    """The gists of conversations, by their addresses."""

    def __init__(self) -> None:
        self._known: Recent[str, Gist] = Recent()

    def __getitem__(self, conversation: str) -> Gist:
        path, session_id = locate(conversation)
        gist, stamp = self._known.obtain(conversation, lambda: Gist(conversation)), database_stamp(path)
        if gist.stamp != stamp:
            with suppress(TranscriptError), opened(path) as store:
                cursor = gist.cursor or {
                    "from": min(islice(_openings(store, session_id, LAST), PAGE_TURNS), default=FIRST)
                }
                batch = read_session(store, session_id, cursor, _UNLIMITED)
                gist.absorb(batch.records)
                gist.cursor, gist.stamp = batch.cursor, stamp
        return gist
