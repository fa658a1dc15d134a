"""Reads a session of opencode 2's in order, although its responses change in place.

A cursor names the first message that is not finished with (`seq`), and holds the decoder's `memory`. It may also hold
the id of the `last` message read, and the state of the `gaps`.
"""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

from fleetview.agents.base import Batch, Cursor, Page
from fleetview.agents.opencode.decoder import steers
from fleetview.agents.opencode.v2.decoder import KINDS, MessageDecoder, running_until
from fleetview.agents.opencode.v2.store import FIRST, LAST, Message, Store
from fleetview.agents.toolkit.gaps import Continuity, GapDetector
from fleetview.agents.toolkit.jsonl_reader import PAGE_TURNS, UNLIMITED
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.records import Record


class SessionReader:
    """Reads one session from one snapshot of the database."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store = store
        self._session_id = session_id

    def read(self, cursor: Cursor | None, budget: int, turns: int = 1) -> Batch:
        """With no cursor, or with one into opencode 1's copy of the session, start `turns` turns from the end."""
        if cursor is None or "from" in cursor:
            cursor = {"seq": self._start_of_last_turns(turns)}
        return self._read_until(cursor, LAST, budget)

    def page(self, before: Cursor | None) -> Page:
        openings = list(islice(self._openings(_position_before(before)), PAGE_TURNS + 1))
        start = {"seq": openings[PAGE_TURNS - 1]} if len(openings) > PAGE_TURNS else None
        batch = self._read_until(start or {}, _position_before(before), UNLIMITED)
        return Page(batch.records, start, batch.cursor)

    def dump_last_turn(self) -> str:
        return self._store.dump(self._session_id, self._start_of_last_turns(1))

    def _read_until(self, cursor: Cursor, end: int, budget: int) -> Batch:
        position = cursor.get("seq", FIRST)
        memory = deepcopy(cursor.get("memory", {}))
        decoder = MessageDecoder(self._store, self._session_id, memory, self._summarise_subagent)
        gaps = GapDetector(cursor.get("gaps"))
        last_id = cursor.get("last")
        if last_id and not self._store.has_message(last_id):
            gaps.note_loss()  # An undo has deleted messages, or the database was replaced.
            last_id = None
        records: list[Record] = []
        qualities: Counter[str] = Counter()
        more = False
        for message in self._store.messages_from(self._session_id, position):
            more = budget <= 0 and bool(qualities) and message.seq < end
            if more or message.seq >= end:
                break
            is_final = self._is_final(message)
            if message.data:
                records += gaps.admit(decoder.decode(message, is_final), Continuity.UNKNOWN, message.id)
            elif message.kind == "user":
                gaps.note_loss()
            last_id = message.id
            position = message.seq
            if not is_final:
                break
            position += 1
            qualities[_quality(message)] += 1
            budget -= message.size
        reached = {"seq": position, "memory": memory, "last": last_id, "gaps": gaps.state()}
        counts = [qualities[quality] for quality in ("unknown", "unreadable", "understood")]
        return Batch(tuple(records), reached, more, *counts)

    def _is_final(self, message: Message) -> bool:
        """Whether a message will change no more. A response that has failed may be tried again in the same row."""
        if message.kind != "assistant" or not message.data:
            return True
        if message.completed_at and "error" not in message.data:
            return True
        return self._store.is_superseded(self._session_id, message)

    def _start_of_last_turns(self, turns: int) -> int:
        return min(islice(self._openings(LAST), turns), default=FIRST)

    def _openings(self, end: int) -> Iterator[int]:
        """Where each turn that was prompted before `end` begins, the last first."""
        # Whether these prompts steer a turn or open one depends on the row before them.
        undecided: list[Message] = []
        for message in self._store.messages_before(self._session_id, end):
            if message.kind == "user":
                undecided.append(message)
            elif undecided and message.kind in ("assistant", "idle"):
                until = running_until(message, self._store.content(message))
                yield from (prompt.seq for prompt in undecided if not steers(until, prompt.created_at))
                undecided = []
        yield from (prompt.seq for prompt in undecided)

    def _summarise_subagent(self, child_id: str) -> TranscriptSummary:
        if not self._store.is_subagent_of(self._session_id, child_id):
            return TranscriptSummary(child_id)
        return TranscriptSummary(child_id, SessionReader(self._store, child_id).read(None, UNLIMITED).records)


def _position_before(page: Cursor | None) -> int:
    return int(page.get("seq", FIRST)) if page else LAST


def _quality(message: Message) -> str:
    if not message.data:
        return "unreadable"
    return "understood" if message.kind in KINDS else "unknown"
