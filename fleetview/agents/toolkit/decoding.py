"""One pass of a decoder over the lines of a transcript, whole or damaged."""

import zlib

import msgspec

from fleetview.agents.base import Batch, Cursor
from fleetview.agents.toolkit.damage import REMNANT_BYTES, remnant_of, split_glued
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError
from fleetview.agents.toolkit.gaps import GapDetector
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.records import Record
from fleetview.host.tail import Line, Tail

_CHECKSUMMED = 256  # the bytes of a line that tell it from another that once stood at the same offset


class DecodingPass:
    """Collects the records and the row counts of the lines that it is given, starting from a cursor's state."""

    def __init__(self, path: str, decoder: type[Decoder], tail: Tail, cursor: Cursor) -> None:
        memory = msgspec.to_builtins(cursor.get("memory", {}))  # a deep copy
        self.decoder = decoder(path, memory, dict(cursor.get("ancestry", {})))
        self.records: list[Record] = []
        self.understood = 0
        self.unknown = 0
        self.unreadable = 0
        self._tail = tail
        self._gaps = GapDetector(cursor.get("gaps"))
        self._is_in_oversized_row = bool(cursor.get("in_oversized_row"))

    def take(self, line: Line) -> bool:
        """Decode a line. False if it is still being written, and must be read again later."""
        if line.data is None:
            self._skip_oversized(line)
            return True
        row = JsonObject.parse(line.data)
        # No proper prefix of a JSON object parses, so a row that does is whole even without its newline.
        if row:
            self._take_row(row, line.start, line.data)
        elif not line.ended:
            return False
        elif line.data.strip():
            self._take_damaged(line.start, line.data)
        self._is_in_oversized_row = False
        return True

    def finish(self, offset: int, more: bool, inode: int | None) -> Batch:
        """The batch of all the lines taken, which end at `offset`."""
        if not more:
            self._gaps.note_end()
        cursor = {
            "offset": offset,
            "mark": self._tail.mark(offset),
            "inode": inode,
            "memory": self.decoder.memory,
            "ancestry": self.decoder.ancestry,
            "gaps": self._gaps.state(),
            "in_oversized_row": self._is_in_oversized_row,
        }
        return Batch(tuple(self.records), cursor, more, self.unknown, self.unreadable, self.understood)

    def _take_row(self, row: JsonObject, offset: int, line: bytes) -> None:
        decoder = self.decoder
        decoder.offset = offset
        continuity = decoder.continuity(row)
        self._gaps.note_continuity(continuity)
        decoder.is_after_gap = self._gaps.is_pending
        try:
            records = list(decoder.decode(row))
        except UnknownRowError:
            self.unknown += 1
            return
        except MisshapenRowError:
            self._lose(row)
            return
        self.understood += 1
        if records:
            # Only a gap is named after its place, and few rows can have one before them.
            place = f"{decoder.position}:{zlib.crc32(line[:_CHECKSUMMED])}" if self._gaps.may_be_due else ""
            self.records += self._gaps.admit(records, continuity, place)

    def _take_damaged(self, offset: int, line: bytes) -> None:
        damaged, rows = split_glued(line, self.decoder.row_keys)
        if self._is_in_oversized_row:
            self.unreadable += 1
        elif damaged:
            self._lose(remnant_of(damaged))
        for index, row in rows:
            self._take_row(row, offset + index, line)

    def _skip_oversized(self, line: Line) -> None:
        """Such a row comes in several pieces, and only the first says what it is."""
        if self._is_in_oversized_row:
            self.unreadable += 1
        else:
            self._lose(remnant_of(self._tail.between(line.start, line.start + REMNANT_BYTES)))
        self._is_in_oversized_row = not line.ended

    def _lose(self, remnant: JsonObject) -> None:
        self.unreadable += 1
        if not self.decoder.survives_loss(remnant):
            self._gaps.note_loss()
