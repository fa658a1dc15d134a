"""The ledger keeps only sums. They must give what each response, priced by itself in genai-prices, would give."""

import random
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import genai_prices
import pytest

from fleetview.core.model.usage import Grouping, Usage
from fleetview.core.usage.charges import Charge, Line
from fleetview.core.usage.prices import context_band
from fleetview.host.price_lookup import tariffs_of
from fleetview.ledger.fallback import FallbackLedger
from fleetview.ledger.ledger import Ledger
from fleetview.settings.paths import ledger_path
from tests.support.engine import fleet_of

# Their prices have tiers, a date on which they change, and hours of the day.
MODELS = ("claude-opus-4-6", "claude-sonnet-4-5", "gpt-5.4", "gemini-2.5-pro", "deepseek-chat")
BEGINNING = datetime(2026, 3, 6, tzinfo=UTC).timestamp()
DAY = 86400


def charge(number, at, usage, turn, model=MODELS[0], socket="socket", worker=1):
    who = (f"w{worker}", f"name-{worker}", f"account-{worker % 2}", f"/srv/{worker % 3}")
    return Charge(f"response {number}", at, usage, Line(socket, *who, model, "", context_band(usage)), turn, False)


def random_charges(chance, socket):
    charges = []
    for turn in range(1, 120):
        began, worker = BEGINNING + chance.uniform(0, 14 * DAY), chance.randint(1, 5)
        for at in sorted(began + chance.uniform(0, 3000) for _ in range(chance.randint(1, 4))):
            whole_input = chance.choice([9000, 200_000, 200_001, 272_000, 272_001, 400_000])
            small = [chance.randrange(1000) for _ in range(3)]
            usage = Usage(small[0], chance.randrange(1, 5000), whole_input - sum(small), *small[1:])
            charges.append(charge(len(charges), at, usage, turn, chance.choice(MODELS), socket, worker))
    return charges


def list_price(each):
    usage = each.usage
    counts = genai_prices.Usage(
        input_tokens=usage.tokens - usage.output,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write + usage.cache_write_1h,
        cache_write_1h_tokens=usage.cache_write_1h,
    )
    at = datetime.fromtimestamp(each.at, UTC)
    return float(genai_prices.calc_price(counts, each.line.model, genai_request_timestamp=at).total_price)


@pytest.mark.parametrize(("seed", "zone"), [(1, "Asia/Kathmandu"), (2, "America/New_York")])
def test_every_report_equals_the_sum_of_its_responses(tmux, seed, zone):
    chance = random.Random(seed)
    with fleet_of(tmux) as fleet:
        charges = random_charges(chance, fleet.health().socket)
        with closing(Ledger.open(ledger_path())) as ledger, ledger.transaction():
            ledger.usage.charge(charges + chance.sample(charges, 50))
        costs = {each.id: list_price(each) for each in charges}
        key_of = {
            Grouping.CREDENTIAL: lambda each: each.line.credential,
            Grouping.WORKER: lambda each: each.line.name,
            Grouping.FOLDER: lambda each: each.line.folder,
            Grouping.MODEL: lambda each: each.line.model,
            Grouping.DAY: lambda each: datetime.fromtimestamp(each.at, ZoneInfo(zone)).date().isoformat(),
        }
        for by, since in [(by, since) for by in Grouping for since in (0, BEGINNING + 5 * DAY + 1800)]:
            tokens, dollars, turns, begun = Counter(), defaultdict(float), Counter(), set()
            for each in charges:
                key, turn = key_of[by](each), (each.turn, by is Grouping.MODEL and each.line.model)
                if each.at >= since:
                    tokens[key] += each.usage.tokens
                    dollars[key] += costs[each.id]
                    turns[key] += turn not in begun
                begun.add(turn)
            rows = fleet.usage(by, since, zone)
            assert {row.key: (row.usage.tokens, row.turns) for row in rows} == {
                key: (tokens[key], turns[key]) for key in tokens
            }
            assert {row.key: row.usage.cost for row in rows} == pytest.approx(dollars)
            order = sorted(dollars) if by is Grouping.DAY else sorted(dollars, key=dollars.get, reverse=True)
            assert [row.key for row in rows] == order


def test_since_divides_two_turns_of_one_minute(tmux):
    with fleet_of(tmux) as fleet:
        socket = fleet.health().socket
        with closing(Ledger.open(ledger_path())) as ledger, ledger.transaction():
            ledger.usage.charge(
                charge(turn, BEGINNING + turn, Usage(output=turn), turn, socket=socket) for turn in (1, 3)
            )
        assert [row.usage.output for row in fleet.usage(Grouping.DAY, BEGINNING + 2)] == [3]


@pytest.mark.parametrize(
    "name",
    [
        "anthropic/claude-haiku-4-5",
        "a-gateway/anthropic/Claude-Haiku-4-5-20251001",
        "claude-haiku-4-5@20251001",
        "global.anthropic.claude-haiku-4-5-20251001-v1:0",
    ],
)
def test_a_model_is_found_under_its_providers_names(name):
    assert tariffs_of(name)[-1].tiers[0].rates.output == 5


def test_a_turn_of_ten_responses_takes_under_400_bytes(tmp_path):
    with closing(Ledger.open(tmp_path / "ledger.sqlite")) as ledger, ledger.transaction():
        sizes = []
        for first in (0, 10_000):
            numbers = range(first, first + 10_000)
            usage = Usage(900, 400, 60_000, 3000, 3000)
            ledger.usage.charge(charge(each, BEGINNING + 20 * each, usage, each // 10 + 1) for each in numbers)
            sizes.append(
                ledger.database.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
            )
    assert (sizes[1] - sizes[0]) / 1000 < 400


def test_a_ledger_in_memory_stops_growing(monkeypatch):
    monkeypatch.setattr("fleetview.ledger.usage._RECENT_KEPT", 50)
    with closing(FallbackLedger(None, "socket")) as ledger, ledger.transaction():
        ledger.usage.charge(charge(each, BEGINNING + each, Usage(1), each + 1, worker=each + 1) for each in range(1000))
        tables = ("usage_responses", "usage_recent", "usage_sums", "usage_lines")
        assert [ledger.database.value(f"SELECT count(*) FROM {table}") for table in tables] == [51] * 4
