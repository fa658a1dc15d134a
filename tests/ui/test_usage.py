"""The usage view, and meters in the panels."""

import random

import pytest
from msgspec.structs import replace

from fleetview.core.model.errors import FleetviewError
from fleetview.core.model.usage import Grouping, Usage, UsageRow
from fleetview.core.model.values import Meter
from fleetview.ui.lines.chart import Bar, bar_chart
from fleetview.ui.lines.styles import ACCENT
from fleetview.ui.lines.text import text_of, width_of
from tests.ui import sample
from tests.ui.driving import Operator
from tests.ui.sample import NOW
from tests.ui.test_any_input import HOSTILE, assert_only_text

MIDNIGHT = NOW - NOW % 86400


def give_meters(operator, *meters):
    credential = replace(sample.CREDENTIALS[2], meters=meters)
    operator.fleet.view = replace(operator.fleet.view, credentials=(credential,))
    return operator.look()


def test_it_goes_through_the_groupings_and_the_periods(operator):
    asked = []
    rows_of = operator.fleet.usage
    operator.fleet.usage = lambda by, since: asked.append((by, since)) or rows_of(by, since)
    assert "$103.96" in operator.press("U").screen
    assert "WORKER  SHARE" in operator.press("b").screen
    assert "$509.75" in operator.press("p").screen
    operator.press("p", "p")
    days_back = [since and (MIDNIGHT - since) / 86400 for _, since in asked]
    assert [by for by, _ in asked[:4]] == [Grouping.CREDENTIAL, Grouping.DAY, Grouping.WORKER, Grouping.DAY]
    assert days_back == [6, 6, 6, 6, 29, 29, None, None, 0, 6]


def test_choices_that_are_made_while_it_counts_lead_to_one_more_request(operator):
    jobs = []
    operator.state.submit = jobs.append
    assert "Counting…" in operator.press("U", "b", "b").screen
    for number in (0, 1):
        operator._call(jobs[number].run(lambda: operator.fleet))
    assert (len(jobs), "MODEL " in operator.screen, "counting" in operator.screen) == (2, True, False)


def test_rows_that_do_not_fit_are_summed_until_they_are_unfolded(operator):
    assert "23 more" in operator.press("U", "p", "p", "b", "b", "b", "b").screen
    assert "2026-08-20" not in operator.screen
    assert "2026-08-20" in operator.press("f", "G").screen


def test_an_unpriced_model_is_named_and_makes_the_bars_show_tokens(operator):
    rows = [UsageRow(HOSTILE, 1, Usage(900, unpriced=("brand-new",))), UsageRow("old", 1, Usage(100, priced_cost=2))]
    operator.fleet.usage = lambda by, since: rows
    screen = operator.press("U").screen
    assert all(words in screen for words in ("$2.00 + unpriced", "Unpriced: brand-new", "Tokens by", "90%", "[b]x[/]"))
    assert_only_text(screen.replace("\n", ""))
    assert "100%" in operator.press("t").screen


def test_a_missing_host_is_named_and_a_failure_leaves_the_windows(operator):
    operator.fleet.warnings = lambda: ["build: its release of fleetview cannot do that"]
    assert "▲ build: its release" in operator.press("U").screen

    def fail(by, since):
        raise FleetviewError("the ledger is damaged")

    operator.fleet.usage = fail
    screen = operator.press("b").screen
    assert ("the ledger is damaged" in screen, "AT THIS PACE" in screen, "$" in screen) == (True, True, False)


def test_a_full_window_is_not_called_nearly_spent(operator):
    assert "↳ 5h spent, resets 16:20" in give_meters(operator, Meter("5h", 100, NOW + 7200, NOW - 130)).screen


def test_windows_show_their_age_and_pace_and_follow_the_view(operator):
    give_meters(operator, Meter("5h", 92, NOW + 7200, NOW - 130), Meter("7d", 99, NOW - 1, NOW - 130))
    assert all(words in operator.screen for words in ("92% 5h 2m ago", "5h nearly spent, runs out 14:33"))
    row = next(row for row in operator.press("U").rows if "runs out" in row and "2m ago" in row)
    assert ("92%" in row, "16:20" in row, "99%" in operator.screen) == (True, True, False)
    assert "No account's windows are known" in give_meters(operator).screen


def test_it_opens_on_an_empty_ledger_in_the_smallest_terminal():
    operator = Operator(size=(40, 12))
    operator.fleet.usage = lambda by, since: []
    assert "$0.00" in operator.press("U", "p", "p").screen


@pytest.mark.parametrize("seed", range(30))
def test_a_chart_fills_its_box_and_a_greater_value_is_never_lower(seed):
    chance = random.Random(seed)
    width, height = chance.randrange(32, 121), chance.randrange(4, 10)
    values = sorted(chance.choice([0, 0.001, chance.uniform(0, 5000)]) for _ in range(chance.randrange(7, 121)))
    lines = bar_chart([Bar("Sep 30", value, ACCENT) for value in values], "${:,.2f}".format, width, height)
    assert (len(lines), set(map(width_of, lines))) == (height + 1, {width})
    columns = zip(*map(text_of, lines), strict=True)
    heights = [sum("▁▂▃▄▅▆▇█".find(cell) + 1 for cell in column) for column in columns]
    drawn = [each for each in heights if each]
    assert drawn == sorted(drawn)
    assert drawn[-1] == (8 * (height - 1) if values[-1] else 1)


def test_a_long_folder_keeps_its_host_and_its_end(operator):
    rows = [UsageRow("build//srv" + "/deep" * 30 + "/api", 1, Usage(1), host="build")]
    operator.fleet.usage = lambda by, since: rows
    row = next(row for row in operator.press("U", "b", "b", "b").rows if "build/…" in row)
    assert "/deep/api  " in row
