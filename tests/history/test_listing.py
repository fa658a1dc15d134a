"""`turns`, with its options, a page at a time."""

import json
import random
from datetime import datetime

import pytest

from fleetview.api import Fleet, UsageError
from fleetview.core.model.enums import Outcome
from fleetview.core.text.moments import parse_moment
from fleetview.engine.history import listing
from tests.support.past import DAY, HOUR, ids_of, past, record
from tests.support.scripted import Scripted, answer, prompt


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(listing, "_TURNS_IN_A_PAGE", 4)
    monkeypatch.setattr(listing, "_TURNS_AT_ONCE", 2)


@pytest.mark.parametrize("seed", range(5))
def test_any_options_give_the_turns_that_fit_oldest_first(fleetview, small_pages, seed):
    chance = random.Random(seed)
    starts = {hours: past(ago=(hours + 0.5) * HOUR).started_at for hours in range(6)}
    turns = [
        past(
            outcome=chance.choice([Outcome.COMPLETED, Outcome.CUT_OFF, Outcome.FAILED]),
            credential=chance.choice(["a", "b", None]),
            started_at=chance.choice(list(starts.values())),
            pane=chance.choice(["%9", "%9", ""]),
        )
        for _ in range(40)
    ]
    in_order = sorted(zip(turns, record(fleetview, *turns), strict=True), key=lambda pair: pair[0].started_at)
    for _ in range(10):
        hours, limit = chance.randint(1, 7), chance.choice([1, 4, 5, 9, 100])
        outcomes = chance.sample(["completed", "cut_off", "failed"], chance.randint(0, 2))
        credential, extended = chance.choice(["A", None]), chance.random() < 0.5
        words = ["--since", f"{hours}h", "--limit", limit, *(f"--outcome={outcome}" for outcome in outcomes)]
        words += ["--credential", credential] * bool(credential) + ["--extended"] * extended
        fitting = [
            turn_id
            for turn, turn_id in in_order
            if turn.started_at >= past(ago=hours * HOUR).started_at
            and turn.outcome in (outcomes or Outcome)
            and (turn.credential == "a" or not credential)
            and (turn.pane or extended)
        ]
        assert ids_of(fleetview.json("turns", *words)) == fitting[-limit:]


@pytest.mark.parametrize("count", [0, 1, 9])
def test_the_streamed_json_is_that_of_one_list(fleetview, small_pages, count):
    record(fleetview, *[past(answer='two\nlines "é" \udce9')] * count)
    printed = fleetview("turns", "--json").stdout
    assert (printed, len(json.loads(printed))) == (json.dumps(json.loads(printed), indent=2) + "\n", count)


def test_turns_are_loaded_only_as_they_are_used_and_a_limit_holds_meanwhile(fleetview, small_pages):
    ids = record(fleetview, *(past(ago=HOUR - number) for number in range(12)))
    with Fleet(fleetview.tmux.socket) as fleet:
        limited, whole = fleet.turns(limit=10), fleet.turns()
        later = record(fleetview, past(ago=1))
        assert (ids_of(limited), ids_of(whole)) == (ids[2:], ids + later)
        with pytest.raises(UsageError, match="completed"):
            fleet.turns(outcome="complete")


def test_a_pane_keeps_its_own_turns_over_pages_and_in_memory(tmux, fleetview, small_pages):
    record(fleetview, *[past()] * 6)
    api = Scripted(tmux, "api")
    fleetview.panes()
    api.write(*(part for number in range(5) for part in (prompt(f"job {number}"), answer("ok"))), prompt("job 5"))
    fleetview.until("api", outcome="open")
    api.write(answer("ok"), prompt("job 6"), answer("ok"))
    in_memory = fleetview.json("--read-only", "turns", "api", "--limit", 6, "--outcome", "completed")
    assert [turn["prompt"] for turn in in_memory] == [f"job {number}" for number in range(1, 7)]
    assert fleetview.json("--read-only", "turns", "--outcome", "open") == []


NOW = datetime(2026, 12, 31, 8, 0)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("8h", "2026-12-31 00:00"),
        (" 1h 30m ago", "2026-12-31 06:30"),
        ("7:15", "2026-12-31 07:15"),
        ("22:30", "2026-12-30 22:30"),
        ("Yesterday", "2026-12-30 00:00"),
        ("2026-12-01", "2026-12-01 00:00"),
        ("2026-12-30t22:00:00.5z", "2026-12-30 22:00:00.5+00:00"),
    ],
)
def test_a_time_as_people_type_it(typed, expected):
    assert parse_moment(typed, NOW.timestamp()) == datetime.fromisoformat(expected).timestamp()


@pytest.mark.parametrize("typed", ["", "soon", "25:00", "2026-13-01", "-1h", "99999d", "2026", "20261230"])
def test_what_is_no_time_is_refused(fleetview, typed):
    record(fleetview, past(ago=DAY))
    result = fleetview("turns", f"--since={typed}")
    assert (result.exit_code, "is not a time" in result.stderr) == (2, True)
