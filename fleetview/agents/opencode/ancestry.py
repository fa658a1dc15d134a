"""Whether a response of opencode's belongs to the turn being read. Each names the request that it answers."""

from collections.abc import Iterable

from fleetview.agents.opencode.store import Message, Part, Store
from fleetview.agents.toolkit.gaps import Continuity, GapDetector, Lineage, opens_turn
from fleetview.core.model.records import Record


class Ancestry:
    """Follows the requests of a turn, and puts a `Gap` before a response to any other."""

    def __init__(self, store: Store, lineage: Lineage, gaps: GapDetector) -> None:
        self._store = store
        self._lineage = lineage
        self._gaps = gaps

    def admit(self, message: Message, parts: list[Part], decoded: Iterable[Record], is_final: bool) -> list[Record]:
        """The records of one message, with a `Gap` among them if one is due."""
        records = list(decoded)
        role = message.role
        continuity = Continuity.UNKNOWN
        if role == "assistant":
            continuity = self._follow_response(message)
            self._gaps.note_continuity(continuity)
        elif role == "user" and is_final:
            self._follow_request(message, parts, records)
        elif not role:
            self._gaps.note_loss()
        return self._gaps.admit(records, continuity, message.id)

    def _follow_request(self, message: Message, parts: list[Part], records: list[Record]) -> None:
        is_whole = bool(parts) and all(part.kind for part in parts)
        if any(opens_turn(record) for record in records):
            self._lineage.restart(message.id)
        elif records or is_whole:
            self._lineage.add(message.id)
        else:
            self._gaps.note_loss()

    def _follow_response(self, message: Message) -> Continuity:
        request_id = message.data.text("parentID")
        continuity = self._lineage.judge(request_id)
        if request_id and continuity is not Continuity.SAME_TURN:
            self._lineage.restart(request_id)
        # A fork's copy may still name the request in the session that it was copied from.
        if continuity is Continuity.BROKEN and self._store.original_id(message) != message.id:
            return Continuity.UNKNOWN
        return continuity
