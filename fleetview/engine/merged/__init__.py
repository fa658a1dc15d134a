"""Any number of tmux servers, on any number of hosts, as one fleet. With one server it only hands each call on."""

from fleetview.engine.merged.acting import ActingCalls
from fleetview.engine.merged.following import FollowingCalls
from fleetview.engine.merged.history import HistoryCalls
from fleetview.engine.merged.reading import ReadingCalls


class MergedFleet(FollowingCalls, ReadingCalls, HistoryCalls, ActingCalls):
    """Implements `Fleet`, which says what each method does."""
