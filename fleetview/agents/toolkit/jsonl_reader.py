"""Reads a JSON Lines transcript through its decoder: from its last turn, from a cursor, or a page at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise

from fleetview.agents.base import Batch, Cursor, Page, TranscriptError
from fleetview.agents.toolkit.decoder import Decoder
from fleetview.agents.toolkit.decoding import DecodingPass
from fleetview.agents.toolkit.gaps import GapDetector
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.records import AutoResume, SubagentUpdate
from fleetview.host.tail import Tail, open_tail, stamp_of

LONGEST_TURN = 256 << 20
PAGE_TURNS = 5
UNLIMITED = 1 << 62  # a budget that no transcript exhausts
_PAGE_BYTES = 2 << 20
_AWAITING_REACH = 1 << 20  # how far before the last turn one that awaits a subagent is looked for


class JsonlReader:
    """Reads one transcript.

    A cursor holds an `offset`, the `mark` (a checksum) of the bytes before it, the file's `inode`, the decoder's
    `memory` and `ancestry`, the state of the `gaps`, and whether it is `in_oversized_row`. Any of them may be missing.
    """

    def __init__(self, path: str, decoder: type[Decoder]) -> None:
        self.path = path
        self._decoder = decoder

    def read(self, cursor: Cursor | None, budget: int, turns: int = 1) -> Batch:
        """With no cursor, or one from a file that has since been rewritten, start `turns` turns from the end."""
        has_been_read = bool(cursor and cursor.get("offset"))
        with self._opened(must_exist=has_been_read) as tail:
            if tail is None:
                return Batch((), self._cursor_without_file(cursor))
            inode = tail.inode
            if cursor is None:
                start = self._start_of_last_turns(tail, tail.size, turns)
                cursor = {"offset": self._first_offset(tail, start)}
            elif not _continues(tail, cursor, inode):
                cursor = self._cursor_after_rewrite(tail, cursor, turns, in_place=cursor.get("inode") == inode)
            return self._decode(tail, cursor, budget, inode)

    def page(self, before: Cursor | None) -> Page:
        """The last few turns, or those before an earlier page."""
        with self._opened(must_exist=before is not None) as tail:
            if tail is None:
                return Page((), None, {})
            end = tail.size if before is None else min(before["offset"], tail.size)
            openings = self._openings(tail, end)
            start = _earliest_within_a_page(openings, end, PAGE_TURNS)
            if start is None:
                start = _earliest_line(tail, end)
            elif end <= LONGEST_TURN and next(openings, None) is None:
                start = 0  # the first page also has whatever precedes the first turn
            batch = self._decode(tail, {"offset": start}, end - start, tail.inode)
            earlier = {"offset": start} if start else None
            return Page(batch.records, earlier, batch.cursor)

    def last_turn(self) -> bytes:
        """The header and the last turn's rows, without the bookkeeping that the decoder makes nothing of."""
        with self._opened(must_exist=False) as tail:
            if tail is None:
                return b""
            start = self._first_offset(tail, self._start_of_last_turns(tail, tail.size, 1))
            lines = list(self._telling_lines(tail, start))
            has_header = start > 0 and not self._decode(tail, {}, 1).records
            if has_header:
                lines.insert(0, next(tail.lines_from(0)).data or b"")
            return b"".join(line.rstrip() + b"\n" for line in lines if line)

    def _telling_lines(self, tail: Tail, start: int) -> Iterator[bytes]:
        """The lines that give a record, change what the decoder remembers, or cannot be understood."""
        decoding = DecodingPass(self.path, self._decoder, tail, {})
        for line in tail.lines_from(start):
            row = JsonObject.parse(line.data)
            before = decoding.decoder.snapshot(row)
            understood = decoding.understood
            decoding.records.clear()
            decoding.take(line)
            is_understood = bool(row) and decoding.understood > understood
            if decoding.records or not is_understood or decoding.decoder.snapshot(row) != before:
                yield line.data or b""
                continue
            stand_in = decoding.decoder.stand_in(row)
            if stand_in:
                yield json.dumps(stand_in).encode()

    @contextmanager
    def _opened(self, must_exist: bool) -> Iterator[Tail | None]:
        """Gives None for a file that has yet to appear."""
        try:
            with open_tail(self.path) as tail:
                yield tail
        except OSError as error:
            if must_exist or not isinstance(error, FileNotFoundError):
                raise TranscriptError(f"cannot read {self.path}: {error.strerror}") from error
            yield None

    def _cursor_without_file(self, cursor: Cursor | None) -> Cursor:
        """A file that was emptied and then deleted still owes its gap."""
        if not cursor or not cursor.get("gaps"):
            return {}
        gaps = GapDetector(cursor["gaps"])
        gaps.note_rewrite(in_place=False)
        return {**cursor, "gaps": gaps.state()}

    def _cursor_after_rewrite(self, tail: Tail, cursor: Cursor, turns: int, in_place: bool) -> Cursor:
        gaps = GapDetector(cursor.get("gaps"))
        gaps.note_rewrite(in_place)
        start = self._start_of_last_turns(tail, tail.size, turns)
        return {
            "offset": self._first_offset(tail, start),
            # Rows that follow no opening may be the rest of the turn that was being read.
            "memory": cursor.get("memory", {}) if start is None else {},
            "ancestry": cursor.get("ancestry", {}),
            "gaps": gaps.state(),
        }

    def _openings(self, tail: Tail, end: int) -> Iterator[int]:
        return self._decoder.openings(tail.lines_before(end, LONGEST_TURN))

    def _start_of_last_turns(self, tail: Tail, end: int, turns: int) -> int | None:
        return _earliest_within_a_page(self._openings(tail, end), end, turns)

    def _first_offset(self, tail: Tail, start: int | None) -> int:
        """Where to begin reading, given where the last turns start, if any do."""
        if start is None:
            start = _earliest_line(tail, tail.size)
        return self._start_of_awaiting_turn(tail, start)

    def _start_of_awaiting_turn(self, tail: Tail, start: int) -> int:
        """Move back to a turn whose subagent had not reported by `start`, since the report belongs to that turn."""
        mark = self._decoder.background_mark
        if mark is None or mark not in tail.between(max(0, start - _AWAITING_REACH), start):
            return start
        openings = [start, *self._decoder.openings(tail.lines_before(start, _AWAITING_REACH))]
        openings.reverse()
        awaiting: dict[str, int] = {}
        cursor: Cursor = {"offset": openings[0]}
        for opening, next_opening in pairwise(openings):
            batch = self._decode(tail, cursor, next_opening - opening)
            cursor = batch.cursor
            for record in batch.records:
                if isinstance(record, SubagentUpdate) and record.subagent.awaited:
                    awaiting.setdefault(record.subagent.id, opening)
                elif isinstance(record, AutoResume) and record.subagent:
                    awaiting.pop(record.subagent, None)
        return min(awaiting.values(), default=start)

    def _decode(self, tail: Tail, cursor: Cursor, budget: int, inode: int | None = None) -> Batch:
        decoding = DecodingPass(self.path, self._decoder, tail, cursor)
        start = cursor.get("offset", 0)
        offset = start
        more = False
        for line in tail.lines_from(start):
            if not decoding.take(line):
                break
            offset = line.end
            if offset - start >= budget:
                more = offset < tail.size
                break
        return decoding.finish(offset, more, inode)


def inode_of(path: str) -> int | None:
    stamp = stamp_of(path)
    return stamp[0] if stamp else None


def _continues(tail: Tail, cursor: Cursor, inode: int | None) -> bool:
    """Whether the file still holds what the cursor has read."""
    offset: int = cursor.get("offset", 0)
    if offset == 0:
        was_emptied = bool(cursor.get("gaps"))
        return not was_emptied or cursor.get("inode") == inode
    return offset <= tail.size and cursor.get("mark") == tail.mark(offset)


def _earliest_within_a_page(openings: Iterator[int], end: int, turns: int) -> int | None:
    """The start of the last `turns` turns, or of fewer if they are long."""
    start = None
    for start in islice(openings, turns):
        if end - start > _PAGE_BYTES:
            break
    return start


def _earliest_line(tail: Tail, end: int) -> int:
    """The first line within reach of `end`."""
    floor = end - LONGEST_TURN
    return next(tail.lines_from(floor)).end if floor > 0 else 0
