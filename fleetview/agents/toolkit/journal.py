"""Reads a JSON Lines transcript through its decoder: from its last turn, from a cursor, or a page at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from itertools import islice, pairwise

from fleetview.agents.base import Batch, Cursor, Page, TranscriptError
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError
from fleetview.agents.toolkit.fields import Fields
from fleetview.agents.toolkit.memo import Recent
from fleetview.core.model.records import AutoResume, Record, SubagentUpdate
from fleetview.host.tail import Line, Tail, open_tail

LONGEST_TURN = 256 << 20
PAGE_TURNS = 5
_PAGE_BYTES = 2 << 20
_NEARBY = 1 << 20  # how far before the last turn one that awaits a subagent is looked for


class Journal:
    """One transcript. A cursor holds an `offset`, the `mark` of the bytes before it, and the decoder's `memory`."""

    def __init__(self, path: str, decoder: type[Decoder]) -> None:
        self.path = path
        self._decoder = decoder

    def read(self, cursor: Cursor | None, budget: int, turns: int = 1) -> Batch:
        """With no cursor, or one from a file that has since been rewritten, start `turns` turns from the end."""
        with self._opened(expected=bool(cursor and cursor.get("offset"))) as tail:
            if tail is None:
                return Batch((), {})
            if cursor is None or not _continues(tail, cursor):
                start, has_no_opening = self._turns_before(tail, tail.size, turns)
                # After a truncation, such rows are the rest of the turn that was being read.
                memory = cursor.get("memory", {}) if cursor and has_no_opening else {}
                cursor = {"offset": self._awaiting_turn(tail, start), "memory": memory}
            return self._decode(tail, cursor, budget)

    def page(self, before: Cursor | None) -> Page:
        with self._opened(expected=before is not None) as tail:
            if tail is None:
                return Page((), None, {})
            end = tail.size if before is None else min(before["offset"], tail.size)
            start, is_first = self._turns_before(tail, end, PAGE_TURNS, peek=True)
            start = 0 if is_first and end <= LONGEST_TURN else start
            batch = self._decode(tail, {"offset": start}, end - start)
            return Page(batch.records, {"offset": start} if start else None, batch.cursor)

    def last_turn(self) -> bytes:
        """The header and the last turn's rows, without the bookkeeping that the decoder makes nothing of."""
        with self._opened(expected=False) as tail:
            if tail is None:
                return b""
            start = self._awaiting_turn(tail, self._turns_before(tail, tail.size, 1)[0])
            decoder, is_header = self._decoder(self.path, {}), start > 0 and not self._decode(tail, {}, 1).records
            kept = list(islice(tail.lines_from(0), is_header))
            for line in tail.lines_from(start):
                records: list[Record] = []
                before, quality = deepcopy(decoder.memory), _translate(decoder, line, Fields.parse(line.data), records)
                if records or quality != "understood" or decoder.memory != before:
                    kept.append(line)
            return b"".join(line.data.rstrip() + b"\n" for line in kept if line.data)

    @contextmanager
    def _opened(self, expected: bool) -> Iterator[Tail | None]:
        """Gives None for a file that has yet to appear."""
        try:
            with open_tail(self.path) as tail:
                yield tail
        except OSError as error:
            if expected or not isinstance(error, FileNotFoundError):
                raise TranscriptError(f"cannot read {self.path}: {error.strerror}") from error
            yield None

    def _turns_before(self, tail: Tail, end: int, turns: int, peek: bool = False) -> tuple[int, bool]:
        """Where the last few turns before `end` start, and with `peek`, whether no turn precedes them."""
        openings = self._decoder.openings(tail.lines_before(end, LONGEST_TURN))
        start = None
        for start in islice(openings, turns):
            if end - start > _PAGE_BYTES:
                break
        if start is None:
            return _line_after(tail, end - LONGEST_TURN), True
        return start, peek and next(openings, None) is None

    def _awaiting_turn(self, tail: Tail, start: int) -> int:
        """Move back to a turn whose subagent had not reported by `start`, since the report belongs to that turn."""
        mark = self._decoder.background_mark
        if mark is None or mark not in tail.between(max(0, start - _NEARBY), start):
            return start
        openings = [start, *self._decoder.openings(tail.lines_before(start, _NEARBY))][::-1]
        awaiting: dict[str, int] = {}
        cursor: Cursor = {"offset": openings[0]}
        for opening, following in pairwise(openings):
            batch = self._decode(tail, cursor, following - opening)
            cursor = batch.cursor
            for record in batch.records:
                if isinstance(record, SubagentUpdate) and record.subagent.awaited:
                    awaiting.setdefault(record.subagent.id, opening)
                elif isinstance(record, AutoResume) and record.subagent:
                    awaiting.pop(record.subagent, None)
        return min(awaiting.values(), default=start)

    def _decode(self, tail: Tail, cursor: Cursor, budget: int) -> Batch:
        decoder = self._decoder(self.path, deepcopy(cursor.get("memory", {})))
        start = offset = cursor.get("offset", 0)
        records: list[Record] = []
        tally: Counter[str] = Counter()
        more = False
        for line in tail.lines_from(start):
            row = Fields.parse(line.data)
            # No proper prefix of a JSON object parses, so a row that does is whole even without its newline.
            if not (line.ended or row or line.data is None):
                break
            if line.data is None or line.data.strip():
                tally[_translate(decoder, line, row, records)] += 1
            offset = line.end
            if offset - start >= budget:
                more = offset < tail.size
                break
        reached = {"offset": offset, "mark": tail.mark(offset), "memory": decoder.memory}
        return Batch(tuple(records), reached, more, tally["unknown"], tally["unreadable"], tally["understood"])


def _translate(decoder: Decoder, line: Line, row: Fields, records: list[Record]) -> str:
    if not row:
        return "unreadable"
    decoder.offset = line.start
    try:
        records.extend(list(decoder.decode(row)))
    except UnknownRowError:
        return "unknown"
    except MisshapenRowError:
        return "unreadable"
    return "understood"


def _continues(tail: Tail, cursor: Cursor) -> bool:
    offset = cursor.get("offset", 0)
    return bool(offset == 0 or (offset <= tail.size and cursor.get("mark") == tail.mark(offset)))


def _line_after(tail: Tail, offset: int) -> int:
    return next(tail.lines_from(offset)).end if offset > 0 else 0


def first_rows(path: str, count: int = 1) -> list[Fields]:
    """The rows at the top of a file, where its header is. None if it cannot be read."""
    try:
        with open_tail(path) as tail:
            return [Fields.parse(line.data) for line in islice(tail.lines_from(0), count)]
    except OSError:
        return []


def header_of(path: str) -> Fields:
    return next(iter(first_rows(path)), Fields())


class Headers:
    """Some text fields from the first rows of files. A header is written once, so it is read once."""

    def __init__(self, *names: str) -> None:
        self._names = names
        self._known: Recent[str, Fields] = Recent()

    def __getitem__(self, path: str) -> Fields:
        if known := self._known.get(path):
            return known
        header = header_of(path)
        return self._known.put(path, Fields({name: header.text(name) for name in self._names})) if header else header
