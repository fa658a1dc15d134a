"""The other agents of one CLI, which a binding must exclude."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from fleetview.agents.base import BindRequest, TranscriptRef
from fleetview.core.model.parsed_screen import ParsedScreen
from fleetview.core.sight import Life
from fleetview.engine.dossier import Watched


def seat_of(one: Watched, lately_dead: bool = False) -> BindRequest | None:
    if one.process is None or (one.life is Life.GONE and not lately_dead):
        return None
    dossier, binding = one.dossier, one.dossier.current_binding
    return BindRequest(
        dossier.pane, one.process, one.title, one.rows, one.reading or ParsedScreen(), binding, dossier.prompted_at
    )


class Peers:
    """It lasts for one pass, and costs nothing in a pass that links no pane."""

    def __init__(self, seated: Iterable[Watched]) -> None:
        self._seated = seated

    @cached_property
    def _seats(self) -> dict[str, dict[Watched, BindRequest]]:
        seats: dict[str, dict[Watched, BindRequest]] = defaultdict(dict)
        for one in self._seated:
            if seat := seat_of(one):
                seats[one.dossier.agent][one] = seat
        return seats

    @cached_property
    def _holders(self) -> dict[TranscriptRef | None, set[Watched]]:
        holders: dict[TranscriptRef | None, set[Watched]] = defaultdict(set)
        for one in self._seated:
            holders[one.dossier.binding].add(one)
        return holders

    def beside(self, one: Watched) -> list[BindRequest]:
        seats = self._seats[one.dossier.agent]
        seats.pop(one, None)
        return list(seats.values())

    def update(self, one: Watched) -> str | None:
        """Take in a new link. Returns another pane whose process writes the same conversation.

        Through one server, two panes share a conversation in good order.
        """
        if seat := seat_of(one):
            self._seats[one.dossier.agent][one] = seat
        if not seat or not seat.binding or one.dossier.runner:
            return None
        (holders := self._holders[seat.binding]).add(one)
        rivals = (rival for other in holders - {one} if (rival := seat_of(other)) and rival.binding == seat.binding)
        return min((rival.pane for rival in rivals), default=None)
