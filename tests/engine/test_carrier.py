"""Which worker a carrier attends to first, when one tick has no time for all."""

from fleetview.core.model.ids import Ref
from fleetview.engine.fleet import SendRequest
from fleetview.engine.orders import carrier
from fleetview.engine.orders.typed_order import TypedOrder
from tests.support.engine import fleet_of
from tests.support.waiting import wait_for


def test_recovery_goes_first_and_then_the_worker_that_has_been_idle_longest(sim, tmux, fleetview, monkeypatch):
    for name in ("recent", "rested", "stopped"):
        sim.start("codex", name)
    for name, tag in (("rested", "short"), ("recent", "short"), ("stopped", "overloaded")):
        fleetview("send", name, f"hello #{tag}", "--wait")
    fleetview.configure("[recovery]\nretry = true\nbackoff = 0")
    started = []
    start = TypedOrder.start

    def noted_start(job, pane):
        start(job, pane)
        started.append(job.order.name)

    monkeypatch.setattr(TypedOrder, "start", noted_start)
    monkeypatch.setattr(carrier, "_BUDGET", 1000)
    with fleet_of(tmux) as fleet:
        for name in ("recent", "rested"):
            fleet.queue(SendRequest("next #short", Ref(name)))
    with fleet_of(tmux, carries_out_orders=True) as fleet:
        wait_for(lambda: fleet.poll() and len(started) == 3)
    assert started == ["stopped", "rested", "recent"]
