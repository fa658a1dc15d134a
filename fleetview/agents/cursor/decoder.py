"""The rows of Cursor's `agent-transcripts` files as records. They have no ids and no times."""

import zlib
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from fleetview.agents.cursor.messages import ROLES, opens_no_turn, records_of, typed_prompt
from fleetview.agents.toolkit.decoder import Decoder, MisshapenRowError, UnknownRowError, rows_with
from fleetview.agents.toolkit.json_object import JsonObject
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Prompt, Record, Stop
from fleetview.core.model.values import Fault
from fleetview.host.tail import Line


class CursorDecoder(Decoder):
    """Decodes the JSON Lines file of a chat. It needs no memory."""

    row_keys = ("role", "message")

    @staticmethod
    def openings(backwards: Iterable[Line]) -> Iterator[int]:
        for offset, row in rows_with(backwards, b'"user"'):
            if typed_prompt(row.text("role"), row.child("message")):
                yield offset

    def survives_loss(self, remnant: JsonObject) -> bool:
        return opens_no_turn(remnant)

    def decode(self, row: JsonObject) -> Iterable[Record]:
        if row.text("type") == "turn_ended":
            return [_stop_of(row.text("status"), row.text("error"))]
        if row.text("role") not in ROLES:
            raise UnknownRowError
        if "content" not in row.child("message"):
            raise MisshapenRowError
        records = records_of(row.text("role"), row.child("message"), self.position)
        return [_with_lasting_id(record) for record in records]


def _with_lasting_id(record: Record) -> Record:
    """The file may be rewritten shorter, and another prompt may then stand at the same position."""
    if isinstance(record, Prompt):
        return replace(record, id=f"{record.id}:{zlib.crc32(record.text.encode()):08x}")
    return record


def _stop_of(status: str, error: str) -> Stop:
    if status == "aborted" or error.startswith("User aborted"):
        return Stop(None, Ending.INTERRUPTED)
    if status == "success":
        return Stop(None, Ending.FINISHED)
    return Stop(None, Ending.FAILED, fault=Fault(Cause.OTHER, error))
