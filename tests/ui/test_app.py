"""What the app adds to the console: threads, dirty rows and notifications."""

import random
import sys
import threading

import pytest
from msgspec.structs import replace

from fleetview.core.model.errors import LedgerError, UsageError
from fleetview.core.model.subscription import Update
from fleetview.core.model.view import Alert
from fleetview.host.mirror import Mirror
from fleetview.settings.schema import ConsoleSettings, Notifications, Settings
from fleetview.ui.jobs import Job, JobRunner
from fleetview.ui.launch import run_console
from fleetview.ui.lines.surface import Surface
from fleetview.ui.live_app import LiveApp
from fleetview.ui.terminal import compact
from tests.support.waiting import wait_for
from tests.ui import sample
from tests.ui.fake_fleet import FakeFleet
from tests.ui.piloting import piloted, running


@piloted
async def test_keys_work_and_the_view_is_called_stale_while_the_engine_hangs():
    fleet, released = FakeFleet(), threading.Event()
    async with running(fleet.open) as ui:
        await ui.see("● live")
        fleet.poll = lambda: released.wait() and sample.VIEW
        await ui.press("G")
        await ui.see("▸", "spare")
        await ui.see("STALE")
        released.set()
        await ui.see("● live")
    assert fleet.open_count == 0


@piloted
async def test_only_the_start_of_a_row_is_repainted_when_its_time_moves_on(monkeypatch):
    fleet, repainted = FakeFleet(), []
    async with running(fleet.open) as ui:
        await ui.see("interim")
        await ui.pilot.pause()
        monkeypatch.setattr(Surface, "refresh", lambda self, *regions, **options: repainted.append(regions))
        fleet.view = replace(fleet.view, at=sample.NOW - 1)
        await ui.see("api-1", "37s")
    assert {(region.height, region.width < 40) for (region,) in repainted if region.y > 7} == {(1, True)}
    assert len(repainted) < 10


@pytest.mark.parametrize(("bell", "terminal"), [(True, False), (False, True)])
@piloted
async def test_an_alert_shows_and_sounds_as_the_settings_say(bell, terminal, monkeypatch):
    fleet, written = FakeFleet(), []
    monkeypatch.setattr(LiveApp, "bell", lambda self: written.append("bell"))
    async with running(fleet.open, Settings(notifications=Notifications(bell=bell, terminal=terminal))) as ui:
        monkeypatch.setattr(ui.app._driver, "write", written.append)
        fleet.pending_alerts.append(Alert("needs_input", "docs needs you", "approve"))
        await ui.see("docs needs you: approve")
        assert written == (["bell"] if bell else ["\x1b]9;fleetview: docs needs you: approve\x07"])


@pytest.mark.parametrize("apart", [{"is_slow": True}, {"lane": "other"}])
def test_quick_jobs_keep_their_order_and_do_not_wait_for_a_slow_one_or_another_lane(apart):
    fleet, released, results = FakeFleet(), threading.Event(), []
    jobs = JobRunner(fleet.open, lambda reply: reply())
    jobs.submit(Job(lambda _: released.wait(), results.append, results.append, **apart))
    for number in range(50):
        jobs.submit(Job(lambda _, number=number: number, results.append, results.append))
    wait_for(lambda: len(results) == 50)
    released.set()
    jobs.finish(30)
    assert (results, fleet.open_count) == ([*range(50), True], 0)


def test_a_fleet_that_cannot_be_opened_fails_the_job_aloud():
    def refuse():
        raise LedgerError("the ledger is locked")

    failures = []
    jobs = JobRunner(refuse, lambda reply: reply())
    jobs.submit(Job(lambda fleet: None, print, failures.append))
    jobs.finish(30)
    assert failures == ["the ledger is locked"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [(Settings(console=ConsoleSettings(theme="nope")), "no theme"), (Settings(keys={"quit": "nokey"}), "keys.quit")],
)
def test_bad_settings_are_refused_before_anything_is_opened(settings, message):
    with pytest.raises(UsageError, match=message):
        run_console(pytest.fail, settings)


def test_compacted_output_is_shorter_and_draws_the_same():
    chance = random.Random(3)
    colours = ["2;48;2;48", "2;38;5;1", "5;48", "5;38"]
    styles = [
        f"{flags}38;{front};48;{back}" for flags in ("", "1;", "1;7;") for front in colours for back in colours[1:3]
    ]
    spans = [*(f"\x1b[{style}mx\x1b[0m" for style in [*styles, "31", "2"]), "plain"]
    rows = ["".join(chance.choices(spans, k=15)) for _ in range(50)]
    compacted = compact("\n".join(rows))
    assert len(compacted) < len("\n".join(rows))
    assert Mirror().draw(compacted.split("\n"), 80, None) == Mirror().draw(rows, 80, None)


@piloted
async def test_the_engine_can_import_a_library_that_asks_for_the_outputs_encoding():
    fleet = FakeFleet()
    fleet.fetch = lambda subscription: Update(replace(sample.VIEW, server=f"in {sys.stdout.encoding}"), subscription)
    async with running(fleet.open) as ui:
        await ui.see("tmux: in utf-8")
