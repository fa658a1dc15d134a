"""Many agents that are plainly at work are looked at in groups, so that no pass is long enough to hold up a dialog."""

from collections.abc import Iterable
from math import ceil, inf

from fleetview.engine.watch.tracked import TrackedAgent

GROUP = 50
"""How many one pass looks at. A crowd is more than that, and fewer are looked at in every sweep."""

_MOST_SWEEPS_IN_A_ROUND = 2
_ROUNDING = 0.001


class Crowd:
    """The groups take turns at even intervals. A member that falls quiet is heard, and does not wait for its turn.

    All times are by the monotonic clock.
    """

    def __init__(self) -> None:
        self.next_turn = inf
        self._last_looks: dict[TrackedAgent, float] = {}  # the one that has waited longest comes first
        self._group_size = 0
        self._interval = 0.0
        self._longest_wait = 0.0

    def regroup(self, at_work: Iterable[TrackedAgent], sweep_interval: float, monotonic: float) -> set[TrackedAgent]:
        """In each sweep. Returns the members that this sweep can leave out, which are all but the new ones."""
        members = set(at_work)
        if len(members) <= GROUP:
            self._last_looks = {}
            self.next_turn = inf
            return set()
        self._last_looks = {tracked: time for tracked, time in self._last_looks.items() if tracked in members}
        staying = set(self._last_looks)
        self._last_looks.update(dict.fromkeys(members - staying, monotonic))

        groups = ceil(len(members) / GROUP)
        sweeps_in_a_round = min(len(members) / GROUP, _MOST_SWEEPS_IN_A_ROUND)
        self._group_size = ceil(len(members) / groups)
        self._interval = sweeps_in_a_round * sweep_interval / groups
        self._longest_wait = _MOST_SWEEPS_IN_A_ROUND * sweep_interval
        self.next_turn = min(self.next_turn, monotonic + self._interval)
        return staying

    def take_turn(self, monotonic: float) -> list[TrackedAgent]:
        """The group that is due, if one is. It also has everyone for whom the next turn would be too late."""
        if monotonic < self.next_turn:
            return []
        has_missed_turn = monotonic >= self.next_turn + self._interval
        this_turn = monotonic if has_missed_turn else self.next_turn
        self.next_turn = this_turn + self._interval

        group: list[TrackedAgent] = []
        for tracked, last_look in self._last_looks.items():
            can_wait = self.next_turn <= last_look + self._longest_wait + _ROUNDING
            if can_wait and len(group) >= self._group_size:
                break
            group.append(tracked)
        for tracked in group:
            del self._last_looks[tracked]
            self._last_looks[tracked] = this_turn
        return group
