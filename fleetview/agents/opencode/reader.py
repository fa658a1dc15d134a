"""Reads a session of opencode 1's in order, although its rows change in place.

A cursor names the first message that is not finished with (`from`), and holds the decoder's `memory`. It may also hold
the id of the `last` message read, the turn's `ancestry` and the state of the `gaps`.
"""

from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice

from fleetview.agents.base import Batch, Cursor, Page
from fleetview.agents.opencode.ancestry import Ancestry
from fleetview.agents.opencode.decoder import MessageDecoder, prompt_text, running_until, steers
from fleetview.agents.opencode.store import FIRST, LAST, Key, Message, Part, Store
from fleetview.agents.toolkit.gaps import GapDetector, Lineage
from fleetview.agents.toolkit.jsonl_reader import PAGE_TURNS, UNLIMITED
from fleetview.agents.toolkit.summary import TranscriptSummary
from fleetview.core.model.records import Record

_ROLES = ("user", "assistant")


class SessionReader:
    """Reads one session from one snapshot of the database."""

    def __init__(self, store: Store, session_id: str) -> None:
        self._store = store
        self._session_id = session_id

    def read(self, cursor: Cursor | None, budget: int, turns: int = 1) -> Batch:
        """With no cursor, or with one into opencode 2's copy of the session, start `turns` turns from the end."""
        if cursor is None or "seq" in cursor:
            cursor = {"from": self._start_of_last_turns(turns)}
        return self._read_until(cursor, LAST, budget)

    def page(self, before: Cursor | None) -> Page:
        end = Key(*before.get("from", FIRST)) if before else LAST
        openings = list(islice(self._openings(end), PAGE_TURNS + 1))
        start = {"from": list(openings[PAGE_TURNS - 1])} if len(openings) > PAGE_TURNS else None
        batch = self._read_until(start or {}, end, UNLIMITED)
        return Page(batch.records, start, batch.cursor)

    def dump_last_turn(self) -> str:
        return self._store.dump(self._session_id, self._start_of_last_turns(1))

    def _read_until(self, cursor: Cursor, end: Key, budget: int) -> Batch:
        position = Key(*cursor.get("from", FIRST))
        decoder = MessageDecoder(self._store, deepcopy(cursor.get("memory", {})), self._summarise_subagent)
        gaps = GapDetector(cursor.get("gaps"))
        lineage = dict(cursor.get("ancestry", {}))
        ancestry = Ancestry(self._store, Lineage(lineage), gaps)
        last_id = cursor.get("last")
        if last_id and not self._store.has_message(last_id):
            gaps.note_loss()  # messages were deleted, or the database was replaced
            last_id = None
        records: list[Record] = []
        qualities: Counter[str] = Counter()
        more = False
        for message in self._store.messages_from(self._session_id, position):
            if message.key >= end:
                break
            if budget <= 0 and qualities:
                more = True
                break
            parts = self._store.parts(message)
            is_final = self._is_final(message, parts)
            records += ancestry.admit(message, parts, decoder.decode(message, parts, is_final), is_final)
            last_id = message.id
            if not is_final:
                position = message.key
                break
            position = message.key.successor()
            qualities[_quality(message, parts)] += 1
            budget -= message.size + sum(part.size for part in parts)
        reached = {
            "from": list(position),
            "memory": decoder.memory,
            "last": last_id,
            "ancestry": lineage,
            "gaps": gaps.state(),
        }
        return Batch(
            tuple(records), reached, more, qualities["unknown"], qualities["unreadable"], qualities["understood"]
        )

    def _is_final(self, message: Message, parts: list[Part]) -> bool:
        """Whether a message will change no more."""
        if message.role not in _ROLES or "completed" in message.data.child("time"):
            return True
        if message.role == "user" and prompt_text(parts):
            return True
        later = self._store.messages_from(self._session_id, message.key.successor())
        if message.role == "user":
            return next(later, None) is not None  # a prompt's parts follow it by a moment
        # A response that a crash left open is over once another has begun.
        return any(following.role == "assistant" for following in later)

    def _start_of_last_turns(self, turns: int) -> Key:
        return min(islice(self._openings(LAST), turns), default=FIRST)

    def _openings(self, end: Key) -> Iterator[Key]:
        """Where each turn before `end` begins, the last first."""
        # Whether these prompts steer a turn or open one depends on the response before them.
        undecided: list[Message] = []
        for message in self._store.messages_before(self._session_id, end):
            if message.role == "user":
                if prompt_text(self._store.parts(message)):
                    undecided.append(message)
            elif undecided:
                yield from self._openings_after(message, undecided)
                undecided = []
        for prompt in undecided:
            yield prompt.key

    def _openings_after(self, response: Message, prompts: list[Message]) -> list[Key]:
        parts = self._store.parts(response)
        if not self._is_final(response, parts):
            return []
        until = running_until(response.data, parts)
        return [prompt.key for prompt in prompts if not steers(until, prompt.created_at)]

    def _summarise_subagent(self, child_id: str) -> TranscriptSummary:
        if not self._store.is_subagent_of(self._session_id, child_id):
            return TranscriptSummary(child_id)
        return TranscriptSummary(child_id, SessionReader(self._store, child_id).read(None, UNLIMITED).records)


def _quality(message: Message, parts: list[Part]) -> str:
    if not message.role or not all(part.kind for part in parts):
        return "unreadable"
    return "understood" if message.role in _ROLES else "unknown"
