"""Which events the log leaves out."""

import pytest
from msgspec.structs import replace

from fleetview.core.model.enums import Outcome, State
from fleetview.core.model.view import Event, EventType
from fleetview.ui.format.badges import pane_badge
from fleetview.ui.format.events import log_entries
from tests.ui.sample import NOW, pane

DONE = pane(1, "api", State.IDLE, Outcome.COMPLETED)
STILL_BUSY = replace(DONE, state=State.WORKING)


@pytest.mark.parametrize(("after", "logged"), [(0, [DONE]), (10, [DONE, STILL_BUSY, DONE])])
def test_a_spinner_that_outlasts_its_turn_is_not_logged_as_new_work(after, logged):
    """Codex takes its spinner down a tenth of a second after it has recorded the end."""
    events = [
        Event(1, NOW, EventType.TURN_SETTLED, turn=DONE.turn),
        Event(2, NOW + after, EventType.STATE, pane=STILL_BUSY),
        Event(3, NOW + after + 0.2, EventType.STATE, pane=DONE),
    ]
    assert [entry.badge for entry in log_entries(events)] == [pane_badge(shown) for shown in logged]
