"""The fleet of one tmux server on this machine.

Each method imports what only it needs, because imports are most of a short command's time.
"""

from fleetview.engine.local.acting import ActingCalls
from fleetview.engine.local.following import FollowingCalls
from fleetview.engine.local.history import HistoryCalls
from fleetview.engine.local.ordering import OrderingCalls
from fleetview.engine.local.reading import ReadingCalls
from fleetview.engine.local.usage import UsageCalls


class LocalFleet(FollowingCalls, ReadingCalls, ActingCalls, OrderingCalls, HistoryCalls, UsageCalls):
    """Implements `ServerFleet`, which says what each method does."""
