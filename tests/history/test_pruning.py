"""Old history goes, on an order or by the settings, and its space comes back."""

import random
import sqlite3
from contextlib import closing

import pytest

from fleetview.core.model.enums import Outcome
from fleetview.ledger import fallback
from fleetview.settings.schema import History, Settings
from tests.ledger.released import restore, sql
from tests.support.engine import monitor_of
from tests.support.past import DAY, ids_of, past, record
from tests.support.scripted import Scripted, answer, limit, prompt


def long_turns(count, ago):
    chance = random.Random(ago)
    return [past(answer=f"needle {chance.randbytes(1500).hex()}", ago=ago) for _ in range(count)]


@pytest.mark.parametrize("history", ["new", "upgraded", "upgrade cut short"])
def test_prune_gives_the_space_back_and_only_with_yes(fleetview, history):
    if history != "new":
        restore(3, fleetview.ledger)
    record(fleetview, *long_turns(900, 40 * DAY))
    kept = record(fleetview, *long_turns(100, DAY))
    if history == "upgrade cut short":
        with closing(sqlite3.connect(fleetview.ledger)) as ledger:
            ledger.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    assert len(fleetview.json("search", "needle", "--limit", 2000)) == 1000
    [planned] = fleetview.json("prune", "--before", "30d")
    assert (planned["removed"], len(fleetview.json("turns"))) == (False, 1000)

    [done] = fleetview.json("prune", "--before", "30d", "--yes")
    assert (done["turns"] >= 900, done["turns"], done["removed"]) == (True, planned["turns"], True)
    assert done["bytes_before"] / 5 > done["bytes_after"] >= fleetview.ledger.stat().st_size
    assert sorted(ids_of(fleetview.json("search", "needle", "--limit", 2000))) == sorted(kept)
    assert sql(fleetview.ledger, "PRAGMA integrity_check") == [("ok",)]


def test_it_needs_a_time_and_is_forbidden_when_read_only(fleetview):
    record(fleetview, past(ago=9 * DAY), past(ago=DAY))
    refused = fleetview("prune", "--yes")
    assert (refused.exit_code, "keep_days" in refused.stderr) == (2, True)
    fleetview.configure("[history]\nkeep_days = 7")
    assert fleetview.json("--read-only", "prune")[0]["turns"] == 1
    assert fleetview("--read-only", "prune", "--yes").exit_code == 2


def test_a_panes_latest_turn_stays_and_a_failed_turn_takes_its_screen_along(tmux, fleetview):
    api = Scripted(tmux, "api")
    api.write(prompt("one"), limit())
    fleetview.until("api", outcome="backend_exhausted")
    api.write(prompt("two"), answer("Done."))
    fleetview.until("api", outcome="completed")
    assert sql(fleetview.ledger, "SELECT turn FROM failure_screens") == [(1,)]
    fleetview.json("prune", "--before", "0s", "--yes")
    assert (ids_of(fleetview.json("turns")), sql(fleetview.ledger, "SELECT turn FROM failure_screens")) == (["t2"], [])


def test_a_watcher_goes_on_pruning_until_nothing_old_is_left(tmux, fleetview):
    record(fleetview, *[past(ago=9 * DAY, outcome=Outcome.FAILED)] * 700)
    with monitor_of(tmux, Settings(history=History(7))) as monitor:
        for _ in range(5):
            monitor.refresh(needs_server=False)
    assert sql(fleetview.ledger, "SELECT count(*) FROM turns UNION SELECT count(*) FROM texts") == [(0,)]


def test_a_read_only_watcher_forgets_old_turns_and_keeps_what_it_has_seen_of_stored_ones(tmux, fleetview, monkeypatch):
    monkeypatch.setattr(fallback, "_TURNS_KEPT", 5)
    monkeypatch.setattr(fallback, "_TIME_TO_READ", 0)
    api = Scripted(tmux, "api")
    api.write(prompt("stored"))
    fleetview.until("api", outcome="open")
    api.write(answer("Done."))
    with monitor_of(tmux, read_only=True) as monitor:
        for number in range(60):
            api.write(prompt(f"job {number}"), answer("Done."))
            view = monitor.refresh()
        count = monitor.ledgers.current.database.value
        assert (view.panes[0].turn.id, monitor.ledgers.turn("t1").outcome) == ("t61", Outcome.COMPLETED)
        assert (
            max(count(f"SELECT count(*) FROM {table}") for table in ("turns", "texts", "events", "turn_versions")) < 40
        )


def test_a_time_in_another_year_is_shown_with_it_and_one_in_the_future_is_warned_of(fleetview):
    result = fleetview("prune", "--before", "2999-12-01")
    assert ("before 2999-12-01 00:00" in result.stdout, "is in the future" in result.stderr) == (True, True)
