"""The thread that reads the fleet: how soon it looks, what it passes on, and what it survives."""

from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from fleetview.core.model.subscription import Subscription
from fleetview.ui.poller import Poller
from tests.support.waiting import wait_for
from tests.ui.fake_fleet import FakeFleet
from tests.ui.piloting import piloted, running

NEVER = 3600


@contextmanager
def polling(fleet, subscription):
    published = []
    poller = Poller(fleet.open, lambda: published.append(poller.take()))
    poller.subscribe(subscription)
    poller.start()
    try:
        wait_for(lambda: published)
        yield poller, published
    finally:
        poller.stop()
        poller.join()


def look_again(fleet):
    looks = []
    fleet.poll = lambda: looks.append(1) or fleet.view
    wait_for(lambda: fleet.wake() or len(looks) > 2)


def test_the_engine_is_not_held_to_the_pace_of_drawing():
    fleet = FakeFleet()
    with polling(fleet, Subscription(least_interval=NEVER, most_interval=NEVER)) as (poller, published):
        fleet.view = replace(fleet.view, panes=())
        look_again(fleet)
        assert len(published) == 1
        poller.wake()
        wait_for(lambda: published[-1].view.panes == ())


def test_a_look_that_finds_nothing_new_draws_nothing():
    fleet = FakeFleet()
    with polling(fleet, Subscription(least_interval=0, most_interval=NEVER)) as (_, published):
        look_again(fleet)
        assert len(published) == 1


@pytest.mark.parametrize("call", ["poll", "wait_for_change", "pictures", "conversation"])
@piloted
async def test_a_call_that_raises_is_shown_and_the_console_recovers(call):
    def fail(*_, **__):
        raise KeyError("surprise")

    fleet = FakeFleet()
    async with running(fleet.open) as ui:
        await ui.see("● live")
        setattr(fleet, call, fail)
        await ui.see("KeyError", "surprise")
        await ui.see("docs", "BLOCKED")
        delattr(fleet, call)
        await ui.until(lambda: "surprise" not in "".join(ui.rows))


def test_a_pane_that_is_typed_into_is_mirrored_at_a_quicker_rate(operator):
    assert operator.controller.subscription.frame > 5 * operator.press("i").controller.subscription.frame
