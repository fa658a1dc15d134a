"""Which workers count as having gone with their server."""

import pytest

from fleetview.core.model.worker import Worker, WorkerState
from fleetview.core.workers.sightings import Circumstances, Sighting, after_sighting


@pytest.mark.parametrize(("status", "is_restored"), [("signal SIGKILL", True), ("signal SIGTERM", False)])
def test_a_lost_worker_with_orders_goes_with_its_server_unless_someone_ended_it(status, is_restored):
    lost = Worker("api", "claude", state=WorkerState.LOST, exit_status=status)
    seen = Sighting(has_ended=True, exit_status=status, has_lost_server=True)
    assert (
        after_sighting(lost, seen, Circumstances(100.0, "boot", 99.0, has_orders=True)).went_with_server == is_restored
    )
