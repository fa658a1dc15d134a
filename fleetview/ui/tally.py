"""How many agents are in each condition. It is counted when the roster changes, and not for each frame."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from fleetview.core.model.enums import State
from fleetview.core.model.view import Pane
from fleetview.ui.roster import is_lost, is_stale, will_go_on


class Tally(Struct, frozen=True):
    """A stale agent counts as stale and as nothing else, since nobody knows what it is doing now."""

    in_need: int
    incidents: tuple[int, ...]  # The size of each that has stopped several of those in need.
    working: int
    planned: int
    lost: int
    prompts: int
    unread: int
    stale: int
    stale_in_need: int

    @classmethod
    def of(cls, panes: Sequence[Pane]) -> "Tally":
        live = [pane for pane in panes if not is_stale(pane)]
        in_need = [pane for pane in live if pane.needs_operator]
        incidents = Counter(pane.incident for pane in in_need if pane.incident)
        return cls(
            in_need=len(in_need),
            incidents=tuple(size for size in incidents.values() if size > 1),
            working=sum(pane.state is State.WORKING for pane in live),
            planned=sum(map(will_go_on, live)),
            lost=sum(map(is_lost, live)),
            prompts=sum(pane.waiting_prompts for pane in live),
            unread=sum(pane.unread for pane in live),
            stale=len(panes) - len(live),
            stale_in_need=sum(pane.needs_operator for pane in panes) - len(in_need),
        )
