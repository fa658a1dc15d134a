"""Forty days of the sample fleet's usage."""

import random
from datetime import date

from fleetview.core.model.usage import NO_USAGE, Grouping, Usage, UsageRow
from tests.ui.sample import NOW, PANES

DAY = 86400


def _spendings():
    chance = random.Random(1)
    for days_ago in (number for number in range(40) if number % 7 != 3):
        for pane in chance.sample(PANES, chance.randrange(3, 10)):
            size = chance.randrange(1000, 90_000)
            usage = Usage(size, size // 3, size * 20, size * 2, 0, priced_cost=size / 15_000)
            yield NOW - days_ago * DAY, pane, UsageRow("", 1 + size // 9000, usage)


def rows_of(by, since):
    sums = {}
    for at, pane, row in _spendings():
        keys = (pane.credential, pane.name, pane.model, pane.cwd, date.fromtimestamp(at).isoformat())
        key = dict(zip(Grouping, keys, strict=True))[by] or "unknown"
        if at >= (since or 0):
            known = sums.get(key, UsageRow(key, 0, NO_USAGE))
            sums[key] = UsageRow(key, known.turns + row.turns, known.usage.plus(row.usage))
    return [sums[key] for key in sorted(sums)]
